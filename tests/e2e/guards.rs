//! A guard decides its step only where it has really looked, and only as surely as can be known.

use crate::support::*;

fn guarded(name: &str, guard: &str) -> Value {
    json!({ "op": "server.shell", "commands": "touch ran", name: guard })
}

#[test]
fn a_guard_whose_program_is_missing_does_not_skip_its_step() {
    for world in World::on_each_flavour() {
        world.write("not-a-program", "true");
        for (name, guard) in [
            ("only_if", "/srv/migratee --pending"),
            ("only_if", "migratee --pending >/dev/null 2>&1"),
            ("only_if", "migratee --pending | grep -q yes"),
            ("only_if", "migratee --pending 2>&1 | grep -q yes"),
            ("only_if", "command -v sh && migratee"),
            ("only_if", "./not-a-program"),
            ("only_if", "cd .. && ./migratee 2>/dev/null | grep -q yes"),
            ("only_if", "cd nowhere && ./migrate"),
            ("only_if", "A=1 timeout 5 migratee 2>&1 | grep -q yes"),
            ("only_if", "test -n \"$(migratee 2>/dev/null)\""),
            ("only_if", "command -v sh >/dev/null && migratee 2>/dev/null"),
            ("only_if", "sh migratee.sh"),
            ("only_if", "env A=1 migratee | grep -q yes"),
            ("unless", "test -e nothing || test -z \"$(migratee)\""),
            ("unless", "! migratee --pending"),
            ("unless", "test -z \"$(migratee --pending)\""),
        ] {
            let run = world.steps(json!([guarded(name, guard)])).plan(&[]).exits(1);
            run.says("calls a program that cannot be run").says(guard).says("deploy:");
        }
    }
}

#[test]
fn a_guard_may_ask_whether_a_program_is_there() {
    for world in World::on_each_flavour() {
        for (name, guard, verdict) in [
            ("only_if", "command -v migratee", "unchanged"),
            ("only_if", "command -v migratee >/dev/null 2>&1 && migratee --pending", "unchanged"),
            ("only_if", "test -d app && app/migrate 2>&1 | grep -q yes", "unchanged"),
            ("only_if", "cd nowhere && test -e x", "unchanged"),
            ("only_if", "m() { false; }; m 2>&1 | grep -q yes", "unchanged"),
            ("only_if", "type migratee", "unchanged"),
            ("only_if", "hash migratee", "unchanged"),
            ("only_if", "test -x ./m && ./m 2>&1", "unchanged"),
            ("only_if", "grep -q x missing", "unchanged"),
            ("only_if", "grep -q x < missing", "unchanged"),
            ("only_if", "sh -c false 2>/dev/null", "unchanged"),
            ("unless", "migratee --version || sh -c true", "unchanged"),
            ("unless", "command -v migratee", "change"),
            ("unless", "migratee --version", "change"),
        ] {
            assert_eq!(world.steps(json!([guarded(name, guard)])).verdicts(), verdict, "{guard}");
        }
    }
}

#[test]
fn a_row_shows_its_guards_status_and_stderr_which_may_vary() {
    let world = World::local();
    let guard = "echo >> asked; echo no answer $(wc -l < asked) >&2; exit 2";
    let exited = |argument: &str, stderr: &str| Note::GuardExited {
        argument: argument.into(),
        status: 2,
        stderr: stderr.into(),
    };
    world.steps(json!([guarded("only_if", guard)]));
    world.plan(&["--show-unchanged"]).ok().explains(exited("only_if", "no answer 1"));
    world.steps(json!([guarded("unless", guard)]));
    world.apply(&[]).ok().explains(exited("unless", "no answer 2")).never_says("not in the");
}

#[test]
fn a_guard_is_conditional_after_any_change_that_it_could_see() {
    let world = World::local();
    world.write("real/keep", "");
    std::os::unix::fs::symlink("real", world.path("link")).unwrap();
    let put = json!({ "op": "files.put", "dest": "real/conf", "content": "x", "mode": "755" });
    for (guard, verdict) in [
        ("sh -c 'test -e re'al/conf", "conditional"),
        ("conf --pending", "conditional"),
        ("command -v conf", "conditional"),
        ("grep -rq x real", "conditional"),
        ("test -e link/conf", "conditional"),
        ("ls real/c*", "conditional"),
        ("test -e \"$PWD/real/conf\"", "conditional"),
        ("test -e real/other", "unchanged"),
        ("grep -q x real/keep", "unchanged"),
        ("command -v other", "unchanged"),
    ] {
        world.steps(json!([put, guarded("only_if", guard)]));
        assert_eq!(world.verdicts(), format!("change {verdict}"), "{guard}");
    }
}

#[test]
fn what_a_pending_command_may_bring_is_not_surely_created() {
    let world = World::local();
    world.write("there", "old").steps(json!([
        { "op": "server.shell", "commands": "echo packaged > conf", "creates": "conf" },
        { "op": "files.put", "dest": "default", "content": "a\n" },
        { "op": "files.line", "path": "default", "line": "b" },
        { "op": "files.directory", "path": "folder" },
        { "op": "files.link", "path": "link", "target": "default" },
        { "op": "files.put", "dest": "there", "content": "new" },
    ]));
    let plan = world.plan(&["--json"]).ok();
    let would_fail = |reason: &Reason| matches!(reason, Reason::Cause(Cause::WouldFail { .. }));
    assert!(!plan.reasons().iter().any(would_fail), "{plan}");
    assert_eq!(plan.verdicts(), "change conditional conditional conditional conditional change");
}

#[test]
fn a_secret_in_a_reason_is_hidden_and_is_no_drift() {
    let world = World::local();
    crate::secrets::define(&world, &[("token", "s3cret-value")]);
    let mut step = guarded("unless", "echo \"refused $T\" >&2; false");
    step["_env"] = json!({ "T": { "@secret": "token" } });
    let put = json!({ "op": "files.put", "_name": "Put", "dest": "s3cret-value/f", "content": "" });
    let run = world.steps(json!([put, step])).apply(&[]).ok();
    run.says("refused [secret token]").never_says("s3cret-value").never_says("not in the plan");
}

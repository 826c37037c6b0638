//! Commands, conditions, step options, and order.

use crate::support::*;

fn shell(command: &str) -> Value {
    json!({ "op": "server.shell", "commands": command })
}

/// Runs until the test creates `go`.
pub const WAIT: &str = "touch waiting; until [ -e go ]; do sleep 0.05; done";

#[test]
fn a_failure_says_where_what_and_why_and_stops_only_its_host() {
    let world = World::ssh(Flavour::BusyBox);
    let steps = |status: u8| json!([{ "op": "server.shell", "_name": "Try", "commands": format!("echo oops >&2; exit {status}"), "@line": 7 }, shell("true")]);
    world.hosts(json!({ "bad": { "steps": steps(1) }, "good": { "steps": steps(0) } }));
    let run = world
        .apply(&[])
        .exits(1)
        .says("server.shell true   1 (good)   -           -         1 (bad)");
    run.says("error: Try: the command exited with status 1\n  --> deploy:7, on bad\n  command: echo oops >&2; exit 1\n  stderr: oops\n");
}

#[test]
fn a_guard_that_holds_fires_nothing() {
    for world in World::on_each_flavour() {
        for (name, guard) in [("creates", "there"), ("unless", "true"), ("only_if", "false")] {
            let steps = json!([{ "op": "server.shell", "commands": "false", name: guard }, { "op": "server.shell", "commands": "false", "_when": { "changed": 0 } }]);
            world.write("there", "").steps(steps).apply(&[]).ok().says("No changes.");
        }
    }
}

#[test]
fn without_a_terminal_it_asks_for_yes() {
    let world = World::local();
    Run::of(&mut world.steps(json!([shell("touch ran")])).deploy_command(&["apply"], &[]))
        .exits(2)
        .says("pass `--yes`");
    assert!(!world.has("ran"));
}

#[test]
fn conditions_are_decided_by_what_happened() {
    let world = World::local();
    let when =
        |condition: Value| json!({ "op": "server.shell", "commands": "true", "_when": condition });
    world.steps(json!([
        { "op": "server.shell", "commands": "false", "_ignore_errors": true },
        when(json!({ "failed": 0 })),
        when(json!({ "succeeded": 0 })),
        when(json!({ "any": [{ "changed": 0 }, { "changed": 1 }] })),
        when(json!({ "all": [{ "changed": 1 }, { "changed": 2 }] })),
        when(json!({ "not": { "succeeded": 2 } })),
    ]));
    assert_eq!(
        world.verdicts(),
        "change conditional conditional conditional conditional conditional"
    );
    let run = world.apply(&["--json"]).ok().says("failed, which it ignores");
    assert_eq!(run.results(), "failed changed skipped changed skipped changed");
}

#[test]
fn options_reach_the_command_as_text() {
    for world in World::on_each_flavour() {
        let odd = "a 'b' \"$(c)\" \\ %s\n";
        world.write("-d $x/keep", "").steps(json!([{
            "op": "server.shell",
            "commands": ["printf %s \"$V\" > env; cat > input; exit 3", "exit 0"],
            "unless": "test \"$V\" -a ! -e keep",
            "_chdir": "-d $x", "_env": { "V": odd, "IFS": "/" }, "_stdin": bytes(b"\0\xff"), "_success_exit_codes": [0, 3],
        }]));
        world.apply(&[]).ok();
        assert_eq!(
            (world.read("-d $x/env"), std::fs::read(world.path("-d $x/input")).unwrap()),
            (odd.into(), b"\0\xff".into())
        );
        let strict = json!({ "op": "server.shell", "commands": ["true", "touch ran"], "_success_exit_codes": 1 });
        world.steps(json!([strict])).apply(&[]).exits(1).says("exited with status 0");
        world
            .steps(json!([{ "op": "server.shell", "commands": "touch ran", "_chdir": "gone" }]))
            .apply(&[])
            .exits(1)
            .says("cannot enter the working folder gone");
        world.steps(json!([{ "op": "server.shell", "commands": "touch ran", "only_if": "true", "_chdir": "gone" }])).plan(&[]).exits(1);
        assert!(!world.has("ran"));
    }
}

#[test]
fn a_retry_repeats_only_what_failed() {
    let world = World::local();
    let flaky = |retries: u32| json!([{ "op": "server.shell", "commands": ["printf a >> log", "printf b >> log; grep -q bbb log"], "_retries": retries, "_retry_delay": 0 }]);
    world.steps(flaky(1)).apply(&[]).exits(1).says("it was tried 2 times");
    world.steps(flaky(9)).apply(&[]).ok();
    assert_eq!(world.read("log"), "abbabbb");
}

#[test]
fn a_timeout_kills_the_process_group_on_the_host() {
    let world = World::ssh(Flavour::Dash);
    world.steps(json!([{ "op": "server.shell", "commands": "sleep 300 & echo $! > child; wait", "_timeout": 2 }]));
    world.apply(&[]).exits(1).says("was killed after its timeout of 2s");
    let state = std::fs::read_to_string(format!("/proc/{}/stat", world.read("child").trim()))
        .unwrap_or_default();
    assert!(state.is_empty() || state.contains(") Z "), "{state}");
}

#[test]
fn a_row_finishes_everywhere_before_the_next_unless_told_not_to_wait() {
    let world = World::local();
    let host = |first: &str, second: &str| json!({ "steps": [{ "op": "server.shell", "_name": "A", "commands": first, "_timeout": 60 }, { "op": "server.shell", "_name": "B", "commands": second }] });
    world.hosts(json!({ "slow": host("sleep 0.5; touch done", "true"), "fast": host("true", "test -e done") })).apply(&[]).ok();
    world
        .hosts(json!({ "slow": host(WAIT, "true"), "fast": host("true", "touch go") }))
        .apply(&["--no-wait"])
        .ok();
}

#[test]
fn a_guard_is_asked_again_after_other_hosts_have_run() {
    let world = World::local();
    let migrate = |line: u32| json!({ "steps": [{ "op": "server.shell", "_name": line.to_string(), "commands": "echo >> migrated", "unless": "test -e migrated", "@line": line }] });
    world.hosts(json!({ "first": migrate(1), "second": migrate(2) })).apply(&[]).ok();
    assert_eq!(world.read("migrated"), "\n");
}

#[test]
fn hosts_that_are_one_machine_share_its_lock_and_its_files() {
    let world = World::local();
    let host = |n: usize| {
        let steps = json!([{ "op": "files.put", "dest": "d/same", "content": "x" }, { "op": "files.line", "_name": "Join", "path": "d/list", "line": format!("h{n}") }]);
        (format!("h{n}"), json!({ "steps": steps }))
    };
    world.hosts((0..6).map(host).collect()).converge();
    assert_eq!(world.read("d/list").lines().count(), 6);
}

#[test]
fn a_file_that_changes_under_a_write_is_left_alone() {
    for world in World::on_each_flavour() {
        let meddle = "echo theirs > f; true %s";
        world.write("f", "old\n").steps(json!([{ "op": "files.put", "dest": "f", "content": "new", "validate": meddle, "_ignore_errors": true }]));
        world.apply(&[]).exits(1).says("changed while the plan was being applied");
        assert_eq!(snapshot(&world.path("")).len(), 1);
        assert_eq!(world.read("f"), "theirs\n");
    }
}

#[test]
fn what_changes_while_other_hosts_work_is_not_removed() {
    for world in World::on_each_flavour() {
        let remove = |kind: &str, path: &str| json!({ "steps": [{ "op": kind, "path": path, "present": false, "@line": 2 }] });
        world.write("d/old", "").write("f", "old");
        let meddler = json!({ "steps": [shell("echo precious | tee d/old >> f")] });
        world.hosts(json!({ "a": remove("files.directory", "d"), "b": remove("files.file", "f"), "c": meddler }));
        world
            .apply(&[])
            .exits(1)
            .says("/d changed while the plan was being applied")
            .says("/f changed while");
        assert!(world.has("d/old") && world.has("f"));
    }
}

//! A step that waits on a change is not forgotten when the run stops in between.

use crate::support::*;

fn config(content: &str) -> Value {
    json!({ "op": "files.put", "dest": "conf", "content": content })
}

fn check() -> Value {
    json!({ "op": "server.shell", "commands": "test -e fixed", "unless": "test -e fixed" })
}

fn on_change(command: &str, trigger: usize) -> Value {
    json!({ "op": "server.shell", "_name": "Reload", "commands": command, "_when": { "changed": trigger } })
}

const RELOAD: &str = "echo >> reloads";

fn with_owed_reload(world: World) -> World {
    world.steps(json!([config("a"), check(), on_change(RELOAD, 0)]));
    assert_eq!(world.apply(&["--json"]).exits(1).results(), "changed failed not_run");
    world.write("fixed", "");
    world
}

#[test]
fn an_owed_reload_is_in_every_plan_until_it_has_run_once() {
    for world in World::on_each_flavour().map(with_owed_reload) {
        for _ in 0..2 {
            assert_eq!(
                world.plan(&["--json"]).explains(Cause::Owed).verdicts(),
                "unchanged unchanged change"
            );
        }
        world.converge();
        assert_eq!(world.read("reloads"), "\n");
    }
}

#[test]
fn an_owed_step_that_fails_stays_owed() {
    let world = World::local();
    world.steps(json!([config("a"), on_change("test -e fixed", 0)]));
    for _ in 0..2 {
        world.apply(&[]).exits(1);
    }
    assert_eq!(world.write("fixed", "").converge(), "unchanged changed");
}

#[test]
fn the_note_is_withdrawn_when_the_change_did_not_happen() {
    let world = World::local();
    let rejected =
        json!({ "op": "files.put", "dest": "conf", "content": "bad", "validate": "false %s" });
    world.write("conf", "a").steps(json!([rejected, on_change(RELOAD, 0)])).apply(&[]).exits(1);
    world
        .steps(json!([config("a"), on_change(RELOAD, 0)]))
        .plan(&["--check"])
        .ok()
        .never_says("warning");
}

#[test]
fn a_note_that_matches_no_step_warns_until_it_is_cleared() {
    let world = with_owed_reload(World::local());
    world.steps(json!([config("a")]));
    for flags in [&[][..], &["--forget-owed"]] {
        let run = world.apply(flags).ok().says("an earlier run left \"Reload\" owed");
        run.says("No changes.");
    }
    world.plan(&[]).ok().never_says("warning");
    assert!(!world.has("reloads"));
}

#[test]
fn an_owed_step_is_found_under_another_project_name_and_host_name() {
    let world = with_owed_reload(World::local());
    let steps = json!([config("a"), on_change(RELOAD, 0)]);
    world.add_to_project("plan.toml", "project.name = 'another'");
    assert_eq!(world.hosts(json!({ "alias": { "steps": steps } })).converge(), "unchanged changed");
    world
        .add_to_project("plan.toml", "")
        .steps(steps)
        .plan(&["--check"])
        .ok()
        .never_says("warning");
}

#[test]
fn an_owed_step_is_found_after_it_was_mended_and_only_it_runs() {
    let waits = |command: &str| json!({ "op": "server.shell", "commands": command, "_when": { "changed": 0 } });
    for mended in [on_change(RELOAD, 0), waits(RELOAD)] {
        for content in ["a", "b"] {
            let world = World::local();
            let done = waits("echo >> done");
            world.steps(json!([config("a"), done, on_change("ehco", 0)])).apply(&[]).exits(1);
            world.steps(json!([config(content), done, mended])).converge();
            assert_eq!(world.read("reloads"), "\n");
            assert_eq!(world.read("done"), if content == "a" { "\n" } else { "\n\n" });
            world.plan(&[]).never_says("warning");
        }
    }
}

#[test]
fn another_part_of_the_project_neither_takes_a_note_nor_advises_forgetting_it() {
    let world = with_owed_reload(World::local());
    let other = json!({ "op": "files.put", "dest": "other", "content": "" });
    world.steps(json!([other, on_change("echo >> others", 0)]));
    world.apply(&[]).ok().says("apply the deploy that has it").never_says("forget");
    let mut own = on_change("echo >> others", 0);
    (own["_name"], own["@line"]) = (json!("Restart the database"), json!(9));
    for steps in [json!([config("a"), own]), json!([config("a")])] {
        world.steps(steps).apply(&[]).ok().says("No changes.").never_says("forget");
    }
    world.steps(json!([other])).add_to_project("plan.toml", "project.name = 'another'");
    world.apply(&["--forget-owed"]).ok().never_says("warning");
    assert_eq!(world.read("others"), "\n");
    world.steps(json!([config("a"), on_change(RELOAD, 0)])).converge();
    assert_eq!(world.read("reloads"), "\n");
}

#[test]
fn hosts_that_are_one_machine_share_its_notes_without_drift() {
    let world = with_owed_reload(World::local());
    let host = json!({ "steps": [config("a"), on_change(RELOAD, 0)] });
    world.hosts(json!({ "one": host, "two": host })).apply(&["--batch", "1"]).ok();
    world.plan(&["--check"]).ok().never_says("warning");
}

#[test]
#[ignore = "needs full test hosts"]
fn an_owed_step_is_found_by_every_login_that_becomes_root() {
    let lab = std::sync::Arc::new(plan_test_hosts::Lab::start());
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let deploy = |path: &str, login: Value| {
        let put = json!({ "op": "files.put", "dest": path, "content": "a" });
        let mut data = json!({ "steps": [put, on_change("test -e /run/fixed", 0)] });
        data.as_object_mut().unwrap().extend(login.as_object().unwrap().clone());
        world.hosts(json!({ "host": data }))
    };
    let [admin, root, by_su] = [
        json!({ "ssh_user": "admin", "_sudo": true }),
        json!({ "ssh_user": "root" }),
        json!({ "ssh_user": "plain", "_su_user": "root", "_sudo_password": plan_test_hosts::ROOT_PASSWORD }),
    ];
    deploy("/etc/conf", admin.clone()).apply(&[]).exits(1);
    deploy("/etc/conf", by_su).plan(&["--check"]).exits(3).explains(Cause::Owed);
    deploy("conf", json!({ "ssh_user": "plain" })).apply(&[]).exits(1);
    let places =
        "stat -c '%U %a' /var/lib/plan/v2/owed.* /home/plain/.local/state/plan/v2/*/owed.*";
    assert_eq!(host.run(places).stdout, b"root 600\nplain 600\n");
    host.write("/run/fixed", "");
    assert_eq!(deploy("/etc/conf", root).converge(), "unchanged changed");
    deploy("/etc/conf", admin).plan(&["--check"]).ok().never_says("warning");
    assert_eq!(deploy("conf", json!({ "ssh_user": "plain" })).converge(), "unchanged changed");

    let mut reload = on_change("test -e /run/mended", 0);
    reload["_sudo"] = json!(true);
    let steps = json!([{ "op": "files.put", "dest": "/tmp/open", "content": "a" }, reload]);
    let login = |user: &str| world.hosts(json!({ "host": { "ssh_user": user, "steps": steps } }));
    login("admin").apply(&[]).exits(1);
    login("root").plan(&["--check"]).exits(3);
    host.write("/run/mended", "");
    assert_eq!(login("admin").converge(), "unchanged changed");
}

#[test]
fn an_owed_step_fires_those_that_wait_on_it() {
    let world = with_owed_reload(World::local());
    world.steps(json!([config("a"), on_change(RELOAD, 0), on_change("touch restarted", 1)]));
    assert_eq!(world.converge(), "unchanged changed changed");
}

#[test]
fn a_command_that_fails_after_doing_its_work_leaves_its_dependants_owed() {
    for (command, second_run) in
        [("touch app; false", "unchanged change"), ("false", "change change")]
    {
        let world = World::local();
        world.steps(json!([{ "op": "server.shell", "commands": command, "creates": "app" }, on_change(RELOAD, 0)])).apply(&[]).exits(1);
        let plan = world.plan(&["--json"]).ok();
        assert_eq!(
            (plan.verdicts().as_str(), plan.reasons().contains(&Cause::Owed.into())),
            (second_run, world.has("app"))
        );
    }
}

#[test]
fn a_reload_that_waits_on_a_check_of_the_change_stays_owed() {
    let shell = |command: &str, when: Value| json!({ "op": "server.shell", "commands": command, "_when": when });
    let lenient = |when: Value| json!({ "op": "server.shell", "commands": "test -e fixed", "_ignore_errors": true, "_when": when });
    let both = json!({ "all": [{ "changed": 0 }, { "succeeded": 1 }] });
    for steps in [
        json!([
            config("a"),
            shell("true", json!({ "changed": 0 })),
            check(),
            shell(RELOAD, json!({ "succeeded": 1 }))
        ]),
        json!([config("a"), lenient(json!({ "all": [] })), shell(RELOAD, both.clone())]),
        json!([config("a"), lenient(json!({ "changed": 0 })), shell(RELOAD, both)]),
    ] {
        let world = World::local();
        for _ in 0..2 {
            world.steps(steps.clone()).apply(&[]);
            assert!(!world.has("reloads"), "{steps}");
        }
        for _ in 0..2 {
            world.write("fixed", "").apply(&[]).ok();
            assert_eq!(world.read("reloads"), "\n", "{steps}");
        }
    }
}

#[test]
fn a_step_that_waits_on_two_changes_is_owed_only_if_both_are_due() {
    for (other, runs) in [("b", false), ("stale", true)] {
        let world = World::local();
        let both = json!({ "op": "server.shell", "commands": RELOAD, "_when": { "all": [{ "changed": 0 }, { "changed": 2 }] } });
        world.write("other", other).steps(json!([config("a"), check(), { "op": "files.put", "dest": "other", "content": "b" }, both]));
        world.apply(&[]).exits(1);
        world.write("fixed", "").converge();
        assert_eq!(world.has("reloads"), runs);
    }
}

#[test]
fn a_note_in_format_1_is_found_by_its_name_after_the_step_was_mended() {
    let world = World::local();
    let [project, host] =
        ["project", "@local"].map(|name| plan_core::Digest::of(name.as_bytes()).short());
    let folder = world.scratch(&format!("state/v1/{project}-{host}"));
    world.write(folder.join("owed.0123456789abcdef.0123456789abcdef.0"), "Reload\n");
    world.write("conf", "a").steps(json!([config("a"), on_change(RELOAD, 0)]));
    assert_eq!(world.converge(), "unchanged changed");
    assert_eq!(snapshot(&folder), [].into());
}

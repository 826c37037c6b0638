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
                world.plan(&["--json"]).says("owed from an earlier run").verdicts(),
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
    world.steps(json!([config("a"), on_change("echo >> other", 0)]));
    for flags in [&[][..], &["--forget-owed"]] {
        world.apply(flags).ok().says("an earlier run left \"Reload\" owed").says("No changes.");
    }
    world.plan(&[]).ok().never_says("warning");
    assert!(!world.has("reloads") && !world.has("other"));
}

#[test]
fn a_note_belongs_to_one_project_and_one_host_name() {
    let world = with_owed_reload(World::local());
    let steps = json!([config("a"), on_change(RELOAD, 0)]);
    world
        .hosts(json!({ "twin": { "steps": steps } }))
        .plan(&["--check"])
        .ok()
        .never_says("warning");
    world.steps(steps).plan(&["--check"]).exits(3);
    world
        .add_to_project("plan.toml", "project.name = 'another'")
        .plan(&["--check"])
        .ok()
        .never_says("warning");
}

#[test]
fn an_owed_step_fires_those_that_wait_on_it() {
    let world = with_owed_reload(World::local());
    world.steps(json!([config("a"), on_change(RELOAD, 0), on_change("touch restarted", 1)]));
    assert_eq!(world.converge(), "unchanged changed changed");
}

#[test]
fn notes_live_in_the_login_users_state_folder() {
    let world = World::ssh(Flavour::Dash);
    let steps = json!([config("a"), check(), on_change(RELOAD, 0)]);
    world.hosts(json!({ "host": { "steps": steps, "plan_state_dir": null } })).apply(&[]).exits(1);
    let notes = snapshot(&world.path(".local/state/plan/v1"));
    assert!(
        notes.values().any(|note| note.starts_with("file 600") && note.ends_with(" Reload\\n")),
        "{notes:?}"
    );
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
            (plan.verdicts().as_str(), plan.stdout.contains("owed")),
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

//! A file's other names keep the old content, unless the step asks otherwise.

use plan_test_hosts::{DefaultShell, Sshd};

use super::*;

fn link(world: &World, name: &str, other: &str) {
    let _ = std::fs::remove_file(world.path(other));
    std::fs::hard_link(world.path(name), world.path(other)).unwrap();
}

#[test]
fn the_row_says_which_content_other_links_get() {
    for world in World::on_each_flavour() {
        add_tree(&world, 20);
        world.add_to_project("new.j2", "new");
        for step in [
            put("app/f9", "new"),
            json!({ "op": "files.template", "src": "new.j2", "dest": "app/f9" }),
            json!({ "op": "files.replace", "path": "app/f9", "find": "old", "replace": "new" }),
            json!({ "op": "files.sync", "src": "tree", "dest": "app" }),
        ] {
            let path = (step["op"] == "files.sync").then(|| world.shown("app/f9"));
            let in_place = Change::from(Verb::WriteInPlace).within(path.as_ref());
            for (update, says, other) in [
                (false, words(Note::HardLinksKeepContent { path }), "old"),
                (true, words(in_place.because(Why::HardLinks)), "new"),
            ] {
                (0..20).for_each(|n| _ = world.write(format!("app/f{n}"), "old"));
                link(&world, "app/f9", "other");
                world.steps(json!([with(step.clone(), json!({ "_update_hard_links": update }))]));
                let run = world.apply(&[]).ok().never_says("warning");
                assert!(run.stdout.contains(&says), "{run}");
                assert_eq!([world.read("app/f9"), world.read("other")], ["new", other]);
                assert_eq!(names(&world, "app").len(), 20);
            }
        }
    }
}

#[test]
fn a_file_with_one_name_is_still_replaced_whole() {
    let world = World::local();
    let reader = std::fs::File::open(world.write("f", "old").path("f")).unwrap();
    world.steps(json!([with(put("f", "new"), json!({ "_update_hard_links": true }))]));
    let run = world.apply(&["--json"]).ok().never_says("warning:");
    assert_eq!(run.reasons(), [Verb::Update.the("content").into()]);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
}

#[test]
fn later_steps_see_what_was_done_by_another_name() {
    let world = World::local();
    world.write("a", "1\n").chmod("a", 0o644).write("old/file", "");
    ["b", "c", "old/d"].into_iter().for_each(|other| link(&world, "a", other));
    let line = |path, line| json!({ "op": "files.line", "path": path, "line": line, "_update_hard_links": true });
    world.steps(json!([
        { "op": "files.file", "path": "a", "mode": "640" },
        { "op": "files.file", "path": "b", "mode": "640" },
        line("a", "2"),
        line("b", "3"),
        line("a", "3"),
        put("c", "alone"),
        line("b", "4"),
        { "op": "files.directory", "path": "old", "present": false },
    ]));
    world.plan(&[]).ok().explains(Note::HardLinksChange { path: None });
    assert_eq!(
        world.converge(),
        "changed unchanged changed changed unchanged changed changed changed"
    );
    assert_eq!([world.read("a"), world.read("c")], ["1\n2\n3\n4\n", "alone"]);
}

#[test]
fn windows_tells_of_hard_links_and_can_write_through_them() {
    let world = World::over(Sshd::windows(DefaultShell::Cmd));
    let home = |name: &str| format!("C:/Users/tester/{name}");
    for name in ["a", "b"] {
        link(world.write(home(name), "old and long"), &home(name), &home(&format!("{name}-other")));
    }
    let steps = [
        put("a", "new"),
        with(put("b", "new"), json!({ "_update_hard_links": true, "backup": true })),
    ];
    let host = json!({ "steps": steps, "ansible_shell_type": "cmd", "plan_state_dir": null, "plan_lock_dir": null });
    world
        .hosts(json!({ "host": host }))
        .apply(&[])
        .ok()
        .explains(Note::HardLinksKeepContent { path: None });
    let backup = names(&world, &home("")).into_iter().find(|name| name.starts_with("b.")).unwrap();
    let contents = ["a", "a-other", "b", "b-other", &backup].map(|name| world.read(home(name)));
    assert_eq!(contents, ["new", "old and long", "new", "new", "old and long"]);
}

#[test]
fn edits_that_cancel_out_still_part_a_file_from_a_link_that_changes_later() {
    let world = World::local();
    world.write("a", "");
    std::fs::hard_link(world.path("a"), world.path("b")).unwrap();
    let line =
        |present| json!({ "op": "files.line", "path": "a", "line": "x", "present": present });
    assert_eq!(world.steps(json!([line(true), line(false)])).verdicts(), "unchanged unchanged");
    let later =
        json!({ "op": "files.put", "dest": "b", "content": "x\n", "_update_hard_links": true });
    assert_eq!(
        world.steps(json!([line(true), line(false), later])).converge(),
        "changed changed changed"
    );
    assert_eq!([world.read("a"), world.read("b")], ["", "x\n"]);
}

#[test]
fn modes_cancel_out_across_the_names_of_one_file() {
    let world = World::local();
    link(world.write("a", "").chmod("a", 0o644), "a", "b");
    let mode = |path, mode| json!({ "op": "files.file", "path": path, "mode": mode });
    assert_eq!(
        world.steps(json!([mode("a", "600"), mode("b", "755")])).converge(),
        "changed changed"
    );
    assert_eq!(world.mode("a"), 0o755);
}

/// Applies `steps` to two names of an empty file with mode 644, and gives their modes.
fn modes_after(steps: Value) -> [u32; 2] {
    let world = World::local();
    link(world.write("a", "").chmod("a", 0o644), "a", "b");
    world.steps(steps).apply(&[]).ok();
    [world.mode("a"), world.mode("b")]
}

fn chmod(path: &str, mode: &str) -> Value {
    json!({ "op": "files.file", "path": path, "mode": mode })
}

#[test]
fn a_name_that_is_replaced_later_shares_every_mode_until_then() {
    let steps = json!([chmod("a", "600"), chmod("b", "g+w"), chmod("a", "600"), put("a", "new")]);
    assert_eq!(modes_after(steps), [0o600, 0o600]);
}

#[test]
fn restoring_one_name_does_not_restore_the_others() {
    let restore = with(put("a", ""), json!({ "mode": "644" }));
    assert_eq!(modes_after(json!([chmod("a", "600"), put("a", "new"), restore])), [0o644, 0o600]);
}

#[test]
fn a_step_that_matches_by_another_name_between_two_that_cancel_out_does_not_act() {
    let steps = json!([chmod("a", "600"), chmod("b", "600"), chmod("a", "644")]);
    assert_eq!(modes_after(steps), [0o644, 0o644]);
}

use rustix::process::Signal;

use super::*;

#[test]
fn files_links_modes_and_trees_come_back_and_go_again() {
    for world in World::on_each_flavour() {
        world
            .write("conf", "old\n")
            .chmod("conf", 0o640)
            .write("tree/a/b", "deep\n")
            .write("mode", "");
        world.write("big", vec![7; 3 << 20]).write("from/x", "moved\n");
        std::os::unix::fs::symlink("conf", world.path("link")).unwrap();
        let before = snapshot(&world.path(""));
        world.steps(json!([
            put("conf", "new\n"),
            put("big", "small\n"),
            put("made/on/the/way", "1"),
            { "op": "files.link", "path": "link", "target": "mode" },
            { "op": "files.file", "path": "mode", "mode": "700" },
            { "op": "files.directory", "path": "tree", "present": false },
            { "op": "files.copy", "src": "mode", "dest": "copy" },
            { "op": "files.move", "src": "from", "dest": "to" },
        ]));
        world.apply(&[]).ok();
        let after = snapshot(&world.path(""));
        world
            .undo(&["--check", "--diff-private"])
            .exits(3)
            .says("-new\n+old")
            .says("undo: files.put conf");
        assert_eq!(snapshot(&world.path("")), after);
        world.undo(&["--yes"]).ok().never_says("Not taken back");
        assert_eq!(snapshot(&world.path("")), before);
        world.undo(&["--yes"]).ok().says("redo: files.put conf");
        assert_eq!(snapshot(&world.path("")), after);
    }
}

#[test]
fn it_asks_first_and_lists_what_it_cannot_take_back() {
    let world = World::local();
    std::fs::File::create(world.path("huge")).unwrap().set_len(65 << 20).unwrap();
    let too_large = Note::TooLargeToKeep { path: None };
    world.steps(json!([{ "op": "files.file", "path": "huge", "mode": "600" }]));
    world.plan(&[]).ok().never_says(&words(too_large.clone()));
    world
        .steps(json!([put("huge", "gone"), shell("echo 1 > by-command"), put("plain", "")]))
        .apply(&[])
        .ok()
        .explains(too_large);
    world
        .undo(&[])
        .exits(2)
        .says("Not taken back:")
        .says("server.shell echo 1 > by-command: it ran a command")
        .says("huge: the journal has no copy of what it was")
        .says("pass `--yes`");
    assert!(world.has("plain"));
    let left = world.undo(&["--yes", "--json"]).exits(1).json()["not_undone"].clone();
    assert_eq!(
        Vec::from_iter(left.as_array().unwrap().iter().map(|it| &it["why"])),
        ["not_kept", "command"]
    );
    assert!(!world.has("plain") && world.has("by-command"));
    assert_eq!(world.read("huge"), "gone");
}

#[test]
fn what_has_changed_since_is_left_as_it_is() {
    let world = World::local();
    world.write("edited", "0").write("closed", "0").write("fine", "0");
    let steps = ["edited", "closed", "fine", "new", "data/own"].map(|name| put(name, "1"));
    world.steps(json!(steps)).apply(&[]).ok();
    world
        .write("edited", "by hand")
        .chmod("closed", 0o600)
        .write("new", "by hand")
        .write("data/upload", "");
    world
        .undo(&["--yes"])
        .exits(1)
        .says("edited: it has changed since")
        .says("it holds something that stays");
    assert_eq!(
        ["edited", "closed", "fine", "new"].map(|name| world.read(name)),
        ["by hand", "1", "0", "by hand"]
    );
    assert!(world.has("data/upload") && !world.has("data/own"));
}

#[test]
fn a_new_mode_does_not_hide_an_edit() {
    let world = World::local();
    world.write("a", "0");
    world
        .steps(json!([{ "op": "files.file", "path": "a", "mode": "600" }, put("a", "1")]))
        .apply(&[])
        .ok();
    world.write("a", "by hand").undo(&["--yes"]).exits(1).says("it has changed since");
    assert_eq!(world.read("a"), "by hand");
}

#[test]
fn what_was_moved_stays_if_it_cannot_be_put_back() {
    let world = World::local();
    std::fs::File::create(world.path("huge")).unwrap().set_len(65 << 20).unwrap();
    world.steps(json!([{ "op": "files.move", "src": "huge", "dest": "moved" }])).apply(&[]).ok();
    world.undo(&["--yes"]).exits(1).says("what it was made from cannot be put back");
    assert!(world.has("moved"));
}

#[test]
fn a_copy_past_the_bound_stays() {
    let world = World::local();
    world.write("source", vec![1; 65 << 20]);
    applied(&world, json!([{ "op": "files.copy", "src": "source", "dest": "copy" }]));
    std::fs::remove_file(world.path("source")).unwrap();
    world.undo(&["--yes"]).exits(1).says("nothing tells whether it has changed since");
    assert!(world.has("copy"));
}

#[test]
fn a_last_run_that_changed_nothing_points_to_the_one_before() {
    let world = World::local();
    let first = applied(&world, json!([put("a", "")]));
    world.undo(&["--check"]).exits(3).never_says("The run before");
    world.steps(json!([shell("exit 1")])).apply(&[]).exits(1);
    world.apply(&[]).exits(1);
    world.undo(&["--yes"]).ok().says(&format!("`plan undo {first}` takes that back"));
    assert!(world.has("a"));
}

#[test]
fn a_copy_that_a_later_command_added_to_stays() {
    let world = World::local();
    world.write("seed/a", "");
    let copy = json!({ "op": "files.copy", "src": "seed", "dest": "site" });
    applied(&world, json!([copy, shell("echo orders > site/data")]));
    world.undo(&["--yes"]).exits(1).says("Not taken back");
    assert_eq!(world.read("site/data"), "orders\n");
}

#[test]
fn a_large_tree_goes_and_comes_back() {
    let world = World::local();
    let before = snapshot(&world.path(""));
    for number in 0..60 {
        world.add_to_project(format!("tree/{}/{}/{number}", number % 3, number % 2), "text\n");
    }
    applied(&world, json!([{ "op": "files.sync", "src": "tree", "dest": "tree" }]));
    let after = snapshot(&world.path(""));
    world.undo(&["--yes"]).ok();
    assert_eq!(snapshot(&world.path("")), before);
    world.undo(&["--yes"]).ok();
    assert_eq!(snapshot(&world.path("")), after);
}

#[test]
fn a_command_that_only_waited_for_a_success_is_not_run_again() {
    let world = World::local();
    let mut migrate = shell("echo migrated >> log");
    migrate["_when"] = json!({ "succeeded": 0 });
    applied(&world, json!([put("conf", ""), migrate]));
    world.undo(&["--yes"]).ok().says("Not taken back");
    assert_eq!(world.read("log"), "migrated\n");
}

#[test]
fn an_undo_that_failed_is_taken_up_again() {
    let world = World::local();
    world.write("conf", "old\n");
    applied(
        &world,
        json!([put("conf", "new\n"), when_changed(shell("[ ! -e down ] && cat conf >> log"), 0)]),
    );
    world.write("down", "").undo(&["--yes"]).exits(1);
    std::fs::remove_file(world.path("down")).unwrap();
    world.undo(&["--yes"]).ok();
    assert_eq!(world.read("log"), "new\nold\n");
}

#[test]
fn handlers_fire_again_in_their_order_once_all_is_back() {
    let world = World::local();
    world.write("a", "old-a ").write("b", "old-b\n").write("kept", "");
    world.steps(json!([
        put("a", "new-a "),
        put("b", "new-b\n"),
        when_changed(shell("echo check >> log"), 1),
        when_changed(shell("cat a b >> log"), 2),
        put("kept", ""),
        when_changed(shell("echo never >> log"), 4),
    ]));
    world.apply(&[]).ok();
    world
        .undo(&["--yes"])
        .ok()
        .says("again: server.shell cat a b >> log")
        .never_says("Not taken back");
    world.undo(&["--yes"]).ok();
    assert_eq!(world.read("log"), "check\nnew-a new-b\ncheck\nold-a old-b\ncheck\nnew-a new-b\n");
}

#[test]
fn a_named_run_is_taken_back_around_later_ones() {
    let world = World::local();
    let first = applied(&world, json!([put("one", "1"), put("both", "1")]));
    applied(&world, json!([put("two", "2"), put("both", "2")]));
    world.undo(&[&first[..5], "--yes"]).exits(1).says(&format!("Undoing the run {first}"));
    assert!(!world.has("one") && world.has("two") && world.read("both") == "2");
    world.undo(&["0123456789"]).exits(2).says("none of these hosts has the run");
}

#[test]
fn only_the_last_runs_hosts_are_changed() {
    let world = World::local();
    let hosts = |content| json!({ "a": { "steps": [put("a", content)] }, "b": { "steps": [put("b", content)] } });
    world.hosts(hosts("1")).apply(&[]).ok();
    world.hosts(hosts("2")).apply(&["--limit", "b"]).ok();
    assert_eq!(world.undo(&["--yes", "--json"]).ok().json()["hosts"], json!(["b"]));
    assert_eq!([world.read("a"), world.read("b")], ["1", "1"]);

    let mut hosts = hosts("2");
    hosts["c"] = json!({ "plan_state_dir": "relative" });
    world
        .hosts(hosts)
        .undo(&["--yes"])
        .exits(2)
        .says("cannot tell which run was the last, since c cannot be read");
    assert_eq!(world.read("b"), "1");
}

#[test]
fn a_delegated_step_is_in_the_journal_of_its_target() {
    let world = World::local();
    let mut step = put("on-lb", "1");
    step["_on"] = json!("lb");
    world
        .hosts(json!({ "web": { "steps": [step] }, "lb": { "steps": [] } }))
        .apply(&["--limit", "web"])
        .ok();
    world.history(&[&world.shown("on-lb")]).ok().says("changed on lb").says("for web");
    world.undo(&["--yes"]).ok();
    assert!(!world.has("on-lb"));
}

#[test]
fn a_host_that_fails_is_taken_back_on_request() {
    let world = World::local();
    world.write("bad", "old").write("good", "old");
    let check = |name: &str| {
        when_changed(shell(&format!("cat {name} >> {name}.log; grep -qv broken {name}")), 0)
    };
    world.hosts(json!({
        "a": { "steps": [put("bad", "broken"), check("bad"), put("never", "")] },
        "b": { "steps": [put("good", "new"), check("good")] },
    }));
    let run = world.apply(&["--undo-on-failure", "--json"]).exits(1).says("Undoing the run");
    assert_eq!(run.json()["unfinished"], json!(["a"]));
    assert_eq!(
        ["bad", "bad.log", "good"].map(|name| world.read(name)),
        ["old", "brokenold", "new"]
    );
}

#[test]
fn a_run_that_was_killed_is_taken_back() {
    let world = World::local();
    world.write("a", "old").write("b", "old");
    let wait = shell("touch ../waiting; until [ -e ../go ]; do sleep 0.05; done");
    let running = world
        .steps(json!([put("a", "new"), put("new", ""), wait, put("b", "new")]))
        .start_apply(&[]);
    eventually("the command", || world.scratch("waiting").exists());
    running.signal(Signal::KILL);
    std::fs::write(world.scratch("go"), "").unwrap();
    running.wait();
    std::fs::remove_dir_all(world.scratch("tmp"))
        .and_then(|()| std::fs::create_dir(world.scratch("tmp")))
        .unwrap();
    // As a kill in the middle of a write would leave it.
    let steps = run_folders(&world)[0].join("steps");
    std::fs::write(&steps, std::fs::read_to_string(&steps).unwrap() + "{\"step\":[9,{\"posi")
        .unwrap();

    let id = world.history(&["--json"]).ok().json()["runs"][0]["id"].as_str().unwrap().to_owned();
    world.history(&[&id]).ok().says("was cut off").says("may have run");
    world.undo(&["--yes"]).ok();
    assert_eq!([world.read("a"), world.read("b")], ["old", "old"]);
    assert!(!world.has("new"));
}

#[test]
fn a_saved_plan_is_undone_like_any_other() {
    let world = World::local();
    let file = world.scratch("saved.plan").display().to_string();
    world.write("a", "old").steps(json!([put("a", "new")])).plan(&["--out", &file]).ok();
    world.run(&["apply", &file, "--yes"]).ok();
    world.history(&[]).ok().says("project/deploy.wasm");
    world.undo(&["--yes"]).ok();
    assert_eq!(world.read("a"), "old");
}

#[test]
fn a_key_that_comes_back_is_named() {
    let world = World::local();
    world.write(".ssh/authorized_keys", "ssh-rsa AAAA gone\n");
    world.steps(json!([put(".ssh/authorized_keys", "")])).apply(&[]).ok();
    world.undo(&["--check"]).exits(3).says("gives back access that was revoked: a key in");
    world.undo(&["--yes"]).ok();
    world.undo(&["--check"]).exits(3).never_says("gives back");
}

#[test]
fn a_file_that_was_changed_by_two_of_its_names_comes_back_under_both() {
    let in_place = |path: &str, content: &str| {
        let mut step = put(path, content);
        step["_update_hard_links"] = json!(true);
        step
    };
    let mode = json!({ "op": "files.file", "path": "a", "mode": "600" });
    for (steps, is_whole) in [
        (json!([in_place("a", "1\n"), mode, in_place("b", "2\n")]), true),
        (json!([in_place("a", "1\n"), put("b", "2\n")]), true),
        (json!([in_place("a", "1\n"), put("a", "2\n")]), false),
    ] {
        let world = World::local();
        world.write("a", "old\n");
        std::fs::hard_link(world.path("a"), world.path("b")).unwrap();
        world.steps(steps).apply(&[]).ok();
        let undone = world.undo(&["--yes"]);
        assert_eq!(world.read("a"), "old\n");
        if is_whole {
            undone.ok().never_says("Not taken back");
            assert_eq!(world.read("b"), "old\n");
        } else {
            undone.exits(1).says("former hard links keep the change");
        }
    }
}

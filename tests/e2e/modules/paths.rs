//! Path grants against links, link targets, archives and template includes, on a real file system.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use plan_test_hosts::{DefaultShell, Sshd};

use super::puppet;
use crate::support::*;

/// A host with `inside/` and `outside/`, where `inside/door` leads out.
fn world() -> World {
    let world = World::local();
    world.write("inside/own", "own").write("outside/private", "private");
    symlink("../outside", world.path("inside/door")).unwrap();
    symlink("../outside/private", world.path("inside/window")).unwrap();
    world
}

impl World {
    fn allow_paths(&self, write: &[&str], read: &[&str], more: &str) -> &World {
        let [write, read] = [write, read]
            .map(|names| json!(names.iter().map(|it| self.path(it)).collect::<Vec<_>>()));
        self.allow(&format!(
            "operations = ['*']\nfacts = ['*']\nwrite = {write}\nread = {read}\n{more}"
        ))
    }
}

#[test]
fn a_link_on_the_host_leads_no_further_than_the_grant() {
    for (step, verb) in [
        (json!({ "op": "files.put", "dest": "inside/door/new", "content": "x" }), "write"),
        (json!({ "op": "files.put", "dest": "inside/window", "content": "x" }), "write"),
        (json!({ "op": "files.put", "dest": "inside/door/../new", "content": "x" }), "write"),
        (json!({ "op": "files.put", "dest": "inside/../new", "content": "x" }), "write"),
        // It would change nothing, but `will-change` would tell what the file holds.
        (json!({ "op": "files.line", "path": "inside/window", "line": "private" }), "write"),
        (
            json!({ "op": "files.file", "path": "inside/door/private", "present": false, "_ignore_errors": true }),
            "write",
        ),
        (
            json!({ "op": "files.sync", "src": "files/tree", "dest": "inside/door", "delete": true }),
            "write",
        ),
        (json!({ "fact": "files.stat", "path": "../inside/own", "_chdir": "inside/door" }), "read"),
        (json!({ "op": "files.get", "src": "inside/window" }), "read"),
        (json!({ "fact": "files.contents", "path": "inside/window" }), "read"),
        (json!({ "fact": "files.entries", "path": "inside/door" }), "read"),
        (
            json!({ "fact": "files.find_in_file", "path": "inside/door/private", "pattern": "." }),
            "read",
        ),
    ] {
        let world = world();
        world.module_steps(json!([step])).allow_paths(&[""], &[""], "").plan(&[]).ok();
        let before = snapshot(&world.path(""));
        world
            .allow_paths(&["inside"], &["inside"], "")
            .apply(&[])
            .exits(1)
            .says(&format!("module `m` may not {verb} `"));
        assert_eq!(snapshot(&world.path("")), before, "{step}");
    }
}

#[test]
fn a_link_itself_may_go_and_missing_folders_on_the_way_may_come() {
    let world = world();
    world.module_steps(json!([
        { "op": "files.link", "path": "inside/door", "present": false },
        { "op": "files.put", "dest": "a/b/c/f", "content": "x" },
        { "op": "files.link", "path": "inside/alias", "target": "../a/b/c/f" },
    ]));
    world.allow_paths(&["inside", "a/b/c"], &[], "").converge();
    assert_eq!((world.read("inside/alias"), world.has("inside/door")), ("x".to_owned(), false));
}

#[test]
fn a_links_target_must_be_granted_for_writing() {
    for target in ["../outside/private", "door/private", "window"] {
        let (world, link) =
            (world(), json!({ "op": "files.link", "path": "inside/new", "target": target }));
        world
            .module_steps(json!([link]))
            .allow_paths(&["inside", "outside"], &[], "")
            .plan(&[])
            .ok();
        world
            .allow_paths(&["inside"], &["outside"], "")
            .plan(&[])
            .exits(1)
            .says("may not write `")
            .says("would lead there");
    }
    let world = world();
    world
        .write("inside/a/b", "")
        .module_steps(json!([{ "op": "files.link", "path": "inside/new", "target": "a/../own" }]));
    world
        .allow_paths(&["inside"], &[], "")
        .plan(&[])
        .exits(1)
        .says("`..` may only start the target");
}

#[test]
fn an_archive_is_held_to_the_grant_member_by_member() {
    for (script, refusal) in [
        ("mkdir door; touch door/new; tar cf a.tar door/new", "may not write `"),
        ("ln -s ../outside/private new; tar cf a.tar new", "would lead there"),
    ] {
        let world = world();
        assert!(
            Command::new("sh")
                .args(["-ec", script])
                .current_dir(world.scratch("home"))
                .status()
                .unwrap()
                .success()
        );
        world.add_to_project(
            "puppet.wasm",
            puppet(&[("files/a.tar", &fs::read(world.scratch("home/a.tar")).unwrap())]),
        );
        world.module_steps(
            json!([{ "op": "files.unarchive", "src": "files/a.tar", "dest": "inside" }]),
        );
        world.allow_paths(&["inside", "outside"], &[], "").plan(&[]).ok();
        world.allow_paths(&["inside"], &[], "").apply(&[]).exits(1).says(refusal);
        assert!(!world.has("outside/new") && !world.has("inside/new"));
    }
}

#[test]
fn a_backup_needs_the_folder_that_it_lands_in() {
    for step in [
        json!({ "op": "files.put", "dest": "inside/own", "content": "x", "backup": true }),
        json!({ "op": "files.directory", "path": "inside/own", "force": true }),
    ] {
        let world = world();
        world.module_steps(json!([step])).allow_paths(&["inside"], &[], "").plan(&[]).ok();
        world
            .allow_paths(&["inside/own"], &[], "")
            .plan(&[])
            .exits(1)
            .says("a backup would be left there");
    }
}

#[test]
fn will_change_tells_nothing_of_a_file_that_may_not_be_read() {
    let (world, edit) = (
        world(),
        json!({ "op": "files.line", "path": "inside/own", "pattern": "^x", "present": false }),
    );
    let follower = json!({ "op": "server.reboot", "_when": { "changed": 0 } });
    world.module_steps(json!([edit, follower, { "will_change": 0 }, { "will_change": 1 }]));
    world.allow_paths(&["inside"], &["inside"], "").plan(&[]).ok().never_says("will change: true");
    world
        .allow_paths(&["inside"], &[], "")
        .plan(&[])
        .ok()
        .says("will change: true")
        .never_says("will change: false");
}

#[test]
fn filling_a_file_that_is_setuid_already_needs_that_grant() {
    let world = world();
    world
        .chmod("inside/own", 0o4755)
        .module_steps(json!([{ "op": "files.put", "dest": "inside/own", "content": "x" }]));
    world.allow_paths(&["inside"], &[], "setuid = true").plan(&[]).ok();
    world.allow_paths(&["inside"], &[], "").plan(&[]).exits(1).says("would have mode 4755");
}

#[test]
fn paths_are_resolved_again_when_acting_from_a_saved_plan_too() {
    let world = world();
    let put = json!([{ "op": "files.put", "dest": "inside/late/new", "content": "x", "_ignore_errors": true }]);
    world.steps(json!([{ "op": "server.shell", "commands": "ln -s ../outside inside/late" }, { "call": "m.run", "steps": put }]));
    let saved = world.scratch("saved.plan");
    let saved = saved.to_str().unwrap();
    world.allow_paths(&["inside"], &[], "").plan(&["--out", saved]).ok();
    fs::remove_file(world.project("plan.toml")).unwrap();
    world.run(&["show", saved]).ok().says("[m] files.put");
    world.run(&["apply", saved, "--yes"]).exits(1).says("module `m` may not write `");
    assert!(world.has("inside/late") && !world.has("outside/new"));

    fs::remove_file(world.path("inside/late")).unwrap();
    world.allow_paths(&["inside", "outside"], &[], "").apply(&[]).ok();
    assert!(world.has("outside/new"));
}

#[test]
fn a_module_reaches_its_own_files_and_none_of_the_project() {
    let world = world();
    world.add_to_project("templates/theirs.j2", "banana").allow_paths(&["inside"], &[], "");
    let steps = |name: &str| {
        [
            json!({ "op": "files.template", "src": "templates/include.j2", "dest": "inside/f", "vars": { "name": name, "word": "apple" } }),
            json!({ "op": "files.put", "src": name, "dest": "inside/f" }),
            json!({ "project_file": name }),
        ]
    };
    for step in steps("templates/own.j2") {
        world.module_steps(json!([step])).plan(&["--diff-private"]).ok().says("own ");
    }
    let whole = world.project("templates/theirs.j2").display().to_string();
    for name in ["templates/theirs.j2", &whole, &format!("../../../../..{whole}")] {
        for step in steps(name) {
            world
                .module_steps(json!([step]))
                .plan(&["--diff-private"])
                .says(name)
                .never_says("banana");
        }
    }
}

#[test]
fn a_carried_file_cannot_be_unpacked_outside_the_modules_folder() {
    let world = world();
    let target = world.path("planted").display().to_string();
    for name in [target.clone(), format!("../../../..{target}")] {
        world.add_to_project("puppet.wasm", puppet(&[(&name, b"x")]));
        world.module_steps(json!([])).allow("").plan(&[]).exits(2).says("a file with the bad name");
        assert!(!world.has("planted"));
    }
}

#[test]
fn a_grant_on_windows_covers_every_spelling_of_its_folder_and_no_more() {
    let world = World::over(Sshd::windows(DefaultShell::Cmd));
    world.write("C:/Other/private", "").write("C:/App/own", "");
    symlink("../Other", world.path("C:/App/door")).unwrap();
    let put = |dest: &str| {
        let steps = json!([{ "op": "files.put", "dest": dest, "content": "x" }]);
        json!({ "ssh_shell": "powershell", "steps": [{ "call": "m.run", "steps": steps }] })
    };
    world.allow("operations = ['*']\nwrite = ['c:/app']").hosts(json!({
        "inside": put(r"C:\App\new"),
        "dots": put(r"C:\App\..\Other\new"),
        "link": put(r"C:\App\door\new"),
    }));
    let json = world.plan(&["--json"]).exits(1).json();
    assert_eq!(json["steps"][0]["change"], json!(["inside"]));
    let failures = json["failures"].as_array().unwrap();
    let refused =
        |it: &&Value| it["message"].as_str().unwrap().contains(r"may not write `C:\Other\new`");
    assert_eq!(failures.iter().filter(refused).count(), 2, "{failures:?}");
}

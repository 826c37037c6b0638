//! A user swaps a name in their own folder for a link, at the last moment before a tool acts on it.

use std::os::unix::fs::lchown;

use super::*;

const TOOLS: [&str; 9] = ["cat", "chmod", "chown", "ln", "mkdir", "mv", "rm", "touch", "sha256sum"];

/// `user/app` is the user's, and `system` has the same names in it.
fn prepare(world: &World) {
    for folder in ["user/app", "system"] {
        let _ = std::fs::remove_dir_all(world.path(folder.split('/').next().unwrap()));
        for name in (0..10).map(|n| format!("f{n}")).chain(["sub/f0".into()]) {
            world.write(format!("{folder}/{name}"), "old");
        }
        std::os::unix::fs::symlink("f0", world.path(folder).join("link")).unwrap();
    }
    for path in ["user", "user/app", "user/app/sub"] {
        lchown(world.path(path), Some(1), None).unwrap();
    }
}

/// All that an action could alter in `system`.
fn state(world: &World) -> Vec<u8> {
    let format = "%p %y %m %U %G %s %i %T@ %l\n";
    Command::new("find")
        .arg(world.path("system"))
        .args(["-printf", format])
        .output()
        .unwrap()
        .stdout
}

/// Applies `step`. Just before the first call of `tool` whose arguments match `glob`, `name` becomes
/// a link to `target`.
#[track_caller]
fn swap(
    world: &World,
    real: &str,
    step: Value,
    (tool, glob): (&str, &str),
    (name, target): (&str, &str),
) {
    prepare(world);
    let (name, target, moved) = (world.path(name), world.path(target), world.path("user/moved"));
    let run = |tool: &str| format!("exec env PATH=/usr/bin:/bin {real} {tool} \"$@\"");
    TOOLS.iter().for_each(|tool| _ = world.wrap_tool(tool, &run(tool)));
    let swap = format!("PATH=/usr/bin:/bin; mv {name:?} {moved:?}; ln -s {target:?} {name:?}");
    world.wrap_tool(
        tool,
        &format!("case $* in {glob}) [ -e {moved:?} ] || ({swap}); esac; {}", run(tool)),
    );
    let before = state(world);
    let run = world.steps(json!([step])).apply(&[]);
    assert!(moved.exists(), "{real} {tool} was not called for {step}\n{run}");
    assert!(state(world) == before, "{real} {tool} reached `system` for {step}\n{run}");
}

fn each_toolbox(test: impl Fn(&World, &str)) {
    for real in ["", "busybox"] {
        let world = World::local();
        add_tree(&world, 10);
        world.add_to_project("empty/.keep", "");
        (0..10).for_each(|n| _ = world.add_to_project(format!("folders/d{n}/f"), ""));
        test(&world, real);
    }
}

fn sync(src: &str) -> Value {
    json!({ "op": "files.sync", "src": src, "dest": "user/app", "delete": true, "dir_mode": "755" })
}

#[test]
#[ignore = "needs root, as full test hosts do"]
fn swapping_a_folder_redirects_no_action() {
    each_toolbox(|world, real| {
        let at = |op: &str, name: &str, more| {
            with(json!({ "op": format!("files.{op}"), "path": format!("user/app/{name}") }), more)
        };
        let gone = json!({ "present": false });
        for (step, call) in [
            (put("user/app/f0", "new"), ("chmod", "*")),
            (with(put("user/app/f0", "new"), json!({ "backup": true })), ("mv", "*")),
            (sync("tree"), ("mkdir", "*.plan-*")),
            (sync("folders"), ("mkdir", "*d0*")),
            (sync("empty"), ("rm", "*f9*")),
            (at("directory", "new", json!({})), ("mkdir", "*new")),
            (at("directory", "sub", gone.clone()), ("rm", "*sub*|*f0*")),
            (at("file", "f0", gone), ("rm", "*f0")),
            (at("file", "f0", json!({ "mode": "666" })), ("chmod", "*")),
            (at("file", "f0", json!({ "user": "1" })), ("chown", "*")),
            (at("file", "f0", json!({ "touch": true })), ("touch", "*")),
            (at("file", "sub", json!({ "force": true })), ("mv", "*sub*")),
            (at("link", "new", json!({ "target": "x" })), ("ln", "*new")),
            (at("link", "link", json!({ "target": "x" })), ("ln", "*.plan-*")),
        ] {
            swap(world, real, step, call, ("user/app", "system"));
        }
    });
}

#[test]
#[ignore = "needs root, as full test hosts do"]
fn swapping_the_last_name_redirects_no_action() {
    each_toolbox(|world, real| {
        let file = |more| with(json!({ "op": "files.file", "path": "user/app/f0" }), more);
        let tree = |more| with(json!({ "op": "files.directory", "path": "user/app" }), more);
        for (step, call, swapped) in [
            (put("user/app/f0", "new"), ("mv", "*"), ("user/app/f0", "system")),
            (file(json!({ "mode": "666" })), ("chmod", "*"), ("user/app/f0", "system/f0")),
            (file(json!({ "touch": true })), ("touch", "*"), ("user/app/f0", "system/f0")),
            (tree(json!({ "mode": "777" })), ("chmod", "*"), ("user/app", "system")),
            (
                tree(json!({ "user": "2", "recursive": true })),
                ("chown", "*f9*"),
                ("user/app/sub", "system/sub"),
            ),
            (tree(json!({ "present": false })), ("rm", "-*f*"), ("user/app/sub", "system/sub")),
        ] {
            swap(world, real, step, call, swapped);
        }
    });
}

#[test]
#[ignore = "needs root, as full test hosts do"]
fn a_swap_during_validate_is_drift_and_leaves_no_draft() {
    let world = World::local();
    prepare(&world);
    let validate = "test -f %s && mv user/app user/moved && ln -s ../system user/app";
    world.steps(json!([with(
        put("user/app/f0", "new"),
        json!({ "validate": validate, "backup": true })
    )]));
    let before = state(&world);
    world.apply(&[]).exits(1).says("f0 changed while the plan was being applied");
    assert!(state(&world) == before);
    assert_eq!(names(&world, "user/moved"), names(&world, "system"));
}

#[test]
#[ignore = "needs root, as full test hosts do"]
fn a_fetch_reads_no_other_file_than_it_planned() {
    each_toolbox(|world, real| {
        let get = json!({ "op": "files.get", "src": "user/app/f0", "dest": format!("got{real}") });
        prepare(world);
        world.write("system/f0", "secret");
        let host = world.path("");
        let swap = format!("cd {host:?}; mv user/app user/moved; ln -s ../system user/app");
        world.wrap_tool("touch", &format!("({swap})"));
        let touch = json!({ "op": "files.file", "path": "user/app/f1", "touch": true });
        world.steps(json!([touch, get])).apply(&[]).exits(1).says("f0 changed while");
    });
}

#[test]
#[ignore = "needs root, as full test hosts do"]
fn every_kind_of_entry_in_a_users_folder_gets_its_mode_and_can_be_removed() {
    for world in World::on_each_flavour() {
        prepare(&world);
        world.write("user/app/new\nline\n", "").write("user/app/..dots/-x", "");
        let _socket =
            std::os::unix::net::UnixListener::bind(world.path("user/app/socket")).unwrap();
        assert!(
            Command::new("mkfifo").arg(world.path("user/app/pipe")).status().unwrap().success()
        );
        let (app, before) =
            (json!({ "op": "files.directory", "path": "user/app" }), names(&world, "user/app"));
        world
            .steps(json!([with(app.clone(), json!({ "mode": "750", "recursive": true }))]))
            .converge();
        assert_eq!(
            ["socket", "pipe", "sub/f0"].map(|name| world.mode(format!("user/app/{name}"))),
            [0o750; 3]
        );
        assert_eq!(names(&world, "user/app"), before);
        world.steps(json!([with(app, json!({ "present": false }))])).converge();
        assert_eq!(names(&world, "user"), [""; 0]);
    }
}

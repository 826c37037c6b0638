//! Two spellings of one value are equal.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::file_trees::shell;
use crate::support::*;

#[test]
fn a_symbolic_mode_gives_what_chmod_gives() {
    let modes = "u=rw,g=r,o= a+x +x =r go-rwx u=rwX,go=rX a-x,a+X g+s u+s,o+t +t g=u o=g-w ug+rw-x g-s a= =750 -022";
    let starts = [("f", 0o644), ("f", 0o4750), ("d", 0o2770), ("d", 0o1700)];
    let world = World::local();
    let (mut steps, mut script) = (Vec::new(), String::from("mkdir ours theirs\n"));
    for (number, mode) in modes.split(' ').enumerate() {
        for (kind, bits) in starts.into_iter().chain([("f", 0), ("d", 0)]) {
            let (name, op, make) = match kind {
                "f" => (format!("f{number}-{bits:o}"), "files.file", "touch"),
                _ => (format!("d{number}-{bits:o}"), "files.directory", "mkdir"),
            };
            script += &format!("{make} theirs/{name}\n");
            // With no mode to start from, the step makes it.
            if bits != 0 {
                script +=
                    &format!("{make} ours/{name}; chmod {bits:05o} ours/{name} theirs/{name}\n");
            }
            script += &format!("chmod -- {mode} theirs/{name}\n");
            steps.push((
                name.clone(),
                json!({ "op": op, "path": format!("ours/{name}"), "mode": mode }),
            ));
        }
    }
    shell(&world.path(""), &script);
    world.steps(steps.iter().map(|(_, step)| step.clone()).collect()).converge();
    for (name, step) in steps {
        let [ours, theirs] = ["ours", "theirs"].map(|it| world.mode(format!("{it}/{name}")));
        assert_eq!(format!("{ours:o}"), format!("{theirs:o}"), "{step}");
    }
    shell(&world.path(""), "chmod -R u+rwx ours theirs");
}

#[test]
fn every_step_with_a_mode_takes_a_symbolic_one() {
    let world = World::local();
    world
        .add_to_project("tree/sub/plain", "")
        .add_to_project("tree/run", "")
        .add_to_project("key", "k");
    shell(&world.project(""), "chmod 700 tree/run tree/sub; chmod 600 key");
    world.write("conf", "a\n").write("deep/sub/file", "").write("right", "x").chmod("right", 0o640);
    world.steps(json!([
        { "op": "files.put", "dest": "right", "content": "x", "mode": "u=rw,g=r,o=" },
        { "op": "files.put", "dest": "new", "content": "x", "mode": "a+x" },
        { "op": "files.put", "dest": "key", "src": "key", "mode": "u+x" },
        { "op": "files.line", "path": "conf", "line": "b", "mode": "o-r" },
        { "op": "files.directory", "path": "deep", "mode": "u=rwX,g=rX,o=", "recursive": true },
        { "op": "files.sync", "src": "tree", "dest": "synced", "mode": "a+rX", "dir_mode": "g+rx" },
    ]));
    assert_eq!(world.converge(), "unchanged changed changed changed changed changed");
    let names = [
        "new",
        "key",
        "conf",
        "deep/sub",
        "deep/sub/file",
        "synced/run",
        "synced/sub",
        "synced/sub/plain",
    ];
    let modes = names.map(|name| format!("{:o}", world.mode(name)));
    assert_eq!(modes.join(" "), "755 700 640 750 640 755 750 644");
}

#[test]
fn true_is_the_mode_of_the_source() {
    let world = World::local();
    world.add_to_project("tool", "x");
    fs::set_permissions(world.project("tool"), fs::Permissions::from_mode(0o4751)).unwrap();
    world.steps(json!([
        { "op": "files.put", "src": "tool", "dest": "a", "mode": true },
        { "op": "files.template", "src": "tool", "dest": "b", "mode": "preserve" },
    ]));
    world.converge();
    assert_eq!([world.mode("a"), world.mode("b")], [0o751; 2]);
    for step in [
        json!({ "op": "files.put", "content": "x", "dest": "a", "mode": true }),
        json!({ "op": "files.directory", "path": "d", "mode": true }),
    ] {
        world.steps(json!([step])).plan(&[]).exits(1).says("the step has none");
    }
}

#[test]
fn pyinfra_s_modes_make_no_shell_step() {
    let deploy = "from pyinfra.operations import files
files.put('tree/tool', '/a', mode=True)
files.directory('/b', mode='u=rwx,g=rx,o=')
files.sync('tree', '/c', mode='u=rw,go=r-x')";
    let plan = Script::new("deploy.py", deploy).with("tree/tool", "").plan(&["--json"]).ok().json();
    let args = |name: &str| -> Vec<Value> {
        plan["steps"].as_array().unwrap().iter().map(|step| step["args"][name].clone()).collect()
    };
    assert_eq!(args("mode"), ["644", "u=rwx,g=rx,o=", "u=rw,go=r-x"]);
    assert_eq!(args("dir_mode")[2], "u=rXw,go=rX-");
}

#[test]
fn slashes_make_no_other_path_or_target() {
    let world = World::local();
    let setup = "mkdir d; touch f; ln -s d/ slash; ln -s d bare; ln -s .//d dot; ln -s f/ broken; ln -s /d top";
    shell(&world.path(""), setup);
    let link = |path, target| json!({ "op": "files.link", "path": path, "target": target });
    world.steps(json!([
        link("slash", "d"),
        link("bare/", "d/"),
        link("dot", "d"),
        { "op": "files.directory", "path": "d//" },
        link("broken", "f"),
        link("top", "d"),
    ]));
    assert_eq!(world.converge(), "unchanged unchanged unchanged unchanged changed changed");
}

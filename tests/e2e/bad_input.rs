//! Each mistake gets one clear error with its place.

use crate::support::*;

#[test]
fn a_misspelt_argument_is_one_error_for_all_its_hosts() {
    let world = World::local();
    let steps = json!([{ "op": "files.directory", "path": "d", "onwer": "me", "@line": 12 }]);
    world.hosts((1..=40).map(|n| (format!("web-{n}"), json!({ "steps": steps }))).collect());
    let error = "error: files.directory has no argument `onwer`\n  --> deploy:12, on web-1 and 39 more hosts\n  hint: the owner is set with `user`\n";
    assert_eq!(world.plan(&["--offline"]).exits(1).says(error).stderr.matches("error:").count(), 1);
}

#[test]
fn a_wrong_call_says_what_is_wrong() {
    let world = World::local();
    world
        .add_to_project("t.j2", "fine\n{{ prot }}\n")
        .add_to_project("outer.j2", "{% include 't.j2' %}")
        .add_to_project("bad.j2", "\n\n{% if %}");
    for (step, cause) in [
        (json!({ "op": "files.directroy" }), "did you mean `files.directory`?"),
        (json!({ "op": "files.directory" }), "files.directory needs the argument `path`"),
        (
            json!({ "op": "files.directory", "path": "d", "present": "yes" }),
            "`present` of files.directory must be a boolean, not the text \"yes\"",
        ),
        (json!({ "op": "files.directory", "path": "d", "mode": 2770 }), "not the integer 2770"),
        (json!({ "op": "files.directory", "path": "d", "mode": "u+q" }), "must be octal digits"),
        (json!({ "op": "files.directory", "path": "~ann/x" }), "only `~/` stands for a home"),
        (json!({ "op": "files.file", "path": "d/" }), "must name a file"),
        (
            json!({ "op": "files.replace", "path": "f", "pattern": "(a)", "replace": "\\1" }),
            "write `${1}`",
        ),
        (json!({ "op": "files.directory", "path": "" }), "must not be empty"),
        (
            json!({ "op": "files.directory", "path": "d", "user": "--reference=x" }),
            "must be a name",
        ),
        (
            json!({ "op": "server.shell", "commands": ["a", 2] }),
            "item 2 must be text, not the integer 2",
        ),
        (json!({ "op": "server.shell", "commands": "a", "_timout": 2 }), "has no option `timout`"),
        (
            json!({ "op": "server.shell", "commands": "a", "_env": { "A;b": "" } }),
            "is not the name of a variable",
        ),
        (json!({ "op": "files.put", "dest": "f" }), "give either `src` or `content`"),
        (json!({ "op": "files.put", "dest": "f", "src": "gone" }), "the project has no `gone`"),
        (
            json!({ "op": "files.line", "path": "f", "line": "x", "pattern": "(" }),
            "is not a regular expression: unclosed group",
        ),
        (
            json!({ "op": "files.replace", "path": "f", "pattern": "a", "replace": "$PATH" }),
            "names the group `PATH`",
        ),
        (
            json!({ "op": "files.template", "src": "t.j2", "dest": "f" }),
            "t.j2:2: `prot` is undefined",
        ),
        (
            json!({ "op": "files.template", "src": "outer.j2", "dest": "f" }),
            "t.j2:2: `prot` is undefined",
        ),
        (json!({ "op": "files.template", "src": "bad.j2", "dest": "f" }), "bad.j2:3: syntax error"),
        (json!({ "fact": "server.os" }), "asks for the fact server.os, and this run is offline"),
    ] {
        world
            .steps(json!([step]))
            .plan(&["--offline"])
            .exits(1)
            .says(cause)
            .says("--> deploy:1, on @local");
    }
}

#[test]
fn what_is_not_a_deploy_is_refused_by_name() {
    let world = World::local();
    let other_world = r#"(component (core module $m (func (export "f"))) (core instance $i (instantiate $m))
        (func (export "run") (canon lift (core func $i "f"))))"#;
    let whole = std::fs::read(world.project("deploy.wasm")).unwrap();
    for (content, cause) in [
        (b"print('hello')".to_vec(), "this file is not WebAssembly"),
        (Vec::new(), "this file is not WebAssembly"),
        (whole[..whole.len() / 2].to_vec(), "cannot be loaded"),
        (wat::parse_str("(module)").unwrap(), "it carries no WIT world"),
        (wat::parse_str(other_world).unwrap(), "it exports run, not plan:guest/entry"),
    ] {
        world
            .add_to_project("deploy.wasm", content)
            .steps(json!([]))
            .plan(&["--offline"])
            .exits(2)
            .says(cause)
            .says("deploy.wasm");
    }
    world
        .add_to_project("d.py", "")
        .run(&["apply", "../project/d.py"])
        .exits(2)
        .says("no inventory was given");
    world.run(&["aply", "-i", "a,"]).exits(2).says("did you mean `plan apply`?");
    world.run(&["./gone.wasm", "-i", "a,"]).exits(2).says("cannot open ./gone.wasm");
}

#[test]
fn an_unreachable_host_fails_alone() {
    let world = World::ssh(Flavour::Dash);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let steps = json!([{ "op": "server.shell", "commands": "echo >> ran" }]);
    world
        .hosts(json!({ "down": { "steps": steps, "ssh_port": closed }, "up": { "steps": steps } }));
    world.apply(&[]).exits(1).says("Connection refused\n  --> on down");
    assert_eq!(world.read("ran"), "\n");
    world.hosts(
        json!({ "mute": { "steps": steps, "ssh_port": silent.local_addr().unwrap().port() } }),
    );
    world.plan(&["--connect-timeout", "1s"]).exits(1).says("cannot connect").says("on mute");
}

#[test]
fn a_broken_inventory_or_plan_toml_is_reported_with_its_line() {
    let world = World::local();
    world.write("hosts.yml", "all:\n  hosts:\n    a: {x: [1}\n");
    world.run(&["../project/deploy.wasm", "-i", "hosts.yml"]).exits(2).says("--> hosts.yml:3");
    for (text, cause) in [
        ("[limits]\nmemroy = 1\n", "plan.toml:2:1"),
        ("\u{feff}[limits]\r\ntime = \"soon\"\r\n", "plan.toml:2:8"),
        ("format = 2\n[future]\n", "has format 2"),
    ] {
        world.add_to_project("plan.toml", text).steps(json!([])).plan(&[]).exits(2).says(cause);
    }
}

#[test]
fn an_empty_or_unmatched_selection_never_widens() {
    let world = World::local();
    world.steps(json!([{ "op": "server.shell", "commands": "touch ran" }]));
    for pattern in ["", " ", ",", "nobody", "no*", "!typo", "all:&nothing"] {
        world.apply(&["--limit", pattern]).exits(2);
    }
    world.hosts(json!({})).apply(&[]).exits(2);
    assert!(!world.has("ran"));
}

#[test]
fn control_characters_are_spelt_out() {
    let world = World::local();
    let nasty = "\u{1b}[2J\u{9b}\r\u{202e}";
    world.write("f", nasty).steps(json!([
        { "section": nasty },
        { "fact": "server.command", "command": "cat f" },
        { "op": "files.put", "dest": "f", "content": format!("{nasty}{nasty}") },
        { "op": "files.link", "path": nasty, "target": nasty },
        { "op": "server.shell", "_name": nasty, "commands": format!("cat f; cat f >&2; exit 1 # {nasty}") },
    ]));
    // `Run` itself refuses any that gets through.
    world.plan(&["--diff", "--verbose"]).ok().says("\\x1b[2J\\x9b\\r\\u{202e}");
    assert_eq!(world.plan(&["--diff", "--json"]).json()["steps"][2]["name"], nasty);
    world.apply(&[]).exits(1).says("stderr: \\x1b[2J");
}

#[test]
fn a_host_name_is_never_an_ssh_option() {
    let world = World::ssh(Flavour::Dash);
    let option = format!("-oProxyCommand=touch${{IFS}}{}", world.path("ran").display());
    for host in [
        json!({ &option: { "steps": [] } }),
        json!({ "a": { "steps": [], "ssh_hostname": option } }),
        json!({ "a": { "steps": [], "ssh_user": option } }),
    ] {
        assert_ne!(world.hosts(host).plan(&[]).says("starts with `-`").code, Some(0));
    }
    assert!(!world.has("ran"));
}

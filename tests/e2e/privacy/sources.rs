//! A new file from a private source is private.

use super::*;

fn from(op: &str, src: &str, dest: &str) -> Value {
    json!({ "op": op, "src": src, "dest": dest })
}

#[test]
fn a_new_file_from_a_private_source_is_private_and_keeps_its_id() {
    let world = open_world();
    world.add_to_project("key", "PW-KEY\n").add_to_project("same", "PW-KEY\n");
    world.chmod(world.project("key"), 0o644).chmod(world.project("same"), 0o644);
    world.write("there", "").chmod("there", 0o644);
    let private = [
        from("files.put", "key", "put"),
        from("files.template", "key", "template"),
        from("files.put", "key", "there"),
    ];
    world.steps(json!(private));
    let ids = |run: Run| (0..3).map(|at| run.json()["steps"][at]["id"].clone()).collect::<Value>();
    let open = world.plan(&["--json"]).ok();
    let changes = [Verb::Create.into(), Verb::Create.into(), Verb::Update.the("content")];
    assert_eq!(open.reasons(), changes.map(Reason::Change));
    let before = ids(open);
    world.chmod(world.project("key"), 0o600);
    assert_eq!(ids(world.plan(&["--json", "--diff"]).ok().never_says("PW-")), before);

    let others = [
        with(from("files.put", "key", "given"), "mode", "664"),
        with(from("files.put", "key", "declined"), "keep_private", false),
        from("files.put", "same", "public"),
        put("usual", ""),
    ];
    world.steps([&private[..], &others].concat().into());
    world
        .plan(&["--out", SAVED])
        .ok()
        .explains(Note::ClosedAsSource { mode: "600".into() })
        .explains(Note::OpenUnlikeSource);
    world.run(&["apply", SAVED, "--yes"]).ok();
    let usual = world.mode("usual");
    assert_eq!(
        ["put", "template", "there", "given", "declined", "public"].map(|name| world.mode(name)),
        [0o600, 0o600, 0o644, 0o664, usual, usual]
    );
    world.plan(&["--check"]).ok();
}

#[test]
fn a_source_is_private_by_its_folder_and_by_what_it_includes() {
    let world = open_world();
    world.add_to_project("keys/key", "PW-KEY\n").chmod(world.project("keys"), 0o700);
    world.add_to_project("inner", "{% include 'keys/key' %}");
    world.add_to_project("outer", "{%- include \"inner\" %}").add_to_project("open", "text");
    world.add_to_project("public", "{% include 'open' %}").steps(json!([
        from("files.put", "keys/key", "put"),
        from("files.template", "outer", "included"),
        from("files.template", "public", "public"),
        from("files.put", "inner", "unrendered"),
    ]));
    world.apply(&["--diff"]).ok().never_says("PW-");
    let modes = ["put", "included", "public", "unrendered"].map(|name| world.mode(name) & 0o004);
    assert_eq!(modes, [0, 0, 4, 4]);
}

#[test]
fn a_pyinfra_deploy_keeps_pyinfras_modes() {
    let world = open_world();
    let deploy = "from pyinfra.operations import files\n\
        files.put('key', 'put')\nfiles.template('key', 'template')\nfiles.file('usual')\n";
    guest("examples/users-python/deploy.py");
    world.add_to_project("deploy.py", deploy).add_to_project("key", "key\n");
    world.chmod(world.project("key"), 0o600).steps(json!([]));
    let mut command = world.command();
    command.args(["apply", "--yes"]).arg(world.project("deploy.py"));
    Run::of(command.arg("-i").arg(world.scratch("inventory.json"))).ok();
    assert_eq!([world.mode("put"), world.mode("template")], [world.mode("usual"); 2]);
}

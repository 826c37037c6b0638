use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

#[test]
fn a_build_replaces_only_an_earlier_build() {
    let world = World::local();
    world.write("hosts.ini", "web-1\n").write("empty", "").add_to_project("plan.toml", "");
    symlink("hosts.ini", world.path("link.wasm")).unwrap();
    fs::hard_link(world.project("deploy.wasm"), world.path("twin.wasm")).unwrap();
    let build = |output| world.run(&["build", "../project/deploy.wasm", "-o", output]);
    for input in
        ["hosts.ini", "link.wasm", "twin.wasm", "../project/./deploy.wasm", "../project/plan.toml"]
    {
        let before = fs::read(world.path(input)).unwrap();
        build(input).exits(2).says("cannot write");
        assert!(fs::read(world.path(input)).unwrap() == before, "{input}");
    }
    for output in ["new.wasm", "new.wasm", "empty", "/dev/null"] {
        build(output).ok();
    }
}

#[test]
fn a_plan_a_list_and_a_recording_replace_only_their_own_kind() {
    let world = World::local();
    world.hosts(json!({ "web": { "steps": [] } })).add_to_project("plan.toml", "");
    world.write("host_vars/web.json", "{\"port\": 80}").write("more-hosts", "");
    for input in ["../project/plan.toml", "./more-hosts", "../inventory.json"] {
        world.plan(&["-i", "more-hosts", "--out", input]).exits(2).says("cannot write");
        world.apply(&["-i", "more-hosts", "--retry-file", input]).exits(2).says("cannot write");
    }
    world.plan(&["--record", "host_vars"]).exits(1).says("is not a recording");
    assert_eq!(world.read("host_vars/web.json"), "{\"port\": 80}");
    for _ in 0..2 {
        world.plan(&["--record", "recorded", "--out", "saved"]).ok();
    }
    world.write("left", "# Hosts that plan did not finish\nweb\n");
    world.apply(&["--retry-file", "left", "--limit", "@left"]).ok();
}

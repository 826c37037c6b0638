//! Limits, determinism, the project's edge, and the compile cache.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

fn unruly(hosts: Value) -> World {
    let world = World::local();
    world.use_guest("tests/guests/unruly").hosts(hosts);
    world
}

#[test]
fn a_guest_that_misbehaves_fails_only_its_own_host() {
    let causes = [
        ("panic", "the deploy panicked: no such luck\n  --> unruly/src/lib.rs:"),
        ("recurse", "overflowed its stack"),
        ("memory", "needed more than 16 MiB of memory"),
        ("records", "made more than 500 records"),
        ("bytes", "made more than 4 MiB of records"),
        ("nesting", "nested a value more than 64 deep"),
        ("log", "logged more than 4 KiB"),
        ("forgetful", "server.shell was never used: end it with `.emit()`"),
    ];
    let world = unruly(
        causes
            .iter()
            .map(|(name, _)| name)
            .chain(&["fine"])
            .map(|name| (name.to_string(), json!({})))
            .collect(),
    );
    world.add_to_project(
        "plan.toml",
        "[limits]\nmemory = \"16MiB\"\nrecords = 9\nrecord_bytes = \"4 MiB\"\nlog_bytes = 4096\n",
    );
    let plan = world.plan(&["--offline", "--json", "--max-records", "500"]).exits(1).json();
    for (index, (host, cause)) in causes.into_iter().enumerate() {
        let failure = &plan["failures"][index];
        assert!(
            failure["host"] == host && failure["message"].as_str().unwrap().contains(cause),
            "{failure}"
        );
    }
    assert_eq!(plan["steps"].as_array().unwrap().len(), 1);
    assert_eq!(plan["steps"][0]["change"], json!(["fine"]));
}

#[test]
fn a_guest_that_loops_is_stopped() {
    let world = unruly(json!({ "loop.1": {}, "loop.2": {}, "fine": {} }));
    world
        .plan(&["--offline", "--max-time", "500ms"])
        .exits(1)
        .says("ran for more than 500ms\n  --> on loop.1, loop.2")
        .says("1 (fine)");
}

#[test]
fn no_guest_finds_what_an_earlier_one_left_in_memory() {
    unruly(json!({ "residue.[1:40]": {} })).plan(&["--offline", "--parallel", "1"]).ok();
}

#[test]
fn map_order_and_time_are_the_same_for_every_host_and_run() {
    let world = unruly(json!({ "hashes.a": {}, "hashes.a-much-longer-name": {} }));
    let plan = || {
        world
            .plan(&["--offline", "--json", "--now", "2030-01-01T00:00:00Z"])
            .ok()
            .says("1893456000")
            .json()
    };
    assert_eq!(plan()["steps"].as_array().unwrap().len(), 1);
    assert_eq!(plan(), plan());
}

#[test]
fn a_guest_reads_its_project_but_no_secret_and_nothing_outside() {
    let paths = ["notes", "../private", "escape", ".env", "id_key", "hosts.yml"];
    let world = unruly(json!({}));
    fs::write(world.scratch("private"), "CANARY").unwrap();
    symlink(world.scratch("private"), world.project("escape")).unwrap();
    let inventory = json!({ "all": { "hosts": { "snoop": { "paths": paths, "ssh_key": "id_key", "ssh_password": "CANARY" } } } });
    world
        .add_to_project("notes", "public")
        .add_to_project(".env", "CANARY")
        .add_to_project("id_key", "CANARY");
    world.add_to_project("hosts.yml", inventory.to_string());
    let plan =
        || world.run(&["../project/deploy.wasm", "-i", "../project/hosts.yml", "--offline"]).ok();
    plan()
        .says("notes: Ok(\"public\")")
        .says("`escape` is outside the project")
        .says("`id_key` may hold secrets")
        .never_says("CANARY");
    world.add_to_project("plan.toml", "[project]\nallow = [\".env\"]\n");
    plan().says(".env: Ok(\"CANARY\")").says("`../private` is outside");
}

#[test]
fn a_step_cannot_name_what_the_guest_cannot_read() {
    let world = World::local();
    fs::write(world.scratch("private"), "CANARY").unwrap();
    world
        .add_to_project("t.j2", "{% include '../private' %}")
        .add_to_project("tree/.git/config", "CANARY");
    for (step, cause) in [
        (json!({ "op": "files.put", "src": "../private", "dest": "f" }), "is outside the project"),
        (json!({ "op": "files.template", "src": "t.j2", "dest": "f" }), "is outside the project"),
        (json!({ "op": "files.sync", "src": "..", "dest": "f" }), "is outside the project"),
        (json!({ "op": "files.sync", "src": "tree", "dest": "f" }), "`tree/.git` may hold secrets"),
        (
            json!({ "op": "files.unarchive", "src": "/etc/passwd", "dest": "f" }),
            "is outside the project",
        ),
        (
            json!({ "op": "files.get", "src": "f", "dest": "../../f" }),
            "stays inside the downloads folder",
        ),
    ] {
        world.steps(json!([step])).plan(&["--diff"]).exits(1).says(cause).never_says("CANARY");
    }
}

#[test]
fn home_is_no_project() {
    let world = World::local();
    fs::copy(world.project("deploy.wasm"), world.scratch("home/deploy.wasm")).unwrap();
    world
        .run(&["../home/deploy.wasm", "-i", "a,", "--offline"])
        .exits(2)
        .says("cannot be `/` or hold your home folder");
}

#[test]
fn scopes_add_up() {
    let steps =
        &unruly(json!({ "scoped": {} })).plan(&["--json", "--show-unchanged"]).ok().json()["steps"];
    assert_eq!(steps[0]["options"], json!({ "env": { "A": "outer", "B": "own" } }));
    assert_eq!(
        (&steps[1]["args"]["commands"], &steps[1]["unchanged"]),
        (&json!(["echo outer\n"]), &json!(["scoped"]))
    );
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let world = World::local();
    world.use_guest("examples/users").hosts(json!({ "a": { "users": ["ann"] } }));
    let cache = world.scratch("cache");
    let plan = || {
        Run::of(world.deploy_command(&[], &["--offline"]).env("PLAN_CACHE_DIR", &cache))
            .ok()
            .says("Create ann")
    };
    plan();
    let mut entries =
        fs::read_dir(cache.join("compiled")).unwrap().map(|entry| entry.unwrap().path());
    let code = entries.find(|path| path.extension().unwrap() == "cwasm").unwrap();
    let (whole, written) = (fs::read(&code).unwrap(), code.metadata().unwrap().modified().unwrap());
    plan();
    assert_eq!(
        code.metadata().unwrap().modified().unwrap(),
        written,
        "a sound entry was compiled again"
    );
    let mut flipped = whole.clone();
    flipped[5000..9000].fill(0xcc);
    for damaged in [&flipped[..], &whole[..100]] {
        fs::write(&code, damaged).unwrap();
        plan();
        assert!(fs::read(&code).unwrap() == whole);
    }
}

//! `plan facts`, `plan inventory` and `plan operations`.

use crate::support::*;

#[test]
fn facts_are_printed_for_an_inventory() {
    let world = World::ssh(Flavour::BusyBox);
    world.write("d/f", "").hosts(json!({ "a": {}, "b": {} }));
    let facts =
        |words: &[&str]| world.run(&[&["facts", "-i", "../inventory.json"], words].concat());
    let read =
        facts(&["server.os", "files.entries", "path=d", "recursive=true", "--json"]).ok().json();
    assert_eq!(
        read["hosts"]["b"],
        json!({ "server.os": "Linux", "files.entries path=d recursive=true": ["f"] })
    );
    facts(&[]).ok().says("  server.os: \"Linux\"\n");
    facts(&["server.os", "files.contents", "path=d"])
        .exits(1)
        .says("is a directory, not a file\n  --> on a, b")
        .says("Linux");
    facts(&["files.stat"]).exits(2).says("needs the argument `path`");
}

#[test]
fn the_inventory_is_listed_with_where_each_value_came_from() {
    let world = World::local();
    world.write(
        "hosts",
        "[web]\nweb-1 port=81 ssh_password=CANARY\n[web:vars]\nport=80\n[db]\ndb-1\n",
    );
    let listed = world.run(&["inventory", "-i", "hosts", "--limit", "web", "--json"]).ok().json();
    assert_eq!(listed["hosts"], json!({ "web-1": { "groups": ["web"], "data": { "port": 81 } } }));
    world
        .run(&["inventory", "-i", "hosts", "--origins"])
        .ok()
        .says("  port: 81\n    from hosts:2")
        .says("over hosts:4")
        .never_says("CANARY");
    let piped = world
        .command()
        .args(["inventory", "-i", "-"])
        .stdin(std::fs::File::open(world.path("hosts")).unwrap())
        .output()
        .unwrap();
    assert!(String::from_utf8(piped.stdout).unwrap().contains("db-1 (db)"));
}

#[test]
fn operations_are_described_from_the_registry() {
    let world = World::local();
    let listed = world.run(&["operations"]).ok();
    plan_ops::registry::OPERATIONS.iter().fold(listed, |listed, entry| listed.says(entry.name));
    world
        .run(&["operations", "files.line"])
        .ok()
        .says("path: path, required")
        .says("present: boolean = true");
    world.run(&["operations", "files.lien"]).exits(2).says("did you mean `files.line`?");
}

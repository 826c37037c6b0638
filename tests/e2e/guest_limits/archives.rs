use std::fs;
use std::process::Command;

use super::{add_module, failures, in_module};
use crate::support::*;

/// A small archive of this many MiB of zeros.
fn zeros(world: &World, size: u64) -> Vec<u8> {
    fs::File::create(world.scratch("zeros")).unwrap().set_len(size << 20).unwrap();
    let tar = Command::new("tar").args(["-cz", "zeros"]).current_dir(world.scratch("")).output();
    tar.unwrap().stdout
}

fn unarchive(src: &str) -> Value {
    json!({ "op": "files.unarchive", "src": src, "dest": "/srv/z" })
}

#[test]
fn what_a_module_unpacks_adds_up_on_each_host() {
    let world = World::local();
    let (small, large) = (zeros(&world, 6), zeros(&world, 12));
    let files = [("files/a", &small[..]), ("files/b", &small), ("files/large", &large)];
    add_module(&world, &files, "memory = '8MiB'");
    let host = |names: [&str; 2]| json!({ "steps": in_module(names.map(|it| unarchive(&format!("files/{it}"))).into()) });
    world.hosts(json!({
        "both-1": host(["a", "b"]),
        "both-2": host(["a", "b"]),
        "large": host(["large", "large"]),
        "twice": host(["a", "a"]),
    }));
    let failures = failures(world.plan(&["--offline", "--json"]).exits(1));
    assert_eq!(Vec::from_iter(failures.keys()), ["both-1", "both-2", "large"]);
    assert!(failures.values().all(|it| it.contains("module `m` unpacked more than 8 MiB")));
}

#[test]
fn a_deploys_archive_counts_only_where_it_is_packed_unusually_well() {
    let world = World::local();
    world.add_to_project("bomb", zeros(&world, 12));
    let tar = Command::new("tar").args(["-c", "zeros"]).current_dir(world.scratch("")).output();
    world.add_to_project("release", tar.unwrap().stdout);
    let plan =
        |src| world.steps(json!([unarchive(src)])).plan(&["--offline", "--max-memory", "8MiB"]);
    plan("release").ok();
    plan("bomb").exits(1).says("`bomb`: the deploy unpacked more than 8 MiB");
}

#[test]
fn unpacking_counts_as_a_guests_time() {
    let world = World::local();
    // Gzip members follow one another, and zeros after the end of a tar are read like the rest.
    let mut gzip = Command::new("sh");
    let padding = gzip.args(["-c", "head -c 16777216 /dev/zero | gzip"]).output().unwrap().stdout;
    world.add_to_project("slow", [zeros(&world, 1), padding.repeat(900)].concat());
    world
        .steps(json!([unarchive("slow")]))
        .plan(&["--offline", "--max-time", "200ms", "--max-memory", "100GiB"])
        .exits(1)
        .says("`slow`: the deploy ran for more than 200ms");
}

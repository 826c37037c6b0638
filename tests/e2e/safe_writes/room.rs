//! A full disk is called that, and the step leaves things as they were.

use super::*;

/// Applies `step` on a small disk that holds `old` and the link `link`, once `fill` has run there.
#[track_caller]
fn fails_when(world: &World, fill: &str, step: Value, cause: &str) {
    let script = format!(
        r#"mount -t tmpfs -o size=256k,nr_inodes=64 none small; seq 2000 > small/old; ln -s old small/link
(cd small; {fill}) 2>/dev/null || :; state() {{ ls -A small; cat small/link; }}; before=$(state)
"$@" || [ "$(state)" != "$before" ] || echo 'all is as it was'"#
    );
    with_mounts(world.steps(json!([step])), APPLY, &script).says(cause).says("all is as it was");
}

fn small_disk(flavour: Flavour) -> World {
    let world = World::local_on(flavour);
    world.write("small/x", "").add_to_project("big", "x".repeat(100_000));
    add_tree(&world, 10);
    world
}

#[test]
#[ignore = "needs a mount namespace"]
fn every_way_of_writing_names_a_full_disk() {
    let url = crate::files::serve("release\n");
    for world in Flavour::ALL.map(small_disk) {
        for step in [
            put("small/new", "text"),
            json!({ "op": "files.put", "dest": "small/old", "src": "big" }),
            json!({ "op": "files.line", "path": "small/old", "line": "x", "backup": true }),
            with(put("small/old", "text"), json!({ "mode": "600", "validate": "true %s" })),
            json!({ "op": "files.sync", "src": "tree", "dest": "small" }),
            json!({ "op": "files.download", "src": format!("{url}/f"), "dest": "small/new" }),
        ] {
            fails_when(&world, "cat /dev/zero > filler", step, ": the disk is full\n");
        }
    }
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_disk_without_inodes_is_named_too() {
    for world in Flavour::ALL.map(small_disk) {
        for step in [
            put("small/old", "text"),
            json!({ "op": "files.file", "path": "small/new" }),
            json!({ "op": "files.directory", "path": "small/new" }),
            json!({ "op": "files.link", "path": "small/new", "target": "x" }),
            json!({ "op": "files.link", "path": "small/link", "target": "x" }),
            json!({ "op": "files.sync", "src": "tree", "dest": "small" }),
        ] {
            fails_when(&world, "touch $(seq 99)", step, "the disk is full: it has no inodes left");
        }
    }
}

#[test]
fn a_quota_is_named_and_another_failure_is_not_taken_for_one() {
    let world = small_disk(Flavour::Dash);
    world.steps(json!([{ "op": "files.put", "dest": "small/x", "src": "big" }]));
    world.wrap_tool("sync", "exit 1").apply(&[]).exits(1).never_says("disk");
    world.wrap_tool("dd", "echo 'dd: error writing: Disk quota exceeded' >&2; exit 1");
    world.apply(&[]).exits(1).says("small/x: the disk quota is used up");
    assert_eq!(names(&world, "small"), ["x"]);
}

use std::os::unix::fs::MetadataExt;

use super::*;

const TREE: &str =
    "mkdir -p t/spool t/shared; echo 1 > 't/su id'; echo 2 > t/sgid; echo 3 > t/plain
    chmod 1777 t/spool; chmod 2775 t/shared; chmod 4755 t/su*; chmod 2755 t/sgid; ln t/su* t/twin
    tar -czf a.tgz t; cd t; zip -qr ../a.zip .";

/// Each way to bring the tree, with the folder that it then is.
fn ways(world: &World) -> Vec<(Value, &'static str)> {
    shell(&world.project(""), TREE);
    let strip = || json!({ "strip_components": 1 });
    vec![
        (sync("t", "synced"), "synced"),
        (with(unarchive("a.tgz", "tar"), strip()), "tar"),
        (unarchive("a.zip", "zip"), "zip"),
        (with(unarchive(world.project("a.tgz"), "host-tar"), strip()), "host-tar"),
        (unarchive(world.project("a.zip"), "host-zip"), "host-zip"),
    ]
}

fn setid(bit: &str, owner: impl ToString, path: String) -> Note {
    Note::Setid { bit: bit.into(), owner: owner.to_string(), path }
}

fn modes(world: &World, folder: &str) -> String {
    let mode = |name| format!("{:o}", world.mode(format!("{folder}/{name}")));
    ["spool", "shared", "su id", "twin", "sgid"].map(mode).join(" ")
}

#[test]
#[ignore = "needs root"]
fn bits_arrive_but_make_nothing_root_s_unasked() {
    for flavour in Flavour::ALL {
        let world = World::local_on(flavour);
        for (step, folder) in ways(&world) {
            let path = world.shown(format!("{folder}/su id"));
            let left_off = Note::SetidLeftOff { bit: "setuid".into(), path };
            world.steps(json!([step])).plan(&[]).ok().explains(left_off).says("set `group`");
            world.converge();
            assert_eq!(modes(&world, folder), "1777 2775 755 755 755", "{flavour:?} {folder}");

            // What the host has right stays, also when another file is sent again.
            world.chmod(format!("{folder}/su id"), 0o4755).chmod(format!("{folder}/twin"), 0o4755);
            assert_eq!(world.verdicts(), "unchanged");
            world.write(format!("{folder}/plain"), "spoilt").converge();
            assert_eq!(modes(&world, folder), "1777 2775 4755 4755 755", "{flavour:?} {folder}");

            // Other content does not inherit the bit, and a folder gets its own back.
            world
                .write(format!("{folder}/su id"), "spoilt")
                .write(format!("{folder}/twin"), "spoilt");
            world.converge();
            world.chmod(format!("{folder}/spool"), 0o777).converge();
            assert_eq!(modes(&world, folder), "1777 2775 755 755 755", "{flavour:?} {folder}");
        }
    }
}

#[test]
#[ignore = "needs root"]
fn a_step_that_names_the_owner_gets_the_bits_and_its_row_names_the_files() {
    for (flavour, id) in [(Flavour::Dash, 0), (Flavour::Dash, 4321), (Flavour::BusyBox, 4321)] {
        let world = World::local_on(flavour);
        for (step, folder) in ways(&world) {
            let file = world.path(folder).join("su id");
            world.steps(json!([with(step, json!({ "user": id, "group": id }))]));
            world.plan(&[]).ok().explains(setid("setuid", id, world.shown(&file)));
            world.converge();
            assert_eq!(modes(&world, folder), "1777 2775 4755 4755 2755", "{flavour:?} {folder}");
            assert_eq!(file.metadata().unwrap().uid(), id);
        }
    }
}

#[test]
#[ignore = "needs root"]
fn a_recursive_mode_makes_no_file_setgid_root() {
    let world = World::local();
    let step = json!({ "op": "files.directory", "path": "d", "mode": "2775", "recursive": true });
    world.write("d/inner/file", "").steps(json!([step])).converge();
    assert_eq!([world.mode("d/inner"), world.mode("d/inner/file")], [0o2775, 0o775]);
    world.steps(json!([with(step, json!({ "group": 4321 }))]));
    world.plan(&[]).explains(setid("setgid", 4321, world.shown("d/inner/file")));
}

#[test]
#[ignore = "needs root"]
fn a_long_row_still_names_a_setuid_file() {
    let world = World::local();
    shell(&world.project(""), "mkdir t; cd t; touch $(seq 40) z; chmod 4755 z");
    let put = json!({ "op": "files.put", "dest": "tool", "content": "", "mode": "4755" });
    world.steps(json!([with(sync("t", "out"), json!({ "user": "root" })), put]));
    let named = |name| setid("setuid", "root", world.shown(name));
    world.plan(&[]).ok().explains(named("out/z")).explains(named("tool"));
}

#[test]
#[ignore = "needs root"]
fn a_write_that_names_only_the_user_or_the_group_leaves_the_other() {
    for world in World::on_each_flavour() {
        let setup = "mkdir d; touch d/old; ln d/old d/twin; chown 4322:4322 d d/old; chmod g+s d";
        shell(&world.path(""), setup);
        world.steps(json!([
            { "op": "files.put", "dest": "d/new", "content": "x", "user": 4321 },
            { "op": "files.put", "dest": "d/old", "content": "x", "group": 4321, "_update_hard_links": true },
        ]));
        world.converge();
        let owner = |name| world.path(name).metadata().map(|it| (it.uid(), it.gid())).unwrap();
        assert_eq!([owner("d/new"), owner("d/old")], [(4321, 4322), (4322, 4321)]);
    }
}

//! `sync`, `unarchive` and recursive directories.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use crate::support::*;

fn add_tree(world: &World) {
    world
        .add_to_project("tree/bin/run", "#!/bin/sh\n")
        .add_to_project("tree/a b/big", "x".repeat(30_000))
        .add_to_project("tree/empty", "");
    fs::set_permissions(world.project("tree/bin/run"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(world.project("tree/hollow")).unwrap();
    for (link, target) in
        [("to-file", "bin/run"), ("to-folder", "a b"), ("outside", "/etc/nothing")]
    {
        symlink(target, world.project("tree").join(link)).unwrap();
    }
}

pub fn shell(folder: &Path, script: &str) {
    assert!(
        Command::new("sh").args(["-ec", script]).current_dir(folder).status().unwrap().success(),
        "{script}"
    );
}

#[test]
fn links_and_empty_folders_arrive_as_they_are() {
    for world in World::on_each_flavour() {
        add_tree(&world);
        world.steps(json!([{ "op": "files.sync", "src": "tree", "dest": "srv/app" }])).converge();
        assert_eq!(snapshot(&world.path("srv/app")), snapshot(&world.project("tree")));
    }
}

#[test]
fn what_is_excluded_is_neither_sent_nor_deleted() {
    for world in World::on_each_flavour() {
        for name in ["sent", "sub/skip.log", ".git/config", "sub/cache"] {
            world.add_to_project(format!("tree/{name}"), "");
        }
        for name in ["cache/a", "stray/b", "mixed/deep/c.log", "mixed/d", "top", "sub/top"] {
            world.write(format!("app/{name}"), "");
        }
        let exclude = ["*.log", ".git", "cache/", "/top"];
        world.steps(json!([{ "op": "files.sync", "src": "tree", "dest": "app", "delete": true, "exclude": exclude }])).converge();
        let files =
            snapshot(&world.path("app")).into_iter().filter(|(_, entry)| entry.starts_with("file"));
        let files: Vec<String> = files.map(|(path, _)| path.display().to_string()).collect();
        assert_eq!(files, ["cache/a", "mixed/deep/c.log", "sent", "sub/cache", "top"]);
    }
}

#[test]
fn a_sync_never_writes_through_a_link_on_the_host() {
    let world = World::local();
    world.add_to_project("tree/d/f", "new").write("elsewhere/f", "theirs").write("app/keep", "");
    symlink("../elsewhere", world.path("app/d")).unwrap();
    world.steps(json!([{ "op": "files.sync", "src": "tree", "dest": "app" }])).converge();
    assert_eq!([world.read("elsewhere/f"), world.read("app/d/f")], ["theirs", "new"]);
}

#[test]
fn removing_a_directory_says_what_goes_with_it() {
    let world = World::local();
    world.write("d/a", "").write("d/b/c", "").write("d/e", "");
    let first = ["a", "b", "b/c"].map(String::from).into();
    world
        .steps(json!([{ "op": "files.directory", "path": "d", "present": false }]))
        .plan(&[])
        .explains(Change::from(Verb::Remove).because(Why::Contents {
            first,
            count: 4,
            is_complete: true,
        }));
    world
        .steps(json!([{ "op": "files.directory", "path": "d", "mode": "750", "recursive": true }]))
        .converge();
    assert!(snapshot(&world.path("")).values().all(|entry| entry.contains(" 750 ")));
}

#[test]
fn an_archive_of_the_project_is_planned_file_by_file() {
    let world = World::local_on(Flavour::BusyBox);
    add_tree(&world);
    let pack = "ln tree/bin/run tree/twin; tar cf a.tar tree; gzip -k a.tar; bzip2 -k a.tar; xz -k a.tar; zstd -q a.tar; zip -qry a.zip tree";
    shell(&world.project(""), pack);
    let archives = ["a.tar", "a.tar.gz", "a.tar.bz2", "a.tar.xz", "a.tar.zst", "a.zip"];
    world.steps(archives.map(|name| json!({ "op": "files.unarchive", "src": name, "dest": name, "strip_components": 1 })).into()).converge();
    for name in archives {
        assert_eq!(snapshot(&world.path(name)), snapshot(&world.project("tree")), "{name}");
    }
    world
        .write("a.zip/empty", "spoilt")
        .plan(&[])
        .explains(Verb::Update.the("content").within(Some(world.shown("a.zip/empty"))))
        .says("1 to change");
}

#[test]
fn an_archive_that_reaches_out_or_is_damaged_is_refused() {
    let world = World::local();
    let script = "mkdir -p in/real; echo x > in/real/f; ln -s /etc in/l
        tar cPf up.tar -C in --transform s,^,../, real/f; tar cf link.tar -C in --transform s,real,l, l real/f
        seq 99999 > in/n; tar czf whole.tgz in; head -c 9000 whole.tgz > cut.tgz; echo hello > text";
    shell(&world.project(""), script);
    for (name, cause) in [
        ("up.tar", "outside the destination"),
        ("link.tar", "below something that is not a folder"),
        ("cut.tgz", "cannot unpack"),
        ("text", "neither"),
    ] {
        world
            .steps(json!([{ "op": "files.unarchive", "src": name, "dest": "d" }]))
            .plan(&[])
            .exits(1)
            .says(cause);
    }
}

#[test]
fn an_archive_on_the_host_is_unpacked_when_its_files_differ() {
    for world in World::on_each_flavour() {
        add_tree(&world);
        let tar = "rm tree/outside; ln tree/bin/run tree/twin; tar czf a.tgz tree".to_owned();
        let zip = "zip -qry a.zip tree".to_owned();
        for (name, pack, strip, inside) in
            [("a.tgz", tar, 1, "a.tgz.d"), ("a.zip", zip, 0, "a.zip.d/tree")]
        {
            shell(&world.project(""), &pack);
            let unpack = json!({ "op": "files.unarchive", "src": name, "remote_src": true, "dest": format!("{name}.d"), "strip_components": strip });
            world.steps(json!([{ "op": "files.put", "src": name, "dest": name }, unpack]));
            assert_eq!(world.verdicts(), "change change");
            world.converge();
            assert_eq!(
                world.write(format!("{inside}/a b/big"), "spoilt").converge(),
                "unchanged changed"
            );
            std::fs::remove_file(world.path(inside).join("empty")).unwrap();
            assert_eq!(world.converge(), "unchanged changed");
            assert_eq!(snapshot(&world.path(inside)), snapshot(&world.project("tree")));
        }
    }
}

#[test]
fn folders_that_an_archive_only_implies_are_left_as_they_are() {
    let world = World::local();
    world
        .add_to_project("lib/deep/a", "a")
        .add_to_project("tmp/f", "f")
        .write("root/real/keep", "")
        .write("root/tmp/keep", "")
        .chmod("root/tmp", 0o1777);
    symlink("real", world.path("root/lib")).unwrap();
    shell(&world.project(""), "tar cf a.tar lib/deep/a tmp/f");
    world.steps(json!([{ "op": "files.unarchive", "src": "a.tar", "dest": "root" }])).converge();
    assert_eq!((world.read("root/real/deep/a"), world.mode("root/tmp")), ("a".into(), 0o1777));
}

#[test]
fn a_folder_in_the_way_is_not_removed_with_something_excluded_in_it() {
    let world = World::local();
    world.add_to_project("tree/cache", "").write("app/cache/x.keep", "");
    let sync = json!({ "op": "files.sync", "src": "tree", "dest": "app", "delete": true, "exclude": "*.keep" });
    world.steps(json!([sync])).plan(&[]).exits(1).says("cache/x.keep");
}

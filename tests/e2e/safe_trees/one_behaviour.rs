//! What `files.unarchive` does, wherever the archive is and whichever tools the host has.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use super::*;

const SITE: &str =
    "mkdir -p in/uploads in/lib; cd in; echo a > page; echo b > uploads/new; echo c > lib/one
    ln -s page index; chmod 700 . uploads; tar -czf ../a.tgz .; zip -qry ../a.zip .";

/// Calls `check` with a new `dest` for a tar and a zip, in the project and on the host.
fn each_way(check: impl Fn(&World, Value)) {
    for flavour in Flavour::ALL {
        let world = World::local_on(flavour);
        shell(&world.project(""), SITE);
        let on_host = ["a.tgz", "a.zip"].map(|name| world.project(name));
        for src in ["a.tgz".into(), "a.zip".into()].into_iter().chain(on_host) {
            shell(&world.path(""), "rm -rf ./*; mkdir dest");
            println!("{flavour:?} {}", src.display());
            check(&world, unarchive(src, "dest"));
        }
    }
}

#[test]
fn dest_what_else_it_holds_and_a_link_to_a_folder_stay() {
    each_way(|world, step| {
        world.write("dest/other", "").chmod("dest", 0o1777).write("disk/old", "");
        symlink("../disk", world.path("dest/uploads")).unwrap();
        world.steps(json!([step])).converge();
        assert!(world.path("dest/uploads").is_symlink() && world.has("dest/other"));
        assert_eq!([world.mode("dest"), world.mode("disk")], [0o1777, 0o755]);
        assert!(world.has("disk/old") && world.read("disk/new") == "b\n");
    });
}

#[test]
fn every_difference_is_named_and_nothing_else_is_written() {
    each_way(|world, step| {
        world.steps(json!([step])).converge();
        let inode = || world.path("dest/uploads/new").metadata().unwrap().ino();
        let before = inode();
        shell(&world.path("dest"), "ln -sfn lib index; chmod 600 lib/one; echo z > page");
        let plan = world.plan(&["--diff"]).ok();
        plan.explains(Change::set("target", "lib", "page").within(Some(world.shown("dest/index"))))
            .explains(Change::set("mode", 600, 644).within(Some(world.shown("dest/lib/one"))))
            .says("-z")
            .says("+a");
        world.converge();
        assert_eq!(snapshot(&world.path("dest")), snapshot(&world.project("in")));
        assert_eq!(inode(), before);
    });
}

#[test]
#[ignore = "needs root"]
fn only_members_get_the_owner() {
    each_way(|world, step| {
        let owner = |name: &str| world.path(name).symlink_metadata().unwrap().uid();
        world.write("dest/other", "").write("dest/lib/theirs", "");
        let step = with(step, json!({ "user": 4321 }));
        world.steps(json!([step, with(step.clone(), json!({ "dest": "new" }))])).converge();
        assert_eq!(["dest", "dest/other", "dest/lib/theirs"].map(owner), [0; 3]);
        assert_eq!(["dest/lib", "dest/lib/one", "dest/index", "new"].map(owner), [4321; 4]);
    });
}

#[test]
fn a_later_edit_of_a_member_is_exact_and_settles() {
    each_way(|world, step| {
        world.steps(json!([step, { "op": "files.line", "path": "dest/page", "line": "more" }]));
        assert_eq!(world.verdicts(), "change change");
        world.converge();
        assert_eq!(world.read("dest/page"), "a\nmore\n");
    });
}

#[test]
fn two_members_that_a_link_brings_together_are_refused() {
    let world = World::local();
    shell(&world.project(""), "mkdir a b; echo 1 > a/f; echo 2 > b/f; tar -cf a.tar a b");
    fs::create_dir_all(world.path("dest/b")).unwrap();
    symlink("b", world.path("dest/a")).unwrap();
    let plan = world.steps(json!([unarchive("a.tar", "dest")])).plan(&[]);
    plan.exits(1).says("the members `a/f` and `b/f` differ");
}

#[test]
fn a_hard_link_to_a_member_that_is_stripped_away_arrives() {
    let world = World::local();
    shell(&world.project(""), "mkdir d; echo 1 > top; ln top d/twin; tar -cf a.tar top d");
    let strip = |src: &Path, dest| with(unarchive(src, dest), json!({ "strip_components": 1 }));
    world
        .steps(json!([strip("a.tar".as_ref(), "a"), strip(&world.project("a.tar"), "b")]))
        .converge();
    assert_eq!([world.read("a/twin"), world.read("b/twin")], ["1\n", "1\n"]);
}

#[test]
fn a_zip_from_windows_or_without_modes_is_usable() {
    let make = r#"python3 -c 'import zipfile
with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for name, system, attributes in [("bin\\", 0, 16), ("bin\\run", 0, 32), ("bare", 3, 32), ("odd\\", 3, 0o100600 << 16)]:
        member = zipfile.ZipInfo(name)
        member.create_system, member.external_attr = system, attributes
        archive.writestr(member, "" if attributes == 16 else name)'"#;
    for world in World::on_each_flavour() {
        shell(&world.project(""), make);
        world
            .steps(json!([unarchive("a.zip", "a"), unarchive(world.project("a.zip"), "b")]))
            .converge();
        assert_eq!(snapshot(&world.path("a")), snapshot(&world.path("b")));
        assert_eq!([world.read("a/bin/run"), world.read("a/odd\\")], ["bin\\run", "odd\\"]);
        assert_eq!(world.mode("a/bare"), 0o644);
    }
}

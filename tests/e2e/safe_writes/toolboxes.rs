//! Hosts that lack GNU's tools, or most tools. `PLAN_TEST_PATH` tries all tests with real ones.

use super::*;

/// The coreutils that file steps use.
const LEAST: &str = "cat chmod chown date dd df head id ln mkdir mv readlink rm rmdir sh sleep stat sync touch tr uname";

/// Runs `plan` with nothing on its PATH but `tools` and those that the test has wrapped.
#[track_caller]
fn run_with(world: &World, tools: &str, words: &[&str]) -> Run {
    let folder = world.scratch("bin");
    std::fs::create_dir_all(&folder).unwrap();
    for tool in tools.split(' ').filter(|tool| !folder.join(tool).exists()) {
        std::os::unix::fs::symlink(format!("/bin/{tool}"), folder.join(tool)).unwrap();
    }
    Run::of(world.deploy_command(words, &[]).env("PATH", folder))
}

/// Makes, changes and removes one of everything.
#[track_caller]
fn file_steps_work(world: &World, tools: &str) {
    add_tree(world, 10);
    world.add_to_project("big", "x".repeat(100_000)).write("v1/keep", "").write("gone/a/.b", "");
    let converge = |steps| {
        run_with(world.steps(steps), tools, APPLY).ok();
        run_with(world, tools, &["--check"]).ok().says("No changes.");
    };
    let link = |target| json!({ "op": "files.link", "path": "current", "target": target });
    let sync = json!({ "op": "files.sync", "src": "tree", "dest": "app", "delete": true });
    let big = json!({ "op": "files.put", "dest": "big", "src": "big" });
    converge(json!([put("etc/conf", "a\n"), link("v1"), sync, big]));
    world.write("app/f3", "edited").write("app/stray/deep", "");
    converge(json!([
        { "op": "files.directory", "path": "etc", "mode": "750", "recursive": true },
        { "op": "files.line", "path": "etc/conf", "line": "b", "backup": true },
        { "op": "files.directory", "path": "gone", "present": false },
        link("v2"),
        sync,
    ]));
    assert_eq!(names(world, ""), ["app", "big", "current", "etc", "v1"]);
    assert_eq!((&*world.read("etc/conf"), world.mode("etc/conf")), ("a\nb\n", 0o750));
    assert_eq!((&*world.read("app/f3"), names(world, "app").len()), ("new", 10));
    assert_eq!(std::fs::read_link(world.path("current")).unwrap().to_str(), Some("v2"));
    assert_eq!(names(world, "v1"), ["keep"]);
    world.steps(json!([{ "fact": "files.entries", "path": "v1", "recursive": true }]));
    run_with(world, tools, &[]).ok().says(r#"[Text("keep")]"#);
}

#[test]
fn file_steps_need_nothing_but_coreutils() {
    file_steps_work(&World::local(), &format!("{LEAST} sha256sum"));
}

#[test]
fn without_find_an_edit_below_a_folder_still_stops_its_removal() {
    let (world, tools) = (World::local(), format!("{LEAST} sha256sum"));
    let deep = world.write("gone/a/.b", "").write("f", "").path("gone/a/.b");
    world.wrap_tool("touch", &format!("echo edit >> {deep:?}"));
    world.steps(json!([
        { "op": "files.file", "path": "f", "touch": true },
        { "op": "files.directory", "path": "gone", "present": false },
    ]));
    run_with(&world, &tools, APPLY).exits(1).says("gone changed while");
}

/// GNU's tools behind the options of the BSDs', as far as their manuals have them all in common.
fn like_bsd() -> World {
    let world = World::local();
    let only = |letters: &str| {
        format!(
            r#"for a; do case $a in --) break;; --* | -*[!{letters}]*) echo "illegal option $a" >&2; exit 64;; esac; done
exec /bin/${{0##*/}} "$@""#
        )
    };
    for (tool, letters) in [("mv", "f"), ("ln", "sn"), ("rm", "rf"), ("touch", "cr"), ("sync", "?")]
    {
        world.wrap_tool(tool, &only(letters));
    }
    // This is how a script finds out that `head` cannot count bytes.
    world.wrap_tool("head", r#"[ "$*" != '-c 1' ] && exec /bin/head "$@""#);
    world.wrap_tool("uname", r#"[ "$1" = -s ] && echo OpenBSD || exec /bin/uname "$@""#);
    world.wrap_tool(
        "mount",
        &format!(
            "echo '/dev/sd0a on / type ffs (local)'; echo '/dev/disk3 on {} (apfs, local)'",
            world.path("a disk").display()
        ),
    );
    world.wrap_tool(
        "stat",
        r#"follow=; [ "$1" != -L ] || { follow=-L; shift; }
case $1 in -f?*) ;; *) echo "stat: illegal option $1" >&2; exit 1;; esac
format=$(printf %s "${1#-f}" | sed 's/%n$//; s/%Xp/%f/; s/%z/%s/g; s/%l/%h/; s/%m/%Y/; s/%Fm/%.9Y/g; s/%Fc/%.9Z/; s/%Su/%U/; s/%Sg/%G/; s/%N/%n/')
shift; exec /bin/stat $follow -c "$format" "$@""#,
    );
    world
}

const BSD: &str = "find openssl sed xargs";

#[test]
fn file_steps_keep_to_the_options_of_the_bsds() {
    let (world, tools) = (like_bsd(), format!("{LEAST} {BSD}"));
    file_steps_work(&world, &tools);
    world.write("a disk/f", "");
    world.steps(json!([{ "op": "files.directory", "path": "a disk", "present": false }]));
    run_with(&world, &tools, &[]).exits(1).says("it is a mount point");
}

#[test]
#[ignore = "needs root, as full test hosts do"]
fn on_a_bsd_the_plan_expects_the_group_of_the_folder() {
    let world = like_bsd();
    std::os::unix::fs::chown(world.write("d/x", "").path("d"), None, Some(7)).unwrap();
    world.steps(json!([put("d/new", ""), { "op": "files.file", "path": "d/new", "group": "8" }]));
    run_with(&world, &format!("{LEAST} {BSD}"), &[]).ok().explains(Change::set("group", "lp", 8));
}

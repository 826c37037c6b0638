//! SELinux labels. No test host runs a policy, so stand-ins for its tools keep a label for each inode.

use super::*;

/// The policy's label for a path is its last name.
fn with_policy() -> World {
    let world = World::local();
    let store = world.scratch("labels");
    std::fs::create_dir(&store).unwrap();
    let of = format!(r#"of() {{ echo {store:?}/$(/usr/bin/stat $follow -c %i "$1"); }}"#);
    world.wrap_tool("selinuxenabled", "true");
    world.wrap_tool(
        "restorecon",
        &format!(r#"{of}; shift; for p; do echo "u:r:${{p##*/}}" > "$(of "$p")"; done"#),
    );
    world.wrap_tool(
        "chcon",
        &format!(
            r#"{of}; if [ "$1" = -h ]; then shift; else follow=-L; fi; echo "$1" > "$(of "$2")""#
        ),
    );
    world.wrap_tool(
        "stat",
        &format!(
            r#"{of}; case $1$2 in -c%C*) shift;; -L-c%C) follow=-L; shift 2;; *) exec $real "$@";; esac
for p; do cat "$(of "$p")" 2>/dev/null || echo u:r:inherited; done"#
        ),
    );
    world
}

fn label(world: &World, path: &str) -> std::path::PathBuf {
    use std::os::unix::fs::MetadataExt;
    world.scratch("labels").join(world.path(path).symlink_metadata().unwrap().ino().to_string())
}

fn everything(content: &str) -> Value {
    json!([
        with(put("www/site/index", content), json!({ "backup": true })),
        with(put("key", content), json!({ "mode": if content == "old" { "644" } else { "600" } })),
        { "op": "files.link", "path": "current", "target": content },
        { "op": "files.sync", "src": content, "dest": "app" },
    ])
}

#[test]
fn what_is_new_gets_the_label_of_its_path_and_what_is_replaced_keeps_its_own() {
    let world = with_policy();
    for (tree, n) in ["old", "new"].iter().flat_map(|tree| (0..10).map(move |n| (tree, n))) {
        world.add_to_project(format!("{tree}/sub/f{n}"), tree);
    }
    world.steps(everything("old")).converge();
    let paths = ["www", "www/site", "www/site/index", "key", "current", "app/sub", "app/sub/f7"];
    let read = |path: &str| std::fs::read_to_string(label(&world, path)).unwrap();
    for path in paths {
        assert_eq!(read(path), format!("u:r:{}\n", path.rsplit('/').next().unwrap()));
        std::fs::write(label(&world, path), format!("own:r:{path}\n")).unwrap();
    }
    assert_eq!(world.steps(everything("new")).converge(), "changed changed changed changed");
    paths.iter().for_each(|path| assert_eq!(read(path), format!("own:r:{path}\n")));
    let backup = format!("www/site/{}", names(&world, "www/site")[1]);
    assert_eq!(read(&backup), "own:r:www/site/index\n");
}

#[test]
fn what_root_cannot_label_is_not_left_to_look_finished() {
    let world = with_policy();
    add_tree(&world, 10);
    world.wrap_tool("id", r#"[ "$1" = -u ] && echo 0 || exec $real "$@""#);
    world.wrap_tool("restorecon", "echo 'Could not set context' >&2; exit 255");
    for step in [
        put("f", "text"),
        json!({ "op": "files.directory", "path": "d" }),
        json!({ "op": "files.link", "path": "l", "target": "x" }),
        json!({ "op": "files.sync", "src": "tree", "dest": "." }),
    ] {
        world.steps(json!([step])).apply(&[]).exits(1).says("Could not set context");
        assert_eq!(names(&world, ""), [""; 0]);
    }
    world.wrap_tool("selinuxenabled", "false").converge();
}

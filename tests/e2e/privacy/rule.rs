//! One rule decides what is private, for every format and flag.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

const FORMATS: [&[&str]; 4] = [
    &["--diff", "-v", "--show-unchanged"],
    &["--diff", "--json"],
    &["--format", "markdown", "--show-unchanged"],
    &["--format", "html"],
];

/// Every text with `PW` is bound for a private file, and `OPEN` for a public one.
fn private_world() -> World {
    let world = open_world();
    for name in ["put", "line", "block", "replace", "template", "skipped", "guarded"] {
        world.write(name, "PW-OLD\n").chmod(name, 0o600);
    }
    world.write("same", "PW-SAME").chmod("same", 0o640);
    world.write("closed/f", "").chmod("closed/f", 0o644).chmod("closed", 0o700);
    symlink("closed/f", world.path("alias")).unwrap();
    world.add_to_project("t", "{{ p }}\n").steps(json!([
        put("put", "PW-PUT"),
        with(line("line", "PW-LINE"), "pattern", "PW-OLD"),
        { "op": "files.block", "path": "block", "content": "PW-BLOCK" },
        { "op": "files.replace", "path": "replace", "find": "PW-OLD", "replace": "PW-NEW" },
        { "op": "files.template", "src": "t", "dest": "template", "vars": { "p": "PW-VARS" } },
        put("same", "PW-SAME"),
        put("alias", "PW-LINKED"),
        with(put("new", "PW-MODE"), "mode", "600"),
        put("later", "PW-LATER"),
        chmod("later", "600"),
        put("folder/f", "PW-FOLDER"),
        { "op": "files.directory", "path": "folder", "mode": "750" },
        put("mixed", with_token("PW-BESIDE ")),
        with(put("skipped", "PW-SKIPPED"), "_when", json!({ "failed": 0 })),
        with(put("public", "OPEN-TEXT"), "mode", "644"),
        { "op": "server.shell", "commands": "true", "_ignore_errors": true },
        with(put("guarded", "PW-CONDITIONAL"), "_when", json!({ "succeeded": 15 })),
    ]));
    world
}

#[test]
fn no_format_prints_what_is_written_to_a_private_file() {
    let world = private_world();
    world.plan(&["--out", SAVED]).ok();
    for flags in FORMATS {
        world.plan(flags).ok().never_says("PW-").says("OPEN-TEXT");
        world.run(&[&["show", SAVED], flags].concat()).ok().never_says("PW-").says("OPEN-TEXT");
    }
    let all = world.plan(&["--json", "--diff-private"]).ok();
    all.says("PW-PUT").says("PW-SAME").says("PW-SKIPPED").never_says("NEW-VALUE");
    world.apply(&["--json", "--diff"]).ok().never_says("PW-").says("OPEN-TEXT");
    world.plan(&["--json"]).ok().never_says("PW-").says("OPEN-TEXT");
}

#[test]
fn a_recording_leaves_out_a_file_that_a_later_step_closes() {
    let world = open_world();
    world.write("f", "PW-OLD\n").chmod("f", 0o644).write("g", "OPEN\n").chmod("g", 0o644);
    world.steps(json!([line("f", "PW-LINE"), chmod("f", "600"), line("g", "more")]));
    world.plan(&["--record", "../recorded"]).ok();
    let recording = fs::read_to_string(world.scratch("recorded/@local.json")).unwrap();
    assert!(!recording.contains("PW-") && recording.contains("OPEN"));
    world.plan(&["--replay", "../recorded", "--diff", "-v"]).ok().never_says("PW-").says("+more");
}

#[test]
fn offline_a_file_is_private_if_the_deploy_makes_it_so() {
    let world = open_world();
    world.steps(json!([
        put("/etc/a", "PW-LATER"),
        chmod("/etc//a", "600"),
        { "op": "files.directory", "path": "/srv/keys/", "mode": "700" },
        line("/srv/keys/b", "PW-FOLDER"),
        line("/etc/c", with_token("")),
        line("/etc/c", "PW-BESIDE"),
        put("/srv/keys-of-others", "OPEN-TEXT"),
    ]));
    world.plan(&["--offline", "--json"]).ok().never_says("PW-").says("OPEN-TEXT");
}

#[test]
fn public_text_is_shown_where_steps_cancel_out() {
    let world = open_world();
    world.write("f", "OPEN-A\nOPEN-B\n").chmod("f", 0o644);
    world.steps(json!([put("f", "OPEN-A\n"), line("f", "OPEN-B")]));
    let run = world.plan(&["--json"]).ok().never_says("withheld");
    assert_eq!(run.verdicts(), "unchanged unchanged");
}

#[test]
fn a_password_in_a_url_is_private_too() {
    let world = open_world();
    let download = "https://ann:PW-URL@127.0.0.1:1/a";
    world.steps(json!([
        { "op": "server.shell", "commands": format!("false {download} `true` | false; echo https://PW-0@localhost:1; false") },
        { "op": "files.download", "src": download, "dest": "f" },
        { "op": "server.shell", "commands": "true ssh://ann@localhost:1/a:b@c" },
        { "op": "server.shell", "commands": "true https://PW-1@localhost:1 git+https://PW-2:@localhost:1" },
    ]));
    for flags in FORMATS {
        world.plan(flags).ok().never_says("PW").says("ann:***@").says("ann@localhost:1/a:b@c");
    }
    world.plan(&["--json", "--diff-private"]).ok().says(download);
    world.apply(&["-v"]).exits(1).never_says("PW-").says("command: false https://ann:***@");
}

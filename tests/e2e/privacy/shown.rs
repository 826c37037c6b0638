//! A step can mark its diff as fit for review.

use std::fs;

use bstr::ByteSlice;

use super::*;

#[test]
fn a_marked_step_shows_a_private_file_and_no_other_step_does() {
    let world = open_world();
    world.write("sudoers", "root ALL\n").chmod("sudoers", 0o440);
    let marked = with(line("sudoers", "ann ALL"), "_show_diff", true);
    world.steps(json!([marked, with(put("key", "PW-KEY"), "mode", "600")]));
    let markdown = ["--format", "markdown"];
    world.plan(&["--json", "--out", SAVED]).ok().says("ann ALL").never_says("PW-");
    world.plan(&markdown).ok().says(" root ALL\n+ann ALL\n").never_says("PW-");
    world.run(&["show", SAVED, "--diff"]).ok().says("+ann ALL").never_says("PW-");
}

#[test]
fn a_file_with_a_secret_shows_the_lines_that_its_step_gives() {
    let world = open_world();
    let old = "[db]\nport = 80\npw = OLD-1\nrenamed: OLD-2\nOLD-3\nlast OLD-4";
    world.write("f", old).chmod("f", 0o600);
    world.add_to_project("t", "[db]\nport = 81\npw = {{ pw }}\nurl = a:{{ pw | b64encode }}@b\n");
    let vars = json!({ "pw": { "@secret": "token" } });
    let template = json!({ "op": "files.template", "src": "t", "dest": "f", "vars": vars });
    world.steps(json!([with(template, "_show_diff", true)]));
    world.plan(&["--diff", "--out", SAVED]).ok().never_says("OLD").never_says("VALUE").says(
        " [db]\n-port = [hidden]\n-pw = [hidden]\n-[hidden]\n-[hidden]\n-[hidden]\n\
         \\ No newline at end of file\n+port = 81\n+pw = [secret]\n+url = a:[secret]@b\n",
    );
    let saved = fs::read(world.path(SAVED)).unwrap();
    assert!(!saved.contains_str("OLD") && !saved.contains_str("VALUE"));

    let edits = [
        line("f", "workers = 4"),
        json!({ "op": "files.replace", "path": "f", "find": "renamed", "replace": "name" }),
        json!({ "op": "files.block", "path": "f", "content": with_token("key = ") }),
    ];
    world.steps(edits.map(|edit| with(edit, "_show_diff", true)).into());
    let run = world.plan(&["--diff-private"]).ok().never_says("OLD").never_says("VALUE");
    run.says("+workers = 4\n").says("+# BEGIN PLAN BLOCK\n+key = [secret]\n");
}

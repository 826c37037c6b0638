//! Markdown shows each command that will run.

use super::*;

const MARKDOWN: [&str; 2] = ["--format", "markdown"];

fn shell(name: &str, command: &str) -> Value {
    json!({ "op": "server.shell", "commands": command, "_name": name })
}

#[test]
fn every_kind_of_command_is_shown_with_its_user() {
    let world = open_world();
    world.add_to_project("s.sh", "echo one\necho two\n").add_to_project("t.sh", "login {{ pw }}\n");
    world
        .add_to_project("private.sh", "echo PW-SCRIPT\n")
        .chmod(world.project("private.sh"), 0o600);
    world.chmod(world.project("s.sh"), 0o644).steps(json!([
        {
            "op": "server.shell", "commands": ["rm -rf $D/*", "sh"], "unless": "test -e done",
            "_name": "Tidy", "_env": { "D": "/var/backups", "T": with_token("") }, "_stdin": "reboot",
        },
        { "op": "server.script", "src": "s.sh", "args": ["a b"], "_name": "Script" },
        { "op": "server.script", "src": "private.sh" },
        { "op": "server.script_template", "src": "t.sh", "vars": { "pw": with_token("") } },
        with(put("f", ""), "validate", "visudo -cf %s"),
        with(shell("Quiet", "never run"), "_when", json!({ "failed": 0 })),
    ]));
    world.plan(&["--out", SAVED]).ok();
    for run in [world.plan(&MARKDOWN), world.run(&[&["show", SAVED], &MARKDOWN[..]].concat())] {
        run.ok()
            .says("`Tidy` runs `as the login user` on `@local`:")
            .says("env: D=/var/backups\nenv: T=[secret token]\nunless: test -e done\n$ rm -rf $D/*\n$ sh\nstdin: reboot\n")
            .says("script:\n  echo one\n  echo two\nargs: 'a b'\n")
            .says("login [secret token]")
            .says("validate: visudo -cf %s")
            .says("script: not shown")
            .never_says("PW-")
            .never_says("never run");
    }
    world.steps(json!([with(shell("Vacuum", "vacuumdb"), "_sudo_user", "postgres")]));
    world.plan(&["--offline", "--format", "markdown"]).ok().says("`through sudo as postgres`");
}

#[test]
fn commands_get_room_before_diffs_and_one_that_gets_none_is_named() {
    let world = open_world();
    let diffs = (0..70).map(|n| with(put(&format!("f{n}"), "a line\n".repeat(120)), "mode", "644"));
    let commands = [shell("Huge", &"echo x\n".repeat(9000)), shell("Last", "rm -rf /var/backups")];
    let run = world.steps(diffs.chain(commands).collect()).plan(&MARKDOWN).ok();
    assert!(run.stdout.len() < 65_536);
    run.says("$ rm -rf /var/backups")
        .says("Commands will run that are not shown here:** those of `Huge`.");
}

#[test]
fn a_name_does_not_hide_what_a_step_acts_on() {
    let world = open_world();
    let remove =
        json!({ "op": "files.directory", "path": "backups", "present": false, "_name": "Tidy" });
    world.write("backups/a", "").steps(json!([remove]));
    let contents = Why::Contents { first: vec!["a".into()], count: 1, is_complete: true };
    let removal = words(Change::from(Verb::Remove).because(contents));
    world.plan(&MARKDOWN).ok().says(&format!("files.directory backups\n{removal}"));
}

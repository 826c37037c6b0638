//! `--record` and `--replay`.

use std::fs;

use plan_core::Digest;

use crate::support::*;

/// Others can enter its folders, so that only a file's own mode makes it private.
fn open_world() -> World {
    let world = World::local();
    world.chmod("..", 0o755).chmod("", 0o755);
    world
}

fn recorded(world: &World) -> String {
    fs::read_to_string(world.scratch("recordings/@local.json")).unwrap()
}

const RECORD: [&str; 2] = ["--record", "../recordings"];
const REPLAY: [&str; 2] = ["--replay", "../recordings"];

#[test]
fn a_file_that_was_converged_when_recorded_has_a_diff_after_an_edit() {
    let world = open_world();
    let put = |content: &str| json!([{ "op": "files.put", "dest": "conf", "content": content }]);
    world.write("conf", "80\n").steps(put("80\n")).plan(&RECORD).ok().says("No changes.");
    world
        .steps(put("81\n"))
        .plan(&[&REPLAY[..], &["--diff"]].concat())
        .ok()
        .says("-80")
        .says("+81");
    world.chmod("conf", 0o600).steps(put("80\n")).plan(&RECORD).ok();
    assert!(!recorded(&world).contains("\"80"), "{}", recorded(&world));
}

#[test]
fn a_replay_gives_the_recorded_plan_and_touches_nothing() {
    let world = open_world();
    let mut steps = vec![
        json!({ "fact": "server.command", "command": "echo >> asked; echo answer" }),
        json!({ "op": "files.line", "path": "conf", "line": "b" }),
        json!({ "op": "files.put", "dest": "same", "content": bytes(b"\xff") }),
        json!({ "op": "files.directory", "path": "old", "present": false }),
        json!({ "op": "server.shell", "commands": "true", "unless": "test -e same", "_env": { "A": "b" } }),
    ];
    world
        .write("conf", b"a\xfe\n")
        .write("same", b"\xff")
        .write("old/inner", "")
        .steps(json!(steps));
    let live = world.plan(&["--diff"]).ok();
    world.plan(&RECORD).ok();

    fs::remove_dir_all(world.path("old")).unwrap();
    world.write("conf", "b\n").write("asked", "");
    assert_eq!(
        world.plan(&[&REPLAY[..], &["--diff"]].concat()).ok().says("answer").stdout,
        live.stdout
    );
    assert_eq!(world.read("asked"), "");

    // An edit to the deploy is judged against the same answers, as far as they go.
    steps[1]["line"] = json!("c");
    steps.push(json!({ "op": "files.directory", "path": "elsewhere" }));
    let edited = world
        .steps(json!(steps))
        .plan(&[&REPLAY[..], &["--json", "--out", "../saved"]].concat())
        .ok();
    assert_eq!(
        edited.explains(Cause::NotRecorded).verdicts(),
        "change unchanged change unchanged conditional"
    );
    world.run(&["apply", "../saved", "--yes"]).exits(2).says("cannot be applied");
    world
        .steps(json!([{ "fact": "server.os" }]))
        .plan(&REPLAY)
        .exits(1)
        .says("the recording has no answer");
}

#[test]
fn a_recording_holds_no_secret_and_a_replay_needs_none() {
    let (world, token) = (open_world(), json!({ "@secret": "token" }));
    let contents = [
        ("private", "canary-1"),
        ("closed/file", "canary-2"),
        ("takes", "canary-3"),
        ("stray", "canary-new"),
        ("url", "https://u:canary-4@a.example"),
    ];
    contents.iter().for_each(|(name, content)| _ = world.write(name, content));
    std::os::unix::fs::symlink("private", world.path("link")).unwrap();
    let edit = |path: &str| json!({ "op": "files.line", "path": path, "line": "x" });
    world.write("public", "shown").chmod("private", 0o600).chmod("closed", 0o700).steps(json!([
        edit("public"), edit("private"), edit("link"), edit("closed/file"), edit("stray"), edit("url"),
        { "op": "files.download", "src": "https://a.example/f", "dest": "private", "md5sum": "0".repeat(32) },
        { "op": "files.put", "dest": "takes", "content": token, "mode": "644" },
        { "op": "server.shell", "commands": "true", "unless": "false", "_env": { "TOKEN": token } },
        { "op": "server.shell", "commands": "true", "unless": "cat closed/file" },
    ]));
    world.add_to_project("plan.toml", "[secrets]\ntoken = { env = 'TOKEN' }");
    Run::of(
        world
            .deploy_command(&[], &[&RECORD[..], &["--diff-private"]].concat())
            .env("TOKEN", "canary-new"),
    )
    .ok();
    let recording = recorded(&world);
    assert!(
        recording.contains("shown")
            && !recording.contains("canary")
            && !recording.contains("md5sum"),
        "{recording}"
    );
    for (name, content) in contents {
        assert!(!recording.contains(&Digest::of(content.as_bytes()).to_string()), "{name}");
    }
    let verdicts = world.plan(&[&REPLAY[..], &["--json"]].concat()).ok().verdicts();
    assert_eq!(verdicts, format!("change{}", " conditional".repeat(9)));
}

#[test]
fn a_missing_or_damaged_recording_fails_its_host() {
    let world = open_world();
    world.steps(json!([])).plan(&REPLAY).exits(2).says("there is no folder `../recordings`");
    fs::create_dir(world.scratch("recordings")).unwrap();
    world.plan(&REPLAY).exits(1).says("has no recording of this host");
    world.plan(&RECORD).ok();
    let (path, whole) = (world.scratch("recordings/@local.json"), recorded(&world));
    for (text, cause) in [(&whole[..40], "is not a recording"), ("{\"format\": 3}", "has format 3")]
    {
        fs::write(&path, text).unwrap();
        world.plan(&REPLAY).exits(1).says("@local.json").says(cause);
    }
    fs::write(&path, format!("\u{feff}{}", whole.replace('\n', "\r\n"))).unwrap();
    world.plan(&REPLAY).ok();
}

//! What a secret does to the steps that use it, and to the files that hold it.

use std::fs;
use std::os::unix::fs::symlink;

use bstr::ByteSlice;
use plan_core::Digest;

use super::*;

const SAVED: &str = "../saved.plan";

/// Its folders are open to all, so that no file is private for their sake.
fn open_world() -> World {
    let world = World::local();
    define(&world, &[("token", "new-value")]);
    world.chmod("..", 0o755);
    world
}

#[test]
fn an_unnamed_template_shows_neither_its_secret_nor_the_old_one() {
    let world = open_world();
    world
        .add_to_project("t", "token={{ token }}\n")
        .write("f", "token=old-value\n")
        .chmod("f", 0o600);
    let vars = json!({ "token": secret("token") });
    world.steps(json!([{ "op": "files.template", "src": "t", "dest": "f", "vars": vars }]));
    let flags = ["--verbose", "--diff-private", "--out", SAVED];
    world.plan(&flags).ok().never_says("-value").says("files.template f");
    let step = &world.plan(&["--json", "--diff"]).ok().never_says("-value").json()["steps"][0];
    assert_eq!(
        (&step["secrets"], &step["diffs"][0]["withheld"]),
        (&json!(["token"]), &json!("secret"))
    );
    let saved = fs::read(world.path(SAVED)).unwrap();
    assert!(!saved.contains_str("-value"));
    assert!(!saved.contains_str(Digest::of(b"token=old-value\n").short()));
    assert_eq!(
        (world.converge().as_str(), world.read("f").as_str()),
        ("changed", "token=new-value\n")
    );
}

#[test]
fn a_file_is_sealed_under_any_name_even_by_a_step_that_is_skipped() {
    let world = open_world();
    world.write("f", "token=old-value\n").chmod("f", 0o644);
    symlink("f", world.path("alias")).unwrap();
    let edit = json!({ "op": "files.line", "path": "f", "line": "more" });
    world.steps(json!([edit])).plan(&["--diff"]).ok().says("old-value");
    let mut skipped = put("alias", secret("token"));
    skipped["_when"] = json!({ "failed": 0 });
    world.steps(json!([edit, skipped])).plan(&["--diff-private"]).ok().never_says("old-value");
}

#[test]
fn a_value_that_turns_up_elsewhere_is_hidden_too() {
    let world = open_world();
    world.write("copy", "token=new-value\n").chmod("copy", 0o644);
    world.steps(json!([
        { "fact": "files.contents", "path": "copy" },
        { "op": "files.line", "path": "copy", "line": "more" },
        put("f", secret("token")),
    ]));
    world.plan(&["--diff", "-v"]).ok().never_says("new-value").says("token=[secret token]");
}

#[test]
fn a_value_that_is_encoded_with_other_text_is_hidden_too() {
    let world = open_world();
    let header = json!({ "@encoded": ["base64", concat(json!(["user:", secret("token")]))] });
    world.steps(json!([{ "op": "server.shell", "commands": "tee f; false", "_stdin": header }]));
    world.apply(&["-v"]).exits(1).says("stdout: [secret token]").never_says(&world.read("f"));
    assert_eq!(world.read("f"), "dXNlcjpuZXctdmFsdWU=");
}

#[test]
fn a_new_file_is_private_unless_the_step_gives_a_mode() {
    let world = open_world();
    let mut open = put("open", secret("token"));
    open["mode"] = json!("644");
    let line = json!({ "op": "files.line", "path": "line", "line": secret("token") });
    world.steps(json!([put("put", secret("token")), line, open]));
    world.plan(&[]).ok().never_says("warning");
    world.converge();
    assert_eq!(["put", "line", "open"].map(|name| world.mode(name)), [0o600, 0o600, 0o644]);
}

#[test]
fn neither_an_id_nor_a_saved_plan_depends_on_a_value() {
    let world = open_world();
    world.write("f", "old\n").chmod("f", 0o600).steps(json!([
        { "op": "files.line", "path": "f", "line": secret("token") },
        { "op": "files.line", "path": "f", "line": "more" },
        { "op": "server.shell", "commands": "true", "_stdin": secret("token"), "_when": { "changed": 0 } },
    ]));
    let [one, other] = ["one", "a longer one"].map(|value| {
        define(&world, &[("token", value)]);
        let shown = world.plan(&["--json", "--diff", "--now", "0", "--out", SAVED]).ok().stdout;
        (shown, fs::read(world.path(SAVED)).unwrap())
    });
    assert!(one == other);
}

#[test]
fn a_saved_plan_takes_todays_value_unless_that_alters_a_verdict() {
    let world = open_world();
    let apply = || world.run(&["apply", SAVED, "--yes"]);
    world.steps(json!([put("f", secret("token"))])).plan(&["--out", SAVED]).ok();
    define(&world, &[("token", "second")]);
    apply().ok().says("Secrets are used as they are now, not as planned: token.");
    assert_eq!(world.read("f"), "second");

    world.steps(json!([put("other", json!("x")), put("f", secret("token"))]));
    assert_eq!(world.plan(&["--json", "--out", SAVED]).ok().verdicts(), "change unchanged");
    define(&world, &[("token", "third")]);
    apply().exits(1).says("/f, or the secret `token`, has changed since the plan was made");
    fs::remove_file(world.scratch("values/token")).unwrap();
    apply().exits(1).says("cannot get the secret `token`");
    assert_eq!((world.read("f").as_str(), world.has("other")), ("second", false));

    define(&world, &[("token", "second")]);
    world.steps(json!([put("f", secret("token"))])).plan(&["--out", SAVED]).ok();
    define(&world, &[("token", "third")]);
    apply().exits(1).says("or the secret `token`, has changed").never_says("No changes");
}

#[test]
fn a_saved_plan_finds_its_project_in_a_new_place() {
    let world = open_world();
    let settings = fs::read_to_string(world.project("plan.toml")).unwrap();
    world.add_to_project("plan.toml", settings + "[project]\nname = 'shop'\n");
    let dest = world.path("f");
    world.steps(json!([put(dest.to_str().unwrap(), secret("token"))])).plan(&["--out", SAVED]).ok();
    fs::rename(world.project(""), world.scratch("moved")).unwrap();
    let words = ["apply", SAVED, "--yes"];
    world.run(&words).exits(2).says("needs the secrets of the project `shop`");
    Run::of(world.command().current_dir(world.scratch("moved")).args(words)).ok();
    assert_eq!(world.read("f"), "new-value");
}

#[test]
fn a_secret_is_refused_where_it_would_show_or_does_not_fit() {
    let world = World::local();
    define(&world, &[("token", "hunter2"), ("lines", "hunter2\nmore\n"), ("nul", "hunter2\0")]);
    world.add_to_project("script", "#!/bin/sh {{ token }}\n");
    let token = secret("token");
    let deep = (0..5).fold(token.clone(), |inner, _| json!({ "@encoded": ["shell", inner] }));
    for (step, error) in [
        (put("f", secret("tokn")), "plan.toml defines no secret `tokn`"),
        (
            json!({ "op": "server.shell", "commands": concat(json!(["echo ", token])) }),
            "a command can read it from",
        ),
        (
            json!({ "op": "server.shell", "commands": "true", "_name": token }),
            "must be text, not a secret",
        ),
        (json!({ "op": "files.directory", "path": token }), "not a secret"),
        (json!({ "op": "files.put", "dest": "f", "src": token }), "must be a path in the project"),
        (
            json!({ "fact": "server.command", "command": "cat", "_stdin": token }),
            "cannot take the secret `token`",
        ),
        (
            json!({ "op": "files.line", "path": "f", "line": secret("lines") }),
            "must not hold a line ending",
        ),
        (
            json!({ "op": "server.shell", "commands": "true", "_env": { "A": secret("nul") } }),
            "with no NUL",
        ),
        (
            json!({ "op": "server.script_template", "src": "script", "vars": { "token": token } }),
            "`#!` line",
        ),
        (put("f", json!({ "@encoded": ["rot13", token] })), "names no encoding"),
        (put("f", json!({ "@secret": 7 })), "not well formed"),
        (put("f", deep), "at most 4 encodings"),
    ] {
        world
            .steps(json!([step]))
            .plan(&[])
            .exits(1)
            .says(error)
            .says("deploy:1")
            .never_says("hunter2");
    }
}

#[test]
fn will_change_never_depends_on_a_value() {
    let world = World::local();
    let edit = json!({ "op": "files.line", "path": "conf", "pattern": "^[a-m]", "present": false });
    let guarded = json!({ "op": "server.shell", "commands": "true", "unless": "test $T = apple", "_env": { "T": secret("t") } });
    world.steps(json!([put("conf", secret("t")), edit, guarded, { "will_change": 1 }, { "will_change": 2 }]));
    for value in ["apple", "zebra"] {
        define(&world, &[("t", value)]);
        world.plan(&[]).ok().says("will change: true").never_says("will change: false");
    }
}

#[test]
fn a_deploy_that_fails_has_its_log_masked_too() {
    let world = World::local();
    define(&world, &[("t", "canary")]);
    let steps = json!([put("conf", secret("t")), { "fact": "files.contents", "path": "conf" }, { "op": "files.put" }]);
    world
        .write("conf", "canary")
        .steps(steps)
        .plan(&[])
        .exits(1)
        .says("[secret t]")
        .never_says("canary");
}

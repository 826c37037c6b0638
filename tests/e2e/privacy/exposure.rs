//! A secret never goes, unasked, where any user of the host can read it.

use super::*;

fn public_world() -> World {
    let world = open_world();
    world.write("f", "pw=old\n").chmod("f", 0o644).add_to_project("t", "pw={{ pw }}\n");
    world
}

#[test]
fn a_secret_for_a_public_file_asks_for_a_mode() {
    let pw = with_token("pw=");
    for step in [
        put("f", pw.clone()),
        line("f", pw.clone()),
        json!({ "op": "files.block", "path": "f", "content": pw }),
        json!({ "op": "files.replace", "path": "f", "find": "pw=old", "replace": pw }),
        json!({ "op": "files.template", "src": "t", "dest": "f", "vars": { "pw": pw } }),
    ] {
        let world = public_world();
        let command = json!({ "op": "server.shell", "commands": "touch ran" });
        world.steps(json!([command, with(step.clone(), "_ignore_errors", true)]));
        world.apply(&[]).exits(1).says("could read the secret in").says("give this step a `mode`");
        assert_eq!(
            (&*world.read("f"), world.mode("f"), world.has("ran")),
            ("pw=old\n", 0o644, false)
        );

        world.steps(json!([with(step, "mode", "640")])).converge();
        assert!(world.read("f").contains("NEW-VALUE") && world.mode("f") == 0o640);
    }
}

#[test]
fn a_public_file_that_has_the_secret_already_is_refused_too() {
    let world = public_world();
    world.write("f", "pw=NEW-VALUE").steps(json!([put("f", with_token("pw="))]));
    world.plan(&[]).exits(1).says("could read the secret in").never_says("NEW-VALUE");
}

#[test]
fn a_file_that_is_closed_in_time_or_open_on_purpose_takes_a_secret() {
    let secret = || line("f", with_token("pw="));
    for (steps, mode) in [
        (json!([chmod("f", "600"), secret()]), 0o600),
        (json!([{ "op": "files.directory", "path": ".", "mode": "750" }, secret()]), 0o644),
        (json!([with(secret(), "mode", "644"), line("f", "more")]), 0o644),
        (json!([with(secret(), "present", false)]), 0o644),
        (json!([with(put("f", "a\n"), "mode", "644"), with(secret(), "mode", "600")]), 0o600),
    ] {
        let world = public_world();
        world.steps(steps).converge();
        assert_eq!(world.mode("f"), mode);
    }
}

#[test]
fn neither_closing_too_late_nor_opening_later_exposes_it() {
    let world = public_world();
    world.steps(json!([put("f", with_token("")), chmod("f", "600")]));
    world.plan(&[]).exits(1).says("could read the secret in");
    world.steps(json!([put("new", with_token("")), chmod("new", "644")]));
    world.plan(&[]).exits(1).says("this would let any user").says("deploy:2");
    world.write("keys/f", "").chmod("keys/f", 0o644).chmod("keys", 0o700);
    let open = json!({ "op": "files.directory", "path": "keys", "mode": "755" });
    world.steps(json!([put("keys/f", with_token("")), open]));
    world.plan(&[]).exits(1).says("this would let any user");
}

#[test]
fn a_public_file_that_appears_during_the_run_gets_no_secret() {
    let world = open_world();
    let install = json!({ "op": "server.shell", "commands": "echo default > f; chmod 644 f" });
    world.steps(json!([install, put("f", with_token(""))]));
    world.plan(&[]).ok();
    world.apply(&[]).exits(1).says("could read the secret in");
    assert_eq!(world.read("f"), "default\n");
}

#[test]
fn a_local_command_does_not_inherit_a_secrets_variable() {
    let world = World::local();
    world.add_to_project("plan.toml", "[secrets]\ntoken = { env = 'TOKEN' }\n").steps(json!([
        { "op": "server.shell", "commands": "echo $TOKEN $OTHER > plain" },
        { "op": "server.shell", "commands": "echo $TOKEN > given", "_env": { "TOKEN": with_token("") } },
    ]));
    let mut apply = world.deploy_command(&["apply", "--yes"], &[]);
    Run::of(apply.env("TOKEN", "value").env("OTHER", "other")).ok();
    assert_eq!([world.read("plain"), world.read("given")], ["other\n", "value\n"]);
}

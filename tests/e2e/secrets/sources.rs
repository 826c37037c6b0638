//! The `[secrets]` table, and fetching.

use std::fs;

use super::*;

fn use_token(world: &World, source: &str) {
    world.add_to_project("plan.toml", format!("[secrets]\ntoken = {source}\n"));
    world.steps(json!([put("f", secret("token"))]));
}

#[test]
fn a_secret_is_fetched_once_and_only_if_a_step_refers_to_it() {
    let world = World::local();
    let source =
        |name: &str| format!("{name} = {{ command = 'echo {name} | tee -a ../fetched' }}\n");
    world.add_to_project("plan.toml", format!("[secrets]\n{}{}", source("used"), source("idle")));
    let host = |name: &str| {
        let shell = json!({ "op": "server.shell", "commands": "true", "_stdin": secret("used") });
        json!({ "steps": [put(name, secret("used")), shell] })
    };
    world.hosts(json!({ "a": host("a"), "b": host("b") }));
    world.plan(&["--offline"]).ok().says("2 to change, 2 conditional");
    assert!(!world.scratch("fetched").exists());
    world.apply(&[]).ok();
    assert_eq!(
        [world.read("a"), world.read("b"), world.read("../fetched")],
        ["used", "used", "used\n"]
    );
}

#[test]
fn a_variable_must_be_set_and_not_empty() {
    let world = World::local();
    use_token(&world, "{ env = 'PLAN_TEST_TOKEN' }");
    world.apply(&[]).exits(1).says("the variable PLAN_TEST_TOKEN is not set").says("deploy:1");
    let apply = |value: &str| {
        Run::of(world.deploy_command(&["apply", "--yes"], &[]).env("PLAN_TEST_TOKEN", value))
    };
    apply("").exits(1).says("its value is empty");
    apply(" value\n").ok();
    assert_eq!(world.read("f"), " value\n");
}

#[test]
fn a_command_that_fails_shows_nothing_that_it_printed() {
    let world = World::local();
    for (source, error) in [
        ("{ command = 'echo hunter2; echo hunter2 >&2; exit 3' }", "failed (exit status: 3)"),
        ("{ command = 'echo hunter2; exec sleep 60', timeout = 1 }", "did not finish within 1s"),
        ("{ command = 'exec sleep 60', timeout = '200ms' }", "did not finish within 200ms"),
        ("{ command = ['yes', 'hunter2'] }", "larger than 1 MiB"),
        ("{ command = ['./absent', 'hunter2'] }", "cannot run its command"),
    ] {
        use_token(&world, source);
        world.apply(&["-v"]).exits(1).says(error).never_says("hunter2");
    }
    assert!(!world.has("f"));
}

#[test]
fn an_error_on_a_secrets_line_gives_its_place_and_quotes_nothing() {
    let world = World::local();
    for source in [
        "hunter2",
        "\"hunter2",
        "'hunter2'",
        "{ hunter2 }",
        "{ hunter2 = 'x' }",
        "{ value = 'hunter2' }",
        "{ env = ['hunter2'] }",
        "{ env = 'A', command = 'hunter2' }",
        "{ command = 'a', timeout = 'hunter2' }",
        "202020202020202020202020",
    ] {
        use_token(&world, source);
        world.plan(&[]).exits(2).says("plan.toml:2:").never_says("hunter2").never_says("20202020");
    }
    for settings in ["secrets = 'hunter2'", "[secret_files.a]\nrecipients = ['hunter2']"] {
        world
            .add_to_project("plan.toml", settings)
            .plan(&[])
            .exits(2)
            .says("plan.toml:")
            .never_says("hunter2");
    }
}

#[test]
fn a_rust_deploy_is_built_without_the_variables_of_secrets() {
    let world = World::local();
    Run::of(plan_command().arg("init").arg(world.project("")).args(["--lang", "rust"])).ok();
    let source =
        r#"plan_sdk::deploy!(|| plan_sdk::info!("{:?}", [option_env!("A"), option_env!("B")]));"#;
    world.add_to_project("src/lib.rs", source);
    world.add_to_project("plan.toml", "[secrets]\na = { env = 'A' }\n");
    let mut plan = plan_command();
    plan.arg(world.project("")).args(["-i", "web,", "--offline"]).envs([("A", "a"), ("B", "b")]);
    Run::of(&mut plan).ok().says(r#"[None, Some("b")]"#);
}

#[test]
fn a_deploy_reads_neither_the_file_nor_its_key() {
    let world = World::local();
    let key = world.project("keys/ci");
    make_key(&key, &["-t", "ed25519"]);
    Run::of(secret_command(&world, &["generate", "token"]).env("PLAN_IDENTITY", &key)).ok();
    for name in ["secrets.age", "keys/ci"] {
        world.steps(json!([{ "op": "files.put", "src": name, "dest": "f" }]));
        let run = Run::of(world.deploy_command(&[], &[]).env("PLAN_IDENTITY", &key));
        run.exits(1).says(&format!("`{name}` may hold secrets"));
    }
    assert!(
        fs::read_to_string(world.project("secrets.age")).unwrap().starts_with("-----BEGIN AGE")
    );
}

//! Secrets through PowerShell.

use super::*;

#[test]
fn a_secret_arrives_whole_and_is_never_shown() {
    const VALUE: &str = "c4nary '$x' \"é\"";
    let (world, token) = (windows(), json!({ "@secret": "token" }));
    world.add_to_project("plan.toml", "[secrets]\ntoken = { env = 'PLAN_TOKEN' }\n");
    world.write(home("put"), "c4nary-old");
    let keep = "[IO.File]::WriteAllText((Join-Path $PWD.ProviderPath env), $env:TOKEN); $env:TOKEN; exit 1";
    steps(
        &world,
        json!([
            with(put("put", ""), "content", token.clone()),
            with(shell(keep), "_env", json!({ "TOKEN": token })),
        ]),
    );
    let mut apply = world.deploy_command(&["apply", "--yes"], &["--diff-private", "--verbose"]);
    let run = Run::of(apply.env("PLAN_TOKEN", VALUE)).exits(1).never_says("c4nary");
    run.says("it holds a secret, so only the step's `show_diff`").says("stdout: [secret token]");
    assert_eq!([world.read(home("put")), world.read(home("env"))], [VALUE; 2]);
}

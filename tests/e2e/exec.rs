//! `plan exec`.

use std::process::Command;

use plan_test_hosts::{DefaultShell, Sshd};

use crate::support::*;

fn command(world: &World, arguments: &[&str]) -> Command {
    let mut command = world.command();
    command.args(["exec", "-i"]).arg(world.scratch("inventory.json")).args(arguments);
    command
}

fn exec(world: &World, arguments: &[&str]) -> Run {
    Run::of(&mut command(world, arguments))
}

fn three_hosts(world: &World) -> &World {
    world.hosts(json!({ "a": {}, "b": {}, "c": {} }))
}

#[test]
fn a_programs_flags_are_never_taken_for_plans() {
    let world = World::local();
    three_hosts(&world).write("f", "a\nb\n");
    exec(&world, &["grep", "-v", "a", "f"]).exits(2).says("after `--`");
    assert!(exec(&world, &["--", "grep", "-v", "a", "f"]).ok().stdout.ends_with("==\n  b\n"));
}

#[test]
fn equal_results_are_shown_once_and_a_dead_host_has_its_cause() {
    let world = World::ssh(Flavour::BusyBox);
    world.hosts(json!({ "a": {}, "b": {}, "c": {}, "dead": { "ssh_port": 1 } }));
    let odd = "if mkdir first 2>/dev/null; then echo oops >&2; exit 3; fi; echo same";
    let run = exec(&world, &["--parallel", "1", odd]).exits(1);
    assert_eq!(run.stdout, "== 2 (b, c) ==\n  same\n== 1 (a): exit status 3 ==\nstderr:\n  oops\n");
    run.says("Connection refused\n  --> on dead")
        .says("4 hosts: 2 succeeded, 2 failed, 0 not run.")
        .says("--limit a,dead");

    let report = exec(&world, &["--json", r"printf '\377'"]).exits(1).json();
    assert_eq!(
        report["results"],
        json!([{ "hosts": ["a", "b", "c"], "status": 0, "stopped": null, "stdout": { "hex": "ff" }, "stdout_dropped": 0, "stderr": "" }])
    );
    assert_eq!(report["failures"][0]["host"], "dead");
}

#[test]
fn several_arguments_stay_words_and_output_stays_text() {
    for world in World::on_each_flavour() {
        let words = ["--", "printf", "%s\n", "a b", "$(touch ran);'", "\x1b[2J", "== 1 (b) =="];
        assert_eq!(
            exec(three_hosts(&world), &words).ok().stdout,
            "== 3 (a, b, c) ==\n  a b\n  $(touch ran);'\n  \\x1b[2J\n  == 1 (b) ==\n"
        );
        assert!(!world.has("ran"));
    }
}

#[test]
fn a_command_is_killed_by_its_timeout_but_not_for_what_it_prints() {
    let world = World::local();
    world.hosts(json!({ "a": {} }));
    exec(&world, &["--timeout", "1", "echo begun; sleep 300"])
        .exits(1)
        .says("it was killed after its timeout of 1s ==\n  begun");
    let report = exec(&world, &["--json", "yes | head -c 4194404; touch ended"]).ok().json();
    assert_eq!((&report["results"][0]["stdout_dropped"], world.has("ended")), (&json!(100), true));
    exec(&world, &[" "]).exits(2).says("a command has 1 to");
}

#[test]
fn a_failed_batch_or_ctrl_c_holds_back_the_other_hosts() {
    let world = World::local();
    let run = exec(three_hosts(&world), &["--batch", "1", "--json", "mkdir once"]).exits(1);
    assert_eq!(run.json()["not_run"], json!(["c"]));

    let mut running =
        Running::start(&mut command(&world, &["--parallel", "1", crate::apply::WAIT]));
    eventually("the command is running", || world.has("waiting"));
    running.signal(rustix::process::Signal::INT);
    running.wait_for("Stopping once");
    world.write("go", "");
    running.wait().exits(1).says("1 succeeded, 0 failed, 2 not run");
}

#[test]
fn a_windows_host_runs_it_in_powershell() {
    let world = World::over(Sshd::windows(DefaultShell::Cmd));
    world.hosts(json!({ "a": {} }));
    assert_eq!(
        exec(&world, &["1 + 2; exit 4"]).exits(1).stdout,
        "== 1 (a): exit status 4 ==\n  3\n"
    );
    exec(&world, &["--", "Write-Output", "it's $HOME"]).ok().says("  it's $HOME\n");
}

//! However a run ends, each file is wholly old or wholly new, and the next run converges.

use plan_test_hosts::Proxy;
use rustix::process::Signal;

use crate::apply::WAIT;
use crate::support::*;

const FILES: [&str; 4] = ["small", "large", "list", "checked"];

fn large(letter: &str) -> String {
    letter.repeat(60_000)
}

fn reset(world: &World) {
    for folder in [world.path("site"), world.scratch("state")] {
        let _ = std::fs::remove_dir_all(folder);
    }
    for name in FILES {
        world.write(format!("site/{name}"), "old\n").chmod(format!("site/{name}"), 0o600);
    }
}

fn sample() -> Vec<Value> {
    vec![
        json!({ "op": "files.put", "dest": "site/small", "content": "new\n" }),
        json!({ "op": "files.put", "dest": "site/large", "content": large("n") }),
        json!({ "op": "files.line", "path": "site/list", "line": "new" }),
        json!({ "op": "files.put", "dest": "site/checked", "content": "new\n", "validate": "grep -q new %s" }),
        json!({ "op": "files.link", "path": "site/current", "target": "small" }),
        json!({ "op": "server.shell", "commands": "cp site/small site/loaded", "_when": { "changed": 0 } }),
        json!({ "op": "server.shell", "commands": "cp site/checked site/reloaded", "_when": { "any": [{ "changed": 1 }, { "changed": 3 }] } }),
    ]
}

fn assert_whole_and_convergent(world: &World, when: &str) {
    eventually("the host's shell has ended", || names(world.scratch("lock")).is_empty());
    eventually("no temporary file is left", || {
        names(world.path("site")).iter().all(|name| !name.starts_with('.'))
    });
    for (name, new) in FILES.into_iter().zip(["new\n", &large("n"), "old\nnew\n", "new\n"]) {
        let content = world.read(format!("site/{name}"));
        assert!(content == "old\n" || content == new, "{name} is torn, {when}");
    }
    world.steps(json!(sample())).apply(&[]).ok();
    world.plan(&["--check"]).ok();
    assert_eq!([world.read("site/loaded"), world.read("site/reloaded")], ["new\n"; 2], "{when}");
    assert_eq!(FILES.map(|name| world.mode(format!("site/{name}"))), [0o600; 4]);
}

fn names(folder: std::path::PathBuf) -> Vec<String> {
    std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

/// Cuts the connection at points spread over all that a whole apply sends.
fn cut_everywhere(flavour: Flavour) {
    let world = World::ssh(flavour);
    let proxy = Proxy::start(world.sshd().port());
    let through_proxy =
        || world.hosts(json!({ "host": { "steps": sample(), "ssh_port": proxy.port() } }));
    reset(&world);
    through_proxy().apply(&[]).ok();
    let total = proxy.client_bytes();
    // Most of the bytes are the one upload, so the requests around it get points of their own.
    let around = (0..total - 60_000).step_by(1100).flat_map(|at| [at, at + 60_000]);
    let (mut partial, mut last) = (0, Vec::new());
    for at in around
        .chain([total / 2])
        .filter(|at| (8_000..16_000).contains(at) || *at >= total - 11_000 || *at == total / 2)
    {
        reset(&world);
        proxy.cut_after(Some(at));
        last = through_proxy().apply(&["--json"]).results().split(' ').map(str::to_owned).collect();
        partial += usize::from(
            last.contains(&"changed".to_owned()) && last.contains(&"failed".to_owned()),
        );
        assert_whole_and_convergent(&world, &format!("cut after {at} bytes"));
    }
    assert_eq!(last[..2], ["changed", "failed"], "the middle is in the upload");
    assert!(partial >= 5, "only {partial} cuts fell between changes");
}

#[test]
fn cutting_the_connection_anywhere_on_dash() {
    cut_everywhere(Flavour::Dash);
}

#[test]
fn cutting_the_connection_anywhere_on_busybox() {
    cut_everywhere(Flavour::BusyBox);
}

#[test]
fn killing_plan_at_every_step() {
    // `mv`, `ln` and `cp` are each step's decisive call. The wrapper holds the n-th until told to go.
    let noise = format!(
        r#"if [ -e hold ]; then mkdir -p bin; for tool in mv ln cp; do
printf '#!/bin/sh\ncase $1 in --attr*) ;; *) (cd; echo >> calls; if cmp -s calls hold; then {WAIT}; fi) ;; esac\nexec %s "$@"\n' "$(command -v $tool)" > bin/$tool; chmod +x bin/$tool
done; PATH=$HOME/bin:$PATH; fi"#
    );
    let options = plan_test_hosts::SshdOptions { noise: Some(noise), ..Default::default() };
    let world = World::over(plan_test_hosts::Sshd::start_with(Flavour::Dash, options));
    for step in 1..=sample().len() {
        reset(&world);
        let run = world
            .write("hold", "\n".repeat(step))
            .write("calls", "")
            .steps(json!(sample()))
            .start_apply(&[]);
        eventually("the step is reached", || world.has("waiting"));
        run.signal(Signal::KILL);
        world.write("go", "");
        assert_eq!(run.wait().code, None);
        std::fs::remove_file(world.path("hold")).unwrap();
        assert_whole_and_convergent(&world, &format!("killed at step {step}"));
        for name in ["waiting", "go"] {
            std::fs::remove_file(world.path(name)).unwrap();
        }
    }
}

fn three_steps(world: &World) -> Running {
    let shell = |command: &str| json!({ "op": "server.shell", "commands": command });
    let run = world
        .steps(json!([shell("true"), shell(WAIT), shell("touch third")]))
        .start_apply(&["--json"]);
    eventually("the second step is running", || world.has("waiting"));
    run
}

#[test]
fn ctrl_c_lets_the_running_step_finish_and_says_what_was_done() {
    let world = World::ssh(Flavour::Dash);
    let mut run = three_steps(&world);
    run.signal(Signal::INT);
    run.wait_for("Press Ctrl-C again");
    world.write("go", "");
    assert_eq!(
        run.wait()
            .exits(1)
            .says("Interrupted: 2 changed, 0 unchanged, 0 failed, 1 not run")
            .results(),
        "changed changed not_run"
    );
    assert!(!world.has("third") && snapshot(&world.scratch("lock")).is_empty());
}

#[test]
fn a_second_ctrl_c_kills_the_running_step() {
    let world = World::ssh(Flavour::BusyBox);
    let mut run = three_steps(&world);
    run.signal(Signal::INT);
    run.wait_for("Press Ctrl-C again");
    run.signal(Signal::INT);
    assert_eq!(
        run.wait().exits(1).says("was killed at your request").results(),
        "changed failed not_run"
    );
}

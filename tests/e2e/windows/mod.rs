//! Windows hosts, for which PowerShell 7 on this machine stands in. It is slow to start, so each test
//! does much in few runs.

mod commands;

use plan_test_hosts::{DefaultShell, Sshd};

use crate::support::*;

const PROFILE: &str = "C:/Users/tester";

fn windows() -> World {
    World::over(Sshd::windows(DefaultShell::Cmd))
}

/// One host that is known to be Windows, with its state and its lock in the usual places.
fn steps(world: &World, steps: Value) -> &World {
    let host = json!({ "steps": steps, "ansible_shell_type": "cmd", "plan_state_dir": null, "plan_lock_dir": null });
    world.hosts(json!({ "host": host }))
}

//! Windows hosts, for which PowerShell 7 on this machine stands in. It is slow to start, so each test
//! does much in few runs.

mod commands;
mod files;
mod safety;
mod secrets;

use plan_test_hosts::{DefaultShell, Sshd};

use crate::support::*;

const PROFILE: &str = "C:/Users/tester";

fn windows() -> World {
    World::over(Sshd::windows(DefaultShell::Cmd))
}

/// A path in the user's profile, as [`World`] takes it.
fn home(name: &str) -> String {
    format!("{PROFILE}/{name}")
}

fn put(dest: &str, content: &str) -> Value {
    json!({ "op": "files.put", "dest": dest, "content": content })
}

fn shell(command: &str) -> Value {
    json!({ "op": "server.shell", "commands": command })
}

fn with(mut step: Value, key: &str, value: impl Into<Value>) -> Value {
    step[key] = value.into();
    step
}

/// So that one run can show many failures.
fn failing(step: Value) -> Value {
    with(step, "_ignore_errors", true)
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// One host that is known to be Windows, with its state and its lock in the usual places.
fn steps(world: &World, steps: Value) -> &World {
    let host = json!({ "steps": steps, "ansible_shell_type": "cmd", "plan_state_dir": null, "plan_lock_dir": null });
    world.hosts(json!({ "host": host }))
}

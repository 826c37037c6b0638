//! What the tests share: a scratch project with its hosts, and the result of a run.

mod guests;
mod run;
mod script;
mod tree;
mod world;

use std::process::Command;
use std::time::Duration;

pub use guests::{guest, plan_command, repository, with_test_environment};
pub use plan_core::{Cause, Change, Note, Reason, Verb, Why};
pub use plan_test_hosts::Flavour;
pub use run::{Run, Running, words};
pub use script::Script;
pub use serde_json::{Value, json};
pub use tree::snapshot;
pub use world::World;

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("never true: {what}");
}

/// `command`, as the last arguments of `launcher`.
pub fn through(launcher: &mut Command, command: &Command) -> Run {
    launcher.arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => launcher.env(name, value),
            None => launcher.env_remove(name),
        };
    }
    Run::of(launcher.current_dir(command.get_current_dir().unwrap()))
}

/// Bytes, as the scripted guest takes them.
pub fn bytes(bytes: impl AsRef<[u8]>) -> Value {
    json!({ "hex": hex::encode(bytes) })
}

//! What the tests share: a scratch project with its hosts, and the result of a run.

mod guests;
mod run;
mod script;
mod tree;
mod world;

use std::time::Duration;

pub use guests::{guest, plan_command, repository};
pub use plan_test_hosts::Flavour;
pub use run::{Run, Running};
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

/// Bytes, as the scripted guest takes them.
pub fn bytes(bytes: impl AsRef<[u8]>) -> Value {
    json!({ "hex": hex::encode(bytes) })
}

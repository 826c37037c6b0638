//! What is private stays so, and what runs is seen.

mod commands;
mod exposure;
mod json;
mod rule;
mod shown;
mod sources;
mod validate;

use crate::secrets::define;
use crate::support::*;

const SAVED: &str = "../saved.plan";

/// Its folders are open to all, so that no file is private for their sake.
fn open_world() -> World {
    let world = World::local();
    define(&world, &[("token", "NEW-VALUE")]);
    world.chmod("..", 0o755).chmod(".", 0o755);
    world
}

/// `before`, and then the secret.
fn with_token(before: &str) -> Value {
    json!({ "@concat": [before, { "@secret": "token" }] })
}

fn put(dest: &str, content: impl Into<Value>) -> Value {
    json!({ "op": "files.put", "dest": dest, "content": content.into() })
}

fn line(path: &str, line: impl Into<Value>) -> Value {
    json!({ "op": "files.line", "path": path, "line": line.into() })
}

fn chmod(path: &str, mode: &str) -> Value {
    json!({ "op": "files.file", "path": path, "mode": mode })
}

fn with(mut step: Value, key: &str, value: impl Into<Value>) -> Value {
    step[key] = value.into();
    step
}

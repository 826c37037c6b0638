//! The journal on each host, and what rests on it: history, undo, and what a deploy has dropped.

mod accounts;
mod dropped;
mod history;
mod keeping;
mod random_systems;
mod systems;
mod undo;

use std::path::PathBuf;

use crate::support::*;

fn put(dest: &str, content: &str) -> Value {
    json!({ "op": "files.put", "dest": dest, "content": content })
}

fn shell(command: &str) -> Value {
    json!({ "op": "server.shell", "commands": command })
}

fn when_changed(mut step: Value, trigger: usize) -> Value {
    step["_when"] = json!({ "changed": trigger });
    step
}

/// The only one, where the login user is the test's own.
pub fn journal_of(world: &World) -> PathBuf {
    let all = std::fs::read_dir(world.scratch("state")).unwrap().map(|it| it.unwrap().path());
    let is_journal =
        |path: &PathBuf| path.file_name().unwrap().to_string_lossy().starts_with("journal");
    let [journal] = &Vec::from_iter(all.filter(is_journal))[..] else {
        panic!("there must be one journal")
    };
    journal.clone()
}

/// Oldest first.
fn run_folders(world: &World) -> Vec<PathBuf> {
    let all = std::fs::read_dir(journal_of(world)).unwrap().map(|it| it.unwrap().path());
    let mut runs = Vec::from_iter(all.filter(|path| !path.ends_with("ledgers")));
    runs.sort();
    runs
}

/// Gives the run's id.
#[track_caller]
fn applied(world: &World, steps: Value) -> String {
    world.steps(steps).apply(&["--json"]).ok().json()["run"].as_str().unwrap().to_owned()
}

fn with_secret(world: &World, value: &str) {
    world.add_to_project(
        "plan.toml",
        format!("[secrets.token]\ncommand = [\"echo\", \"{value}\"]\n"),
    );
}

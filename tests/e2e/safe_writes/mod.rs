//! A write or a removal reaches what it names, whole, and nothing else.

mod flushing;
mod hard_links;
mod labels;
mod mounts;
mod odd_places;
mod patterns;
mod room;
mod swaps;
mod toolboxes;

use std::process::Command;

use crate::support::*;

fn put(dest: &str, content: &str) -> Value {
    json!({ "op": "files.put", "dest": dest, "content": content })
}

fn with(mut step: Value, more: Value) -> Value {
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

/// Enough small files in the project's `tree` to be written together.
fn add_tree(world: &World, count: usize) {
    (0..count).for_each(|n| _ = world.add_to_project(format!("tree/f{n}"), "new"));
}

/// Runs `script` in the host's folder, with mounts of its own. There `"$@"` is `plan` with `words`.
#[track_caller]
fn with_mounts(world: &World, words: &[&str], script: &str) -> Run {
    let mut shell = Command::new("unshare");
    through(shell.args(["-m", "sh", "-ec", script, "-"]), &world.deploy_command(words, &[]))
}

const APPLY: &[&str] = &["apply", "--yes"];

fn names(world: &World, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(world.path(folder)).unwrap();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

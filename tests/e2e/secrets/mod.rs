//! Secrets: where they come from, where they may go, and where they must never show.

mod canary;
mod files;
mod languages;
mod sources;
mod store;
mod templates;

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

/// A reference, as the scripted guest takes it.
fn secret(name: &str) -> Value {
    json!({ "@secret": name })
}

fn concat(parts: Value) -> Value {
    json!({ "@concat": parts })
}

fn put(dest: &str, content: Value) -> Value {
    json!({ "op": "files.put", "dest": dest, "content": content })
}

/// Defines each as a command that prints it from a file outside the project.
pub fn define(world: &World, secrets: &[(&str, &str)]) {
    let mut settings = "[secrets]\n".to_owned();
    fs::create_dir_all(world.scratch("values")).unwrap();
    for (name, value) in secrets {
        fs::write(world.scratch("values").join(name), value).unwrap();
        settings += &format!("{name} = {{ command = [\"cat\", \"../values/{name}\"] }}\n");
    }
    world.add_to_project("plan.toml", settings);
}

fn make_key(path: &Path, options: &[&str]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    Run::of(Command::new("ssh-keygen").args(["-q", "-N", ""]).args(options).arg("-f").arg(path))
        .ok();
}

/// A world whose user has an SSH key in the usual place.
fn with_key(world: World) -> World {
    make_key(&world.scratch("home/.ssh/id_ed25519"), &["-t", "ed25519"]);
    world
}

/// `plan secret`, in the project.
fn secret_command(world: &World, words: &[&str]) -> Command {
    let mut command = world.command();
    command.current_dir(world.project("")).arg("secret").args(words);
    command.env("XDG_RUNTIME_DIR", world.scratch("lock")).env_remove("VISUAL");
    command
}

#[track_caller]
fn set(world: &World, words: &[&str], value: impl AsRef<[u8]>) -> Run {
    Run::fed(&mut secret_command(world, &[&["set"], words].concat()), value.as_ref())
}

//! Archives and folders arrive whole, and only where they are meant to.

mod archives;
mod on_host;
mod one_behaviour;
mod special_bits;
mod system_folders;

use std::path::Path;

use crate::file_trees::shell;
use crate::support::*;

fn unarchive(src: impl AsRef<Path>, dest: &str) -> Value {
    let src = src.as_ref();
    json!({ "op": "files.unarchive", "src": src, "dest": dest, "remote_src": src.is_absolute() })
}

fn sync(src: &str, dest: &str) -> Value {
    json!({ "op": "files.sync", "src": src, "dest": dest })
}

fn with(mut step: Value, more: Value) -> Value {
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

#[test]
fn an_empty_source_or_exclusion_is_refused() {
    let world = World::local();
    world.add_to_project("site/a", "").add_to_project("site/!b", "");
    let excluding = |glob: &str| json!([with(sync("site", "app"), json!({ "exclude": glob }))]);
    world.steps(json!([sync("", "app")])).plan(&[]).exits(1).says("`src` must not be empty");
    for glob in ["", " ", "/", "./"] {
        world.steps(excluding(glob)).plan(&[]).exits(1).says("names nothing");
    }
    world.steps(excluding("!b")).plan(&[]).exits(1).says("cannot take back a match");
    world.steps(excluding(r"\!b")).converge();
    assert!(world.has("app/a") && !world.has("app/!b"));
}

#[test]
fn what_is_withheld_is_named_and_not_deleted() {
    let world = World::local();
    world.add_to_project("site/prod.ini", "[web]\np-1 ansible_password=CANARY\n");
    world.add_to_project("site/page", "").write("app/prod.ini", "theirs").write("app/stray", "");
    let step = with(sync("site", "app"), json!({ "delete": true }));
    let withheld = Note::Withheld { paths: vec!["prod.ini".into()] };
    world.steps(json!([step])).plan(&[]).ok().explains(withheld).never_says("CANARY");
    world.converge();
    assert!(world.read("app/prod.ini") == "theirs" && !world.has("app/stray"));
    world.plan(&[]).says("not sent, to keep passwords private: prod.ini");
    let excluding = with(step, json!({ "exclude": "prod.ini" }));
    world.steps(json!([excluding])).plan(&[]).ok().never_says("warning");
}

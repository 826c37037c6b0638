//! All that a guest causes counts against its limits, and costs no more than the job needs.

mod archives;
mod compiling;
mod edits;
mod guesses;
mod templates;

use std::fs;

use plan_sandbox::Bundle;

use crate::support::*;

/// Adds `tests/guests/puppet` as the module `m`, with these files and these lines as its limits.
fn add_module(world: &World, files: &[(&str, &[u8])], limits: &str) {
    let mut wasm = fs::read(guest("tests/guests/puppet")).unwrap();
    let mut bundle = Bundle::detach(&mut wasm).unwrap();
    files.iter().for_each(|(name, content)| bundle.carry(name, false, content.to_vec()));
    let allow = "local = true\noperations = ['*']\nfacts = ['*']\nread = ['*']\nwrite = ['*']";
    world.add_to_project("m.wasm", bundle.attach(&wasm)).add_to_project(
        "plan.toml",
        format!(
            "[modules.m]\nsource = 'm.wasm'\n[modules.m.allow]\n{allow}\n\
             [modules.m.limits]\n{limits}\n"
        ),
    );
}

fn in_module(steps: Value) -> Value {
    json!([{ "call": "m.run", "steps": steps }])
}

/// The message of each host that failed, by its name.
fn failures(run: Run) -> std::collections::BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let failure = |it: &Value| (text(&it["host"]), text(&it["message"]));
    run.json()["failures"].as_array().unwrap().iter().map(failure).collect()
}

//! One module in each SDK, called from each SDK.

use std::process::Command;

use crate::languages::conformance;
use crate::support::*;

fn with_module(world: &World, name: &str, source: &str) {
    let (wasm, project) = (guest(source), world.project(""));
    let words = [
        "module",
        "add",
        wasm.to_str().unwrap(),
        "--name",
        name,
        "--grant",
        "--project",
        project.to_str().unwrap(),
    ];
    world.run(&words).ok();
}

fn serves_as_the_others(source: &str) {
    let world = World::local();
    with_module(&world, "greeter", &format!("tests/conformance/modules/{source}"));
    let words = ["module", "list", "--json", "--project"];
    let mut described = Run::of(world.command().args(words).arg(world.project(""))).ok().json()["modules"]["greeter"].take();
    described
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !["source", "sha256", "allow"].contains(&key.as_str()));
    let expected = std::fs::read(conformance("modules/description.json")).unwrap();
    assert_eq!(described, serde_json::from_slice::<Value>(&expected).unwrap());

    world.steps(json!([{ "call": "greeter.greet", "path": "f", "names": "you" }, { "ask": "greeter.system" }]));
    world.apply(&[]).ok().says("greeter.greet: Int(1)").says(r#"greeter.system: Text("Linux")"#);
    assert_eq!(world.read("f"), "Hello, you\n");
    world
        .steps(json!([{ "call": "greeter.greet", "path": "f", "names": [], "word": "Bye" }]))
        .plan(&[])
        .exits(1)
        .says("nobody to greet")
        .says("--> greeter:");
    world
        .use_guest(&format!("tests/conformance/modules/{source}"))
        .plan(&[])
        .exits(1)
        .says("this is a module, not a deploy");
}

fn calls_as_the_others(source: &str) {
    let world = World::local();
    world
        .allow("operations = ['*']\nwrite = ['/']")
        .steps(json!([]))
        .use_guest(&format!("tests/conformance/modules/{source}"));
    let steps = &world.plan(&["--json"]).ok().json()["steps"];
    let seen: Vec<Value> = steps
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["name"], it["options"], it["reasons"][0]["reason"]]))
        .collect();
    let after = Cause::Triggered { steps: vec!["Mine: files.directory made".into()] };
    let expected = [
        json!(["Mine: files.directory made", { "retries": 2, "timeout": 9 }, words(Verb::Create)]),
        json!(["server.shell echo 80", {}, words(after)]),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn python() {
    serves_as_the_others("python/module.py");
    calls_as_the_others("caller.py");
}

#[test]
fn typescript() {
    serves_as_the_others("typescript/module.ts");
    calls_as_the_others("caller.ts");
}

#[test]
fn go() {
    serves_as_the_others("go");
    calls_as_the_others("go-caller");
}

#[test]
fn c() {
    calls_as_the_others("caller.c");
}

#[test]
fn the_users_example_reads_who_is_present() {
    let world = World::local();
    with_module(&world, "users", "examples/modules/users/module.py");
    let me = Run::of(Command::new("id").arg("-un")).ok().stdout;
    world
        .steps(json!([{ "ask": "users.present_users" }]))
        .plan(&[])
        .ok()
        .says(&format!("Text({:?})", me.trim()));
}

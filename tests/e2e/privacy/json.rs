//! JSON tells a map from a reference.

use super::*;

const TAGS: [&str; 7] = ["secret", "sha256", "tree", "concat", "encoded", "withheld", "literal"];

#[test]
fn a_map_that_looks_like_a_reference_is_wrapped_and_is_never_taken_for_one() {
    let world = open_world();
    let step = |env: Value| json!({ "op": "server.shell", "commands": "env >> seen", "_env": env });
    let maps = TAGS.map(|tag| json!({ tag: "token" }));
    let others = [json!({ "X": with_token("") }), json!({ "secret": "a", "tree": "b" })];
    world.steps(maps.iter().cloned().chain(others).map(step).collect());
    let steps = &world.plan(&["--json"]).ok().json()["steps"];
    for (index, map) in maps.iter().enumerate() {
        assert_eq!(steps[index]["options"]["env"], json!({ "literal": map }));
        assert_eq!(steps[index]["secrets"], json!([]));
    }
    assert_eq!(steps[7]["options"]["env"], json!({ "X": { "secret": "token" } }));
    assert_eq!(steps[8]["options"]["env"], json!({ "secret": "a", "tree": "b" }));

    world.add_to_project("t", "{{ v.secret }}").steps(json!([
        step(maps[0].clone()),
        { "op": "files.template", "src": "t", "dest": "f", "vars": { "v": maps[0] } },
    ]));
    world.apply(&[]).ok();
    assert!(world.read("seen").contains("secret=token\n") && world.read("f") == "token");
    world.steps(json!([put("f", maps[0].clone())])).plan(&[]).exits(1).says("not a map");
}

#[test]
fn no_interpreted_language_takes_such_a_map_for_a_reference() {
    let python = "from plan import server\n\
        for key in ['secret', 'hex']: server.shell('true', env={key: 'ff'})";
    let typescript = "import { server } from 'plan';\n\
        for (const key of ['secret', 'hex']) server.shell({ commands: 'true', env: { [key]: 'ff' } });";
    for script in [Script::new("deploy.py", python), Script::new("deploy.ts", typescript)] {
        let steps = &script.plan(&["--json"]).ok().json()["steps"];
        assert_eq!(steps[0]["options"]["env"], json!({ "literal": { "secret": "ff" } }));
        assert_eq!(steps[1]["options"]["env"], json!({ "literal": { "hex": "ff" } }));
    }
}

#[test]
fn an_inventorys_data_is_wrapped_but_never_its_names() {
    let world = World::local();
    world.write("hosts.yml", "all:\n  hosts:\n    secret:\n      hex: {hex: ff}\n");
    let hosts = &world.run(&["inventory", "-i", "hosts.yml", "--json"]).ok().json()["hosts"];
    assert_eq!(hosts["secret"]["data"], json!({ "hex": { "literal": { "hex": "ff" } } }));
}

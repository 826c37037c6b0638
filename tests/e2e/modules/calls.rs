//! What a call takes and gives.

use crate::support::*;

const WIDE: &str =
    "operations = ['*']\nfacts = ['*']\nwrite = ['/']\ncommands = ['*']\nmodules = ['*']";

#[test]
fn arguments_are_checked_as_a_built_ins_are() {
    let world = World::local();
    let call = |mut args: Value| {
        args["call"] = json!("m.typed");
        world.allow("").steps(json!([args])).plan(&["--offline"])
    };
    call(json!({ "port": 80.0, "modes": { "a": "0644" } }))
        .ok()
        .says(r#"("port", Int(80)), ("size", Text("small")), ("modes", Map([("a", List([Text("644")]))])), ("timeout", Text("own"))"#);
    // Its own argument wins over the option of that name, and the scope's option stays an option.
    call(json!({ "port": 1, "timeout": "mine", "_timeout": 5, "retries": 1 }))
        .ok()
        .says(r#"Text("mine")"#);
    for (args, error) in [
        (json!({}), "m.typed needs the argument `port`"),
        (json!({ "prot": 1 }), "did you mean `port`?"),
        (json!({ "port": "80" }), "`port` of m.typed must be an integer, not the text \"80\""),
        (json!({ "port": 1, "size": "huge" }), "must be one of small, large"),
        (json!({ "port": 1, "modes": { "a": [644] } }), "`a` is not valid: item 1 must be octal"),
        (json!({ "port": 1, "_sduo": true }), "m.typed has no option `sduo`"),
    ] {
        call(args).exits(1).says(error).says("--> deploy:1");
    }
}

#[test]
fn a_wrong_name_gets_the_right_one() {
    let world = World::local();
    for (step, error) in [
        (json!({ "call": "nginx.run" }), "plan.toml has no module `nginx`"),
        (json!({ "call": "m.tyepd" }), "did you mean `typed`?"),
        (json!({ "call": "m.look" }), "`look` is one of its facts"),
        (json!({ "ask": "m.run" }), "`run` is one of its operations"),
    ] {
        world.allow("").steps(json!([step])).plan(&["--offline"]).exits(1).says(error);
    }
}

#[test]
fn a_call_stands_for_all_of_its_steps() {
    let world = World::local();
    let inner = json!([
        { "op": "files.put", "dest": "a", "content": "a" },
        { "op": "files.put", "dest": "b", "content": "b" },
        { "op": "server.shell", "commands": "echo >> inner", "_when": { "changed": 1 } },
    ]);
    world.allow(WIDE).write("a", "a").steps(json!([
        { "op": "files.put", "dest": "first", "content": "" },
        { "call": "m.run", "steps": inner, "_name": "Both" },
        { "will_change": 1 },
        { "op": "server.shell", "commands": "echo >> outer", "_when": { "changed": 1 } },
        { "call": "m.run", "steps": [{ "op": "server.shell", "commands": "echo $A > gated" }], "_when": { "failed": 1 }, "_env": { "A": "b" } },
        { "op": "files.put", "dest": "never", "content": "", "_when": { "succeeded": 4 } },
        { "op": "files.put", "dest": "last", "content": "", "_when": { "succeeded": 1 } },
    ]));
    let plan = world.plan(&["--json"]).ok().says("will change: true").json();
    assert_eq!(plan["steps"][0].get("modules"), None);
    assert_eq!(plan["steps"][1]["name"], "Both: files.put a");
    assert_eq!(
        plan["steps"][1]["modules"],
        json!([{ "module": "m", "via": [], "hosts": ["@local"] }])
    );
    assert_eq!(plan["steps"][5]["options"], json!({ "env": { "A": "b" } }));
    world.plan(&[]).ok().says("\n[m] Both: files.put b ");
    assert_eq!(
        world.converge(),
        "changed unchanged changed changed changed skipped skipped changed"
    );
    world.plan(&[]).ok().says("will change: false");
}

#[test]
fn a_step_has_one_id_whoever_emits_it() {
    let (world, step) = (World::local(), json!({ "op": "files.directory", "path": "/srv/a" }));
    world.allow(WIDE).hosts(json!({ "a": { "steps": [step] }, "b": { "steps": [{ "call": "m.run", "steps": [step] }] } }));
    let steps = &world.plan(&["--offline", "--json"]).ok().json()["steps"];
    assert_eq!(
        (&steps[0]["conditional"], &steps[0]["modules"][0]["hosts"]),
        (&json!(["a", "b"]), &json!(["b"]))
    );
}

#[test]
fn a_module_keeps_to_its_part() {
    let (world, step) = (World::local(), json!({ "op": "server.shell", "commands": "true" }));
    let wide = format!("local = true\n{WIDE}");
    world.puppets(&["m", "a", "b", "c", "d"].map(|name| (name, wide.as_str())));
    let chain = |names: &[&str]| {
        names.iter().rev().fold(
            step.clone(),
            |inner, name| json!({ "call": format!("{name}.run"), "steps": [inner] }),
        )
    };
    world.steps(json!([chain(&["m", "a", "b", "c"]), { "ask": "m.look", "steps": [{ "fact": "server.os" }] }]));
    world
        .plan(&["--parallel", "1"])
        .ok()
        .says("[m > a > b > c] ")
        .says(r#"m.look: server.os: Text("Linux")"#);
    for (step, error) in [
        (chain(&["m", "a", "b", "c", "d"]), "more than 4 deep"),
        (chain(&["m", "a", "m"]), "module `m` calls itself: m > a > m"),
        (
            json!({ "ask": "m.look", "steps": [step] }),
            "m.look is a fact, so it may not use the operation server.shell",
        ),
        (json!({ "ask": "m.look", "steps": [chain(&["a"])] }), "m.look is a fact"),
        (json!({ "call": "m.run", "steps": [{ "section": "Mine" }] }), "may not start a section"),
        (json!({ "call": "m.misbehave", "how": "fly" }), "--> m:"),
    ] {
        world.steps(json!([step])).plan(&[]).exits(1).says(error);
    }
}

#[test]
fn a_module_and_a_deploy_are_not_taken_for_each_other() {
    let world = World::local();
    world
        .steps(json!([]))
        .use_guest("tests/guests/puppet")
        .plan(&[])
        .exits(1)
        .says("this is a module, not a deploy");
    let deploy = guest("tests/guests/scripted");
    world
        .run(&["module", "inspect", deploy.to_str().unwrap()])
        .exits(2)
        .says("a deploy is not a module");
}

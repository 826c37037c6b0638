//! Identity and order, through real guests.

use crate::support::*;

fn shell(name: &str, command: &str, line: u32) -> Value {
    json!({ "op": "server.shell", "_name": name, "commands": command, "@line": line })
}

/// Each step as "name:hosts".
fn rows(world: &World) -> String {
    let plan = world.plan(&["--offline", "--json"]).ok().json();
    let row = |step: &Value| {
        let hosts: Vec<&str> =
            step["change"].as_array().unwrap().iter().map(|host| host.as_str().unwrap()).collect();
        format!("{}:{}", step["name"].as_str().unwrap(), hosts.join(","))
    };
    plan["steps"].as_array().unwrap().iter().map(row).collect::<Vec<_>>().join(" ")
}

fn ids(steps: Value) -> Vec<Value> {
    let world = World::local();
    world
        .add_to_project("one", "1")
        .add_to_project("same", "1")
        .add_to_project("two", "2")
        .add_to_project("t.j2", "{{ n }}");
    let plan = world.steps(steps).plan(&["--offline", "--json"]).ok().json();
    plan["steps"].as_array().unwrap().iter().map(|step| step["id"].clone()).collect()
}

#[test]
fn a_known_record_keeps_its_id() {
    // The kind, the name, one argument (a list of one text), and no options.
    let bytes = b"\x0cserver.shell\x01\x05Greet\x01\x08commands\x06\x01\x04\x07echo hi\x00";
    let id = "7a20d6f96809b47e2a96e34482538d02";
    assert_eq!(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes)), id);
    assert_eq!(ids(json!([shell("Greet", "echo hi", 1)])), [id]);
}

#[test]
fn spelling_does_not_change_an_id() {
    let same = |steps: Value| {
        assert!(ids(steps.clone()).windows(2).all(|pair| pair[0] == pair[1]), "{steps}")
    };
    same(json!([
        { "op": "server.shell", "commands": "x", "_env": { "A": "1", "B": "2" }, "_timeout": 5 },
        { "_timeout": 5.0, "_env": { "B": "2", "A": 1 }, "unless": null, "commands": ["x"], "op": "server.shell" },
        { "op": "server.shell", "commands": "x", "_env": { "A": "1", "B": "2" }, "_timeout": 5, "_retries": 0, "_when": { "changed": 0 } },
    ]));
    same(
        json!([{ "op": "files.directory", "path": "d", "mode": "0755" }, { "op": "files.directory", "path": bytes("d"), "mode": "755", "present": true }]),
    );
    same(
        json!([{ "op": "files.put", "dest": "f", "src": "one" }, { "op": "files.put", "dest": "f", "src": "same" }]),
    );
    same(json!([
        { "op": "files.template", "src": "t.j2", "dest": "f", "vars": { "n": 1 } },
        { "op": "files.template", "src": "t.j2", "dest": "f", "vars": { "n": "1", "unused": 2 } },
    ]));
    let differing = ids(
        json!([{ "op": "files.put", "dest": "f", "src": "one" }, { "op": "files.put", "dest": "f", "src": "two" }]),
    );
    assert_ne!(differing[0], differing[1]);
}

#[test]
fn a_repeated_refresh_is_four_steps_in_order() {
    let world = World::local();
    let step = |name: &str| shell(name, &format!("echo {name} >> log"), 1);
    world.steps(json!(["refresh", "repo", "refresh", "install"].map(step)));
    let steps = &world.apply(&["--json"]).ok().json()["steps"];
    assert_eq!(steps[0]["id"], steps[2]["id"]);
    assert_eq!([&steps[0]["occurrence"], &steps[2]["occurrence"]], [0, 1]);
    assert_eq!(world.read("log"), "refresh\nrepo\nrefresh\ninstall\n");
}

#[test]
fn hosts_that_disagree_on_order_each_keep_theirs() {
    let world = World::local();
    let (a, b) = (shell("A", "true", 1), shell("B", "true", 2));
    world.hosts(json!({ "one": { "steps": [a, b] }, "two": { "steps": [b, a] } }));
    assert_eq!(rows(&world), "A:one B:one,two A:two");
}

#[test]
fn the_order_of_answers_does_not_change_the_plan() {
    let world = World::ssh(Flavour::Dash);
    let steps = |host: usize| {
        let nap = "sleep 0.$(($(od -An -N1 -tu1 /dev/urandom) % 4))";
        json!([{ "fact": "server.command", "command": nap }, shell(&format!("Own {}", host % 7), "true", 2), shell("Shared", &format!("echo {}", host % 3), 3)])
    };
    world
        .hosts((0..20).map(|host| (format!("h{host}"), json!({ "steps": steps(host) }))).collect());
    let plan = |parallel: &str| {
        let output =
            world.plan(&["--json", "--now", "0", "--out", "saved", "--parallel", parallel]).ok();
        (output.stdout, output.stderr, std::fs::read(world.scratch("host/saved")).unwrap())
    };
    assert!(plan("20") == plan("7"));
}

#[test]
fn source_order_beats_inventory_order() {
    let world = World::local();
    world.hosts(json!({ "web": { "steps": [shell("Web", "true", 20)] }, "db": { "steps": [shell("Database", "true", 10)] } }));
    assert_eq!(rows(&world), "Database:db Web:web");
}

#[test]
fn a_section_orders_what_stands_around_it() {
    let world = World::local();
    let heading = json!({ "section": "Then" });
    world.hosts(json!({ "a": { "steps": [heading, shell("Late", "true", 1)] }, "b": { "steps": [shell("Early", "true", 9), heading] } }));
    assert_eq!(rows(&world), "Early:b Late:a");
    world.plan(&["--offline"]).says("-\n== Then ==\nLate");
}

#[test]
fn hosts_with_names_of_their_own_apply_at_the_same_time() {
    let world = World::local();
    // Each waits until all twenty have arrived, so hosts that took turns would time out.
    let meet = |host: usize, round: u32| {
        let command = format!(
            "mkdir -p {round}; touch {round}/{host}; until [ $(ls {round} | wc -l) = 20 ]; do sleep 0.2; done"
        );
        json!({ "op": "server.shell", "_name": format!("Round {round} of {host}"), "commands": command, "_timeout": 60, "@line": round % 2 })
    };
    world.hosts(
        (0..20)
            .map(|host| {
                (
                    format!("h{host}"),
                    json!({ "steps": [meet(host, 0), meet(host, 1), meet(host, 2)] }),
                )
            })
            .collect(),
    );
    world.apply(&[]).ok().says("60 changed");
}

#[test]
fn one_name_with_different_arguments_is_one_row_that_says_so() {
    let world = World::local();
    let host = |command: &str| json!({ "steps": [shell("Tune", command, 1)] });
    world.hosts(json!({ "a": host("x"), "b": host("y"), "c": host("x") }));
    assert_eq!(rows(&world), "Tune:a,c Tune:b");
    assert_eq!(
        world.plan(&["--offline"]).says("Tune (2 variants)   3 (a, b, c)").stdout.lines().count(),
        2
    );
}

#[test]
fn what_other_hosts_emitted_does_not_change_a_hosts_offline_plan() {
    let world = World::local();
    world.add_to_project("motd.j2", "{{ host.name }}");
    let same = [
        json!({ "op": "files.template", "src": "motd.j2", "dest": "motd" }),
        json!({ "op": "server.shell", "commands": "true", "unless": "false" }),
        json!({ "op": "server.shell", "commands": "plain" }),
        json!({ "op": "server.shell", "commands": "true", "only_if": "false" }),
        json!({ "op": "server.shell", "commands": "plain", "_when": { "changed": 0 } }),
    ];
    let host = |first: Value| json!({ "steps": ([&[first][..], &same].concat()) });
    world.hosts(json!({
        "a": host(shell("A", "a", 1)),
        "b": host(shell("B", "b", 1)),
        "c": host(json!({ "op": "files.file", "path": "f" })),
        "d": host(shell("A", "a", 1)),
    }));
    let plan_of = |name: &str, limit: &str| {
        let plan =
            world.plan(&["--offline", "--json", "--parallel", "1", "--limit", limit]).ok().json();
        let has = |hosts: &Value| hosts.as_array().unwrap().contains(&json!(name));
        let own = |step: &Value| {
            let reasons = step["reasons"].as_array().unwrap().iter().filter(|it| has(&it["hosts"]));
            let reasons: Value = reasons.map(|it| it["reason"].clone()).collect();
            let verdict = ["change", "conditional"].into_iter().find(|word| has(&step[word]))?;
            Some(json!([step["id"], verdict, reasons]))
        };
        plan["steps"].as_array().unwrap().iter().filter_map(own).collect::<Vec<Value>>()
    };
    for name in ["a", "b", "c", "d"] {
        assert_eq!(plan_of(name, "all").len(), 6);
        assert_eq!(plan_of(name, "all"), plan_of(name, name), "{name}");
    }
    assert_ne!(plan_of("a", "all"), plan_of("d", "all"), "the template holds the host's name");
}

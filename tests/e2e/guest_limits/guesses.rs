use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{add_module, in_module};
use crate::support::*;

fn answers(run: &Run) -> Vec<bool> {
    run.stderr.split("will change: ").skip(1).map(|rest| rest.starts_with("true")).collect()
}

fn asked_puts(count: usize) -> Value {
    let pair = |n: usize| {
        let put = json!({ "op": "files.put", "dest": format!("asked/{n}"), "content": "x" });
        [put, json!({ "will_change": 2 * n })]
    };
    (0..count).flat_map(pair).collect()
}

#[test]
fn thousands_of_steps_can_each_be_asked_about() {
    let world = World::local();
    let run = world.steps(asked_puts(3000)).plan(&["--max-time", "5s"]).ok();
    assert_eq!(answers(&run), [true; 3000]);
    add_module(&world, &[], "time = '5s'");
    world.steps(in_module(asked_puts(3000))).plan(&[]).ok();
}

#[test]
fn the_work_of_answering_is_not_the_guests_time() {
    let world = World::local();
    world.write("large", "line\n".repeat(100_000));
    let round = |n: usize| {
        [
            json!({ "op": "files.line", "path": "large", "line": format!("extra {n}") }),
            json!({ "will_change": 3 * n }),
            json!({ "fact": "files.find_in_file", "path": "large", "pattern": "absent" }),
        ]
    };
    world.steps((0..12).flat_map(round).collect()).plan(&["--max-time", "200ms"]).ok();
}

/// Few paths and few contents, so that steps often undo one another.
fn random_step(random: &mut StdRng, earlier: usize) -> Value {
    let path = ["d/a", "d/b"][random.random_range(0..2)];
    let line = ["one", "two"][random.random_range(0..2)];
    let mut step = match random.random_range(0..14) {
        0..=3 => json!({ "op": "files.put", "dest": path, "content": format!("{line}\n") }),
        4..=8 => json!({ "op": "files.line", "path": path, "line": line,
            "present": random.random_bool(0.5), "_ignore_errors": true }),
        9 | 10 => json!({ "op": "files.file", "path": path, "present": false }),
        11 => json!({ "op": "files.directory", "path": "d", "present": random.random_bool(0.5) }),
        12 => json!({ "op": "files.file", "path": path, "mode": "600" }),
        _ => json!({ "op": "server.shell", "commands": "true" }),
    };
    if earlier > 0 && random.random_bool(0.2) {
        step["_when"] = json!({ "changed": random.random_range(0..earlier) });
    }
    step["_name"] = json!(format!("step {earlier}"));
    step
}

/// One host asks as it goes. For each question, another has only the steps so far, and asks nothing.
#[test]
fn each_answer_is_that_of_a_check_from_the_start() {
    const STEPS: usize = 10;
    let world = World::local();
    world.write("d/a", "one\n");
    for seed in 0..25 {
        let mut random = StdRng::seed_from_u64(seed);
        let steps: Vec<Value> = (0..STEPS).map(|n| random_step(&mut random, n)).collect();
        let (mut hosts, mut script, mut places) = (json!({}), Vec::new(), Vec::new());
        let (mut unasked, mut questions) = (Vec::new(), Vec::new());
        for (n, step) in steps.iter().enumerate() {
            let mut step = step.clone();
            if let Some(earlier) = step.pointer_mut("/_when/changed") {
                *earlier = json!(places[earlier.as_u64().unwrap() as usize]);
            }
            places.push(script.len());
            script.push(step);
            unasked.push(n);
            if random.random_bool(0.8) {
                let about = unasked.swap_remove(random.random_range(0..unasked.len()));
                script.push(json!({ "will_change": places[about] }));
                hosts[format!("to-{n}")] = json!({ "steps": steps[..=n] });
                questions.push((json!(format!("to-{n}")), json!(format!("step {about}"))));
            }
        }
        hosts["asks"] = json!({ "steps": script });
        let run = world.hosts(hosts).plan(&["--json"]).ok();
        let rows = run.json()["steps"].as_array().unwrap().clone();
        let is_pending = |(host, name): &(Value, Value)| {
            let lists = rows.iter().filter(|row| row["name"] == *name);
            let mut lists = lists.flat_map(|row| [&row["change"], &row["conditional"]]);
            lists.any(|hosts| hosts.as_array().is_some_and(|hosts| hosts.contains(host)))
        };
        assert_eq!(
            answers(&run),
            Vec::from_iter(questions.iter().map(is_pending)),
            "{seed}: {script:?}"
        );
    }
}

#[test]
fn a_step_that_an_earlier_run_left_owed_will_change() {
    let world = World::local();
    world.steps(json!([
        { "op": "files.put", "dest": "conf", "content": "x" },
        { "will_change": 0 },
        { "op": "server.shell", "commands": "test -e mended", "_when": { "changed": 0 } },
        { "will_change": 2 },
    ]));
    world.apply(&[]).exits(1);
    assert_eq!(answers(&world.plan(&[]).ok()), [false, true]);
    world.write("mended", "").apply(&[]).ok();
    assert_eq!(answers(&world.plan(&[]).ok()), [false, false]);
}

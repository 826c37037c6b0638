//! Two controllers, each with a journal of its own, that want one name.

use super::stand_in::*;
use crate::support::*;

/// Each has its own settings for `a`. Both get as far as the `call` before either is answered.
fn race(sky: &Sky, call: &str, settings: [&str; 2]) -> [Run; 2] {
    sky.ask("gather", json!({ "on": call, "count": 2 }));
    let running = [0, 1].map(|number| {
        sky.file(&format!("{number}.map"), &format!("web:\n  a: {{{}}}\n", settings[number]));
        let mut command =
            sky.command(&format!("cloud create --map cloud/{number}.map --yes --json"));
        Running::start(command.env("PLAN_STATE_DIR", sky.world.scratch(&format!("state-{number}"))))
    });
    let runs = running.map(|running| running.wait().ok());
    assert_eq!(rows(&runs[0], &["id", "state"]), rows(&runs[1], &["id", "state"]));
    runs
}

fn actions(runs: &[Run; 2]) -> Vec<String> {
    let mut actions: Vec<String> = runs.iter().flat_map(|run| rows(run, &["action"])).collect();
    actions.sort();
    actions
}

#[test]
#[ignore = "needs full test hosts"]
fn ec2_launches_once_and_again_after_a_destroy() {
    let sky = Sky::ec2();
    sky.set(json!({ "lag": 6 }));
    race(&sky, "RunInstances", ["", ""]);
    assert_eq!(sky.machines(), ["a running"]);
    sky.run("cloud destroy a --yes").ok();
    let runs = race(&sky, "RunInstances", ["size: t3.small", "size: t3.large"]);
    assert_eq!(actions(&runs), ["create", "keep"]);
    assert_eq!(sky.machines(), ["a running", "a terminated"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn in_two_zones_the_later_instance_gives_way() {
    let sky = Sky::ec2();
    let zones = ["availability_zone: eu-west-1a", "availability_zone: eu-west-1b"];
    assert_eq!(actions(&race(&sky, "RunInstances", zones)), ["create", "keep"]);
    assert_eq!(columns(&sky.ask("machines", json!({})), &["state"]), ["running", "terminated"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_protected_instance_gives_way_and_the_other_stays_protected() {
    let sky = Sky::ec2();
    sky.append("cloud.profiles", "  termination_protection: true\n");
    race(&sky, "RunInstances", ["availability_zone: eu-west-1a", "availability_zone: eu-west-1b"]);
    let machines = columns(&sky.ask("machines", json!({})), &["state", "protected"]);
    assert_eq!(machines, ["running true", "terminated false"]);
}

/// A run that has shown its plan for `a`, and comes to it after `resume`.
fn paused_before_a(sky: &Sky) -> Running {
    let held = sky.get("held");
    sky.file("site.map", "web:\n  - first\n  - a: {requires: first}\n");
    sky.inject("RunInstances", "pause", 1);
    let running =
        Running::start(&mut sky.command("cloud create --map cloud/site.map --yes --json"));
    eventually("the first is being made", || sky.get("held") != held);
    running
}

#[test]
#[ignore = "needs full test hosts"]
fn a_resumed_instance_is_never_terminated() {
    let sky = Sky::ec2();
    sky.append("cloud.profiles", "  wait_for_ip_timeout: 3\n");
    sky.kill_during("RunInstances", "cloud create web a --yes");
    let running = paused_before_a(&sky);
    sky.ask("double", json!({ "name": "a" }));
    sky.ask("resume", json!({}));
    let run = running.wait();
    assert_eq!(sky.machines(), ["a running", "a running", "first running"]);
    run.exits(1).says("`a` names several machines");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_third_controller_waits_to_see_which_of_two_instances_stays() {
    let sky = Sky::ec2();
    let running = paused_before_a(&sky);
    let mut other = sky.command("cloud create web a --yes");
    Run::of(other.env("PLAN_STATE_DIR", sky.world.scratch("other"))).ok();
    sky.ask("double", json!({ "name": "a" }));
    let loser = "i-00000000000000002";
    let looks = || {
        let calls = sky.calls("DescribeInstances");
        calls.iter().filter(|call| call["InstanceId.1"] == loser).count()
    };
    let before = looks();
    sky.ask("resume", json!({}));
    eventually("it has seen the loser running", || looks() > before);
    sky.ask("terminate", json!({ "request": { "InstanceId.1": loser } }));
    let made = rows(&running.wait().ok(), &["name", "action", "id"]);
    assert!(made.contains(&"a keep i-00000000000000003".to_owned()), "{made:?}");
}

#[test]
#[ignore = "needs full test hosts"]
fn an_instance_that_was_listed_too_late_to_be_seen_gives_way() {
    let sky = Sky::ec2();
    sky.append("cloud.profiles", "  wait_for_ip_timeout: 3\n");
    sky.set(json!({ "lag": 1000 }));
    sky.inject("RunInstances", "pause", 1);
    let running = Running::start(&mut sky.command("cloud create web a --yes"));
    eventually("the first is launched", || sky.get("held") == 1);
    sky.set(json!({ "lag": 0, "clock": sky.get("clock").as_f64().unwrap() + 1800.0 }));
    let mut other = sky.command("cloud create web a --yes");
    Run::of(other.env("PLAN_STATE_DIR", sky.world.scratch("other"))).ok().says("1 created");
    sky.ask("catch_up", json!({}));
    sky.ask("resume", json!({}));
    running.wait().ok().says("terminating i-00000000000000001");
    assert_eq!(columns(&sky.ask("machines", json!({})), &["state"]), ["terminated", "running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_used_token_never_stops_a_new_machine() {
    let sky = Sky::ec2();
    let create = || rows(&sky.run("cloud create web a --yes --json").ok(), &["name", "result"]);
    create();
    sky.ask("rename", json!({ "name": "a", "to": "kept" }));
    assert_eq!(create(), ["a created"]);
    // The terminated one is no longer listed, but its token is remembered.
    sky.run("cloud destroy a --yes").ok();
    sky.set(json!({ "lists_terminated": false }));
    assert_eq!(create(), ["a created"]);
    sky.run("cloud destroy a --yes").ok();
    sky.set(json!({ "clock": sky.get("clock").as_f64().unwrap() + 3600.0 }));
    sky.replace("cloud.profiles", "ami-1", "ami-2");
    sky.run("cloud create web a --yes").ok().never_says("waiting");
    assert_eq!(sky.machines(), ["a running", "a terminated", "a terminated", "kept running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn proxmox_starts_one_clone_and_again_after_a_destroy() {
    let sky = Sky::proxmox();
    let mut starts = 0;
    for settings in [["", ""], ["vmid: 200", "vmid: 300"], ["vmid: 300", ""]] {
        assert_eq!(actions(&race(&sky, "clone", settings)), ["create", "keep"]);
        starts += 1;
        assert_eq!((sky.machines(), sky.calls("start").len()), (vec!["a running".into()], starts));
        sky.run("cloud destroy a --yes").ok();
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn a_clone_that_another_run_left_unfinished_is_not_doubled() {
    let sky = Sky::proxmox();
    sky.append("cloud.providers", "  task_timeout: 3\n");
    sky.ask("gather", json!({ "on": "clone", "count": 2 }));
    let running = Running::start(&mut sky.command("cloud create web a --yes"));
    eventually("it has looked for the name", || sky.calls("nextid").len() == 1);
    let mark = r#"{"format":1,"id":"500","nonce":"0f","provider":"lab","profile":"web","unfinished":true}"#;
    let description = format!("Made by plan: {mark}");
    sky.ask("add", json!({ "vmid": "500", "name": "a", "description": description }));
    sky.run("cloud create web b --yes").ok();
    running.wait().exits(1).says("another run began it as 500");
    assert_eq!(sky.machines(), ["a stopped", "b running"]);
    let again = sky.run("cloud create web a --yes --json").ok();
    assert_eq!(rows(&again, &["action", "id", "state"]), ["resume 500 running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_name_that_is_taken_after_the_plan_is_left_to_its_machine() {
    for (sky, call) in [(Sky::ec2(), "RunInstances"), (Sky::proxmox(), "clone")] {
        sky.file("site.map", "web:\n  - first\n  - a: {requires: first}\n");
        sky.ask("inject", json!({ "on": call, "do": "pause" }));
        let running = Running::start(&mut sky.command("cloud create --map cloud/site.map --yes"));
        eventually("the first is being made", || sky.get("held") == 1);
        let mut other = sky.command("cloud create web a --yes");
        Run::of(other.env("PLAN_STATE_DIR", sky.world.scratch("other"))).ok();
        sky.ask("resume", json!({}));
        running.wait().ok().says("someone else has made it").says("Machines: 1 created");
        assert_eq!(sky.machines(), ["a running", "first running"]);
        assert_eq!(sky.journal().len(), 1);
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn three_controllers_among_random_faults_end_with_one_machine_of_each_name() {
    for (sky, call) in [(Sky::ec2(), "RunInstances"), (Sky::proxmox(), "clone")] {
        sky.ask("shake", json!({ "seed": 3, "rate": 0.05 }));
        sky.ask("gather", json!({ "on": call, "count": 9 }));
        let running = ["a b c", "c b a", "b c a"].map(|names| {
            let mut command = sky.command(&format!("cloud create web {names} --yes"));
            Running::start(command.env("PLAN_STATE_DIR", sky.world.scratch(names)))
        });
        running.into_iter().for_each(|running| drop(running.wait().ok()));
        assert_eq!(sky.machines(), ["a running", "b running", "c running"]);
    }
}

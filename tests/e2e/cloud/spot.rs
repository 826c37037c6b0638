//! Spot instances, and the requests that outlive them.

use std::fs;

use super::stand_in::*;
use crate::support::*;

const CREATE: &str = "cloud create web a --yes --json";
const DESTROY: &str = "cloud destroy a --yes";

fn sky(config: &str) -> Sky {
    let sky = Sky::ec2();
    sky.append("cloud.profiles", &format!("  spot_config: {{{config}}}\n"));
    sky
}

fn requests(sky: &Sky) -> Vec<String> {
    columns(&sky.get("spot_requests"), &["state"])
}

#[test]
#[ignore = "needs full test hosts"]
fn a_launch_has_its_price_and_a_refused_one_leaves_no_request() {
    let sky = sky("spot_price: 0.10, tag: {team: ops}");
    sky.append("cloud.profiles", "  wait_for_spot_timeout: 60\n");
    sky.run("cloud create web a --dry-run").ok().says("spot at up to $0.10").never_says("warning");
    sky.inject("RunInstances", "no_capacity", 1);
    sky.run(CREATE).exits(1).says("InsufficientInstanceCapacity");
    assert!(requests(&sky).is_empty() && sky.journal().is_empty());
    sky.inject("RunInstances", "lose", 1);
    sky.run(CREATE).ok();
    let request = &sky.get("spot_requests")[0];
    assert_eq!(columns(&json!([request]), &["type", "price"]), ["one-time 0.10"]);
    assert_eq!(columns(&json!([request["tags"]]), &["Name", "team"]), ["a ops"]);

    // EC2 takes it back.
    sky.ask("set_state", json!({ "name": "a", "state": "terminated" }));
    assert_eq!(rows(&sky.run(CREATE).ok(), &["result"]), ["created"]);
    sky.run(DESTROY).ok();
    assert_eq!(requests(&sky), ["closed", "cancelled"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_persistent_request_is_cancelled_before_its_instance_goes() {
    let sky = sky("type: persistent");
    sky.run(CREATE).ok();
    sky.inject("CancelSpotInstanceRequests", "refuse", 1);
    sky.run(DESTROY).exits(1).says("cancels sir-1").says("nothing was terminated");
    assert_eq!(sky.machines(), ["a running"]);
    sky.kill_during("CancelSpotInstanceRequests", DESTROY);
    sky.run(DESTROY).ok();
    sky.ask("fulfil", json!({}));
    assert_eq!(sky.machines(), ["a terminated"]);
    assert_eq!(rows(&sky.run(CREATE).ok(), &["result"]), ["created"]);
    assert_eq!(requests(&sky), ["cancelled", "active"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_request_whose_instance_was_terminated_by_hand_is_still_the_machine() {
    for (moment, state) in [("never", "requested"), ("early", "running"), ("late", "requested")] {
        let sky = sky("type: persistent");
        sky.run(CREATE).ok();
        fs::remove_file(&sky.journal()[0]).unwrap();
        sky.ask("set_state", json!({ "name": "a", "state": "terminated" }));
        sky.set(json!({ "lists_terminated": false }));
        if moment == "early" {
            sky.ask("fulfil", json!({}));
            assert!(
                sky.run("inventory -i @cloud/aws --json").ok().json()["hosts"]["a"].is_object()
            );
        }
        assert_eq!(rows(&sky.run(CREATE).ok(), &["action", "state"]), [format!("keep {state}")]);
        if moment == "late" {
            sky.inject("CancelSpotInstanceRequests", "fulfil", 1);
        }
        sky.run(DESTROY).ok();
        sky.ask("fulfil", json!({}));
        let states = columns(&sky.ask("machines", json!({})), &["state"]);
        assert_eq!(states, vec!["terminated"; if moment == "never" { 1 } else { 2 }]);
        assert_eq!(requests(&sky), ["cancelled"]);
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn mistakes_are_found_before_anything_is_made() {
    let sky = Sky::ec2();
    let profile = sky.read("cloud.profiles");
    for (config, error) in [
        ("{spot_prize: 1}", "did you mean `spot_price`?"),
        ("{spot_price: $1}", "dollars an hour"),
        ("{spot_price: 0}", "dollars an hour"),
        ("{type: forever}", "one of one-time, persistent"),
        ("{tag: {Name: b}}", "is set by plan"),
        ("cheap", "must be a map"),
        ("{}\n  termination_protection: true", "cannot have `termination_protection`"),
    ] {
        sky.file("cloud.profiles", &format!("{profile}  spot_config: {config}\n"));
        sky.run(CREATE).exits(2).says(error).says("cloud.profiles:6:");
    }
    assert_eq!(sky.get("calls"), json!([]));
}

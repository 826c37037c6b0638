//! A machine that the journal has is not taken for absent when the settings lead elsewhere.

use std::fs;

use super::stand_in::*;
use crate::support::*;

const CREATE: &str = "cloud create web a --yes --json";
const DESTROYS: [&str; 2] = ["cloud destroy a --yes", "cloud destroy --map cloud/site.map --yes"];

#[test]
#[ignore = "needs full test hosts"]
fn a_machine_is_found_in_its_old_region() {
    for destroy in DESTROYS {
        let sky = Sky::ec2();
        sky.file("site.map", "web: [a]\n");
        sky.run(CREATE).ok();
        sky.replace("cloud.providers", "eu-west-1", "us-west-2");
        let again = sky.run(CREATE).ok();
        assert_eq!(rows(&again, &["action", "account"]), ["keep 111111111111/eu-west-1"]);
        sky.run(destroy).ok();
        assert_eq!(sky.machines(), ["a terminated"]);
        assert_eq!(rows(&sky.run(CREATE).ok(), &["account"]), ["111111111111/us-west-2"]);
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn another_account_or_a_broken_provider_is_an_error() {
    let sky = Sky::ec2();
    sky.file("site.map", "web: [a]\n");
    sky.run(CREATE).ok();
    let entry = sky.journal()[0].display().to_string();
    let made = "`a` (i-00000000000000001) was made in 111111111111/eu-west-1";
    sky.set(json!({ "account": "222222222222" }));
    for line in [CREATE, DESTROYS[0], DESTROYS[1], "cloud destroy i-00000000000000001 --yes"] {
        sky.run(line).exits(1).says(made).says("another account").says(&entry);
    }
    sky.run("cloud list").ok().says(&format!("warning: {made}"));

    // Another provider may have a machine of that name.
    sky.append("cloud.providers", "test:\n  extends: aws\n");
    sky.append("cloud.profiles", "other:\n  extends: web\n  provider: test\n");
    sky.run("cloud create other a --dry-run").ok().says("1 to create");
    sky.run("cloud destroy a --provider test --yes").ok().says("no such machine");

    sky.replace("cloud.providers", "driver: ec2", "driver: EC2");
    sky.run(DESTROYS[0]).exits(1).says(made).says("`aws` cannot be used");
    assert_eq!(sky.machines(), ["a running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_clone_that_is_out_of_sight_is_an_error() {
    let sky = Sky::proxmox();
    sky.file("site.map", "web: [a]\n");
    sky.run(CREATE).ok();
    let path = &sky.journal()[0];
    let mut entry: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    entry["sent"] = json!(1);
    fs::write(path, entry.to_string()).unwrap();
    sky.set(json!({ "pool_only": true }));
    for line in [CREATE, DESTROYS[0], DESTROYS[1]] {
        sky.run(line).exits(1).says("`a` (100) was made in").says("cannot see by what");
    }
    sky.run("cloud list").ok().says("warning: `a` (100)");
    assert_eq!(sky.machines(), ["a running"]);
}

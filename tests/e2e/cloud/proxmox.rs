//! Proxmox when things go wrong.

use std::fs;

use super::stand_in::*;
use crate::support::*;

const CREATE: &str = "cloud create web a --yes --json";

#[test]
#[ignore = "needs full test hosts"]
fn a_clone_gets_its_settings() {
    let sky = Sky::proxmox();
    sky.replace("cloud.profiles", "pve1", "pve2");
    sky.append("cloud.profiles", "  cores: 4\n  disk: 40\n  onboot: yes\n  desc: A web server\n  clone_full: True\n  cipassword: p&s=%\n  sshkeys: [ssh-ed25519 AA+/= me@here]\n");
    sky.inject("start", "warn", 1);
    sky.inject("configure", "expire", 1);
    let run = sky.run(CREATE).ok().never_says("p&s");
    assert_eq!(rows(&run, &["id", "state", "location"]), ["100 running pve2"]);
    let machine = &sky.ask("machines", json!({}))[0];
    assert_eq!(
        columns(&json!([machine["config"]]), &["cores", "onboot", "cipassword", "sshkeys"]),
        ["4 1 p&s=% ssh-ed25519%20AA%2B%2F%3D%20me%40here"]
    );
    assert!(machine["config"]["description"].as_str().unwrap().starts_with("A web server\n"));
    assert_eq!(
        (&machine["resized"], &sky.calls("clone")[0]["full"]),
        (&json!("scsi0=40G"), &json!("1"))
    );
    assert_eq!(sky.calls("login").len(), 2);
    assert_eq!(rows(&sky.run("cloud list --json").ok(), &["private_ip"]), ["192.0.2.200"]);
    assert_eq!(rows(&sky.run(CREATE).ok(), &["action"]), ["keep"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn an_id_that_was_lost_is_left_alone() {
    for old in [false, true] {
        let sky = Sky::proxmox();
        sky.set(json!({ "old": old }));
        sky.inject("clone", "collide", 1);
        sky.inject("clone", "collide_in_task", 1);
        assert_eq!(rows(&sky.run(CREATE).ok(), &["id"]), ["102"]);
        sky.run("cloud destroy a rival-100 --yes").exits(1).says("1 destroyed");
        assert_eq!(sky.machines(), ["rival-100 stopped", "rival-101 stopped"]);
        sky.append("cloud.profiles", "  vmid: 101\n");
        sky.run(CREATE).exits(1).says("the `vmid` 101 is another machine's");
        assert_eq!(sky.calls("delete").len(), 1);
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn lost_replies_make_one_machine() {
    for pool_only in [false, true] {
        let sky = Sky::proxmox();
        sky.set(json!({ "pool_only": pool_only }));
        sky.append("cloud.profiles", "  pool: ci\n  cores: 2\n");
        for action in ["clone", "configure", "start", "stop", "delete"] {
            sky.inject(action, "drop", 1);
            sky.inject(action, "lose", 1);
        }
        sky.run(CREATE).ok();
        assert_eq!(sky.machines(), ["a running"]);
        sky.run("cloud destroy a --yes").ok();
        assert!(sky.machines().is_empty() && sky.journal().is_empty());
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn a_failed_task_is_reported_and_the_next_run_finishes() {
    let sky = Sky::proxmox();
    sky.inject("clone", "fail_task", 1);
    sky.run(CREATE).exits(1).says("the task qmclone failed: clone failed: no space left");
    assert!(sky.machines().is_empty() && sky.journal().is_empty());
    sky.inject("start", "fail_task", 1);
    sky.run(CREATE).exits(1).says("the task qmstart failed").says("run this again");
    assert_eq!(sky.machines(), ["a stopped"]);
    // The mark on the machine is enough where the journal has been lost.
    fs::remove_file(&sky.journal()[0]).unwrap();
    assert_eq!(rows(&sky.run(CREATE).ok(), &["action", "result"]), ["resume created"]);
    assert_eq!(sky.machines(), ["a running"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_run_that_is_killed_at_any_call_is_finished_by_the_next() {
    let sky = Sky::proxmox();
    sky.append("cloud.profiles", "  cores: 2\n  disk: 20\n");
    for action in ["clone", "configure", "resize", "start"] {
        let create = format!("cloud create web {action} --yes --json");
        sky.kill_during(action, &create);
        assert_eq!(rows(&sky.run(&create).ok(), &["action", "result"]), ["resume created"]);
    }
    assert_eq!(
        sky.machines(),
        ["clone running", "configure running", "resize running", "start running"]
    );

    sky.kill_during("clone", "cloud create web doomed --yes");
    sky.run("cloud destroy doomed --yes").ok();
    assert_eq!((sky.machines().len(), sky.journal().len()), (4, 4));
}

#[test]
#[ignore = "needs full test hosts"]
fn a_copy_or_a_successor_is_not_plans() {
    let sky = Sky::proxmox();
    sky.run(CREATE).ok();
    let description = &sky.ask("machines", json!({}))[0]["config"]["description"];
    sky.ask("add", json!({ "vmid": "101", "name": "copy", "description": description }));
    sky.ask("add", json!({ "vmid": "100", "name": "a" }));
    sky.run("cloud destroy a copy --yes").exits(1).says("only the machines that it made");
    assert_eq!(sky.machines(), ["a stopped", "copy stopped"]);
}

#[test]
#[ignore = "needs full test hosts"]
fn the_server_must_prove_itself_and_a_token_will_do() {
    let sky = Sky::proxmox();
    let provider = |lines: &str| {
        sky.file(
            "cloud.providers",
            &format!("lab:\n  driver: proxmox\n  url: 127.0.0.1\n  user: deploy@pve\n{lines}"),
        );
        sky.run("cloud list")
    };
    let token = "  token: plan=00000000-1111-2222-3333-444444444444\n";
    provider(token).exits(1).says("certificate").says("`ca_file`");
    provider(&format!("{token}  fingerprint: \"{}\"\n", "0".repeat(64)))
        .exits(1)
        .says("another fingerprint");
    assert_eq!(sky.get("calls"), json!([]));
    provider(&format!("{token}  fingerprint: {}\n", sky.get("fingerprint")))
        .ok()
        .says("No machines.");
    provider("  password: hunter2\n  verify_ssl: False\n")
        .exits(1)
        .says("401: authentication failure")
        .never_says("hunter2");
}

#[test]
#[ignore = "needs full test hosts"]
fn destroy_minds_protection_ha_and_locks() {
    let sky = Sky::proxmox();
    sky.append("cloud.providers", "  task_timeout: 30\n");
    sky.run(CREATE).ok();
    sky.ask("edit", json!({ "vmid": "100", "protection": 1 }));
    sky.run("cloud destroy a --yes").exits(1).says("so this will fail").says("--protection 0");
    assert_eq!(sky.machines(), ["a running"]);

    sky.ask("edit", json!({ "vmid": "100", "protection": 0, "lock": "clone" }));
    sky.replace("cloud.providers", "30", "0");
    sky.run("cloud destroy a --yes")
        .exits(1)
        .says("waiting for the clone that locks 100")
        .says("qm unlock 100");

    sky.ask("edit", json!({ "vmid": "100", "lock": null }));
    sky.replace("cloud.providers", "  task_timeout: 0\n", "");
    sky.set(json!({ "stop_delay": 5 }));
    sky.run("cloud destroy a --yes").ok().says("waiting for it to stop");
    assert_eq!((sky.machines().len(), sky.calls("stop").len()), (0, 1));
}

#[test]
#[ignore = "needs full test hosts"]
fn settings_that_cannot_work_are_refused_before_the_plan() {
    let sky = Sky::proxmox();
    let profile = sky.read("cloud.profiles");
    for (line, error) in [
        ("storage: fast", "`storage` needs `clone_full: true`"),
        ("clone_format: raw", "`clone_format` needs `clone_full: true`"),
        ("vmid: 500", "`vmid` gives 500 to both `a` and `b`"),
        ("ip_address: 192.0.2.9", "gives 192.0.2.9 to both"),
        ("ipconfig1: gw=192.0.2.1,ip=192.0.2.9/24", "gives 192.0.2.9 to both"),
    ] {
        sky.file("cloud.profiles", &format!("{profile}  {line}\n"));
        sky.run("cloud create web a b --yes").exits(2).says(error).says("cloud.profiles:5:");
    }
    assert_eq!(sky.get("calls"), json!([]));
}

#[test]
#[ignore = "needs full test hosts"]
fn the_stronger_block_wins_between_spellings() {
    let sky = Sky::proxmox();
    sky.file("cloud", "endpoint: https://127.0.0.1:8007\ncores: 2\nretries: 0\n");
    sky.append("cloud.profiles", "  cpus: 8\n  clone_full: true\n  storage: fast\n");
    sky.run(CREATE).ok().never_says("warning");
    assert_eq!(sky.calls("configure")[0]["cores"], "8");
    sky.append("cloud.profiles", "  cores: 4\n");
    sky.run(CREATE).ok().says("warning: `cpus` is not used where `cores` applies");
}

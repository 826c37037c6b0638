//! Users and their keys, and what root's journal means for other logins.

use super::systems::{Server, assert_same};
use super::*;

fn user(name: &str, more: Value) -> Value {
    let mut step = json!({ "op": "server.user", "user": name });
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

#[test]
#[ignore = "needs full test hosts"]
fn a_dropped_key_is_listed_and_pruned() {
    let server = Server::start("");
    let (world, file) = (&server.world, "/home/plain/.ssh/authorized_keys");
    let keys = |keys: &[&str]| {
        let keys = Vec::from_iter(keys.iter().map(|it| format!("ssh-rsa AAAA{it}")));
        json!({ "op": "server.user_authorized_keys", "user": "plain", "public_keys": keys })
    };
    let present = || server.sh(&format!("cut -d' ' -f2 {file}"));
    server.sh(&format!("echo ssh-rsa AAAAfound > {file}"));
    world.steps(json!([keys(&["found", "stays", "leaves bob@laptop"])])).apply(&[]).ok();

    // A step that does not run, or that writes the file by other means, may still want the key.
    let skipped = when_changed(keys(&["found", "leaves"]), 0);
    let line = json!({ "op": "files.line", "path": file, "line": "ssh-rsa AAAAleaves bob@laptop" });
    for other in [skipped, line] {
        world.steps(json!([keys(&["stays"]), other])).plan(&[]).ok().never_says("No longer");
    }

    let listed = format!("the key …AAAAleaves of plain in {file} (bob@laptop): `--prune` would");
    world.steps(json!([keys(&["stays new comment"])]));
    let found = format!("the key …AAAAfound of plain in {file}: no longer managed");
    world.apply(&[]).ok().says(&listed).says(&found).never_says("AAAAstays of");
    world.apply(&["--prune"]).ok();
    assert_eq!(present(), "AAAAfound\nAAAAstays\n");
    world.plan(&[]).ok().never_says("No longer");
    world.undo(&["--yes"]).ok().says("gives back access");
    world.plan(&[]).ok().says(&listed);

    // What the deploy itself removes needs no listing.
    let mut only = keys(&["new"]);
    only["delete_keys"] = json!(true);
    world.steps(json!([only])).apply(&[]).ok().never_says("No longer");
    world.plan(&[]).ok().never_says("No longer");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_new_user_who_was_changed_since_is_not_undone_but_is_pruned() {
    let server = Server::start("");
    let names = ["ann", "bob", "cy", "dee", "eve"];
    let mut steps = names.map(|name| user(name, json!({}))).to_vec();
    steps.push(user("ann", json!({ "comment": "Ann", "public_keys": "ssh-rsa AAAAx" })));
    let (world, run) = (&server.world, applied(&server.world, json!(steps)));
    world
        .history(&[&run, "--diff-private"])
        .ok()
        .says("+ssh-rsa AAAAx")
        .never_says("+++ /home/bob/.bashrc");
    server.sh("set -e; chsh -s /bin/bash ann; usermod -aG users bob
        for name in cy dee; do systemd-run -p Type=exec -p User=$name sleep 999; done");
    let users =
        || server.sh("tail -n 5 /etc/passwd | cut -d: -f1 | grep -xE 'ann|bob|cy|dee|eve' || :");
    world
        .undo(&["--check"])
        .exits(1)
        .says("the user ann, of server.user ann: it has changed since")
        .says("the user bob, of server.user bob: it has changed since")
        .says("undo: server.user eve (the user eve)");

    // Two are refused, and hold up no other.
    world
        .steps(json!([]))
        .apply(&["--prune"])
        .ok()
        .says("`cy` has processes")
        .says("`dee` has processes");
    assert_eq!(users(), "cy\ndee\n");
    let undone = world.undo(&["--yes"]).ok();
    undone.says("prune the user bob (the group bob)").says("prune the user bob (the user bob)");
    world.plan(&[]).ok().says("the user bob: `--prune` would remove it");
}

#[test]
#[ignore = "needs full test hosts"]
fn what_root_made_is_not_forgotten_when_no_step_becomes_root() {
    let server = Server::start("");
    let world = server.as_admin(json!([user("ann", json!({}))]));
    let run = world.apply(&["--json"]).ok().json()["run"].as_str().unwrap().to_owned();
    let warning = "what this deploy made as root is not listed";
    server.as_admin(json!([])).plan(&["--check"]).ok().says(warning);

    world.hosts(json!({ "host": { "ssh_user": "plain", "steps": [put("own", "")] } }));
    let own = world.apply(&["--json"]).ok().json()["run"].as_str().unwrap().to_owned();
    world.history(&[]).ok().says(&own).never_says(&run).says("root's runs are left out");
    world.undo(&["--yes"]).exits(2).says("this login cannot read root's");

    // The host's data gives the way to root, though no step takes it.
    world.hosts(json!({ "host": { "ssh_user": "admin", "_sudo": true, "steps": [] } }));
    world.apply(&["--prune"]).ok().says("the user ann: this plan removes it").never_says(warning);
    server.as_admin(json!([])).plan(&[]).ok().never_says(warning);
    server.sh("! id ann");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_removed_account_gets_its_id_back_from_a_new_one() {
    let server = Server::start("");
    server.sh("useradd -u 2000 leaver; groupadd -g 3000 old");
    let before = server.state();
    let steps = json!([
        user("leaver", json!({ "present": false })),
        { "op": "server.group", "group": "old", "present": false },
        user("joiner", json!({ "uid": 2000 })),
        { "op": "server.group", "group": "new", "gid": 3000 },
    ]);
    applied(&server.world, steps);
    server.world.undo(&["--yes"]).ok().never_says("Not taken back");
    assert_same(&server.state(), &before, "after the undo");
}

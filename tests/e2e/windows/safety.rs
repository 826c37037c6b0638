//! Drift, the lock, owed steps and cut connections.

use std::fs;
use std::sync::Arc;

use plan_test_hosts::{ASKER_PASSWORD, Lab, Proxy};

use super::*;

const SAVED: &str = "../saved.plan";

fn leftovers(world: &World) -> Vec<String> {
    let paths = snapshot(&world.sshd().drive()).into_keys().map(|path| path.display().to_string());
    paths.filter(|path| path.contains(".plan-") || path.contains("plan-apply")).collect()
}

#[test]
fn a_saved_plan_refuses_drift_and_runs_once() {
    let world = windows();
    world.write(r"C:/a.txt", "old").write("C:/doomed/inner/x", "1");
    let remove = json!({ "op": "files.directory", "path": r"C:\doomed", "present": false });
    steps(&world, json!([put(r"C:\a.txt", "new"), remove])).plan(&["--out", SAVED]).ok();
    let apply = || world.run(&["apply", SAVED, "--yes"]);
    world.write("C:/doomed/inner/x", "precious");
    apply().exits(1).says(r"C:\doomed has changed since the plan was made");
    assert_eq!(world.read("C:/a.txt"), "old");
    world.plan(&["--out", SAVED]).ok();
    apply().ok().says("2 changed");
    apply().ok().says("already been applied");
    assert!(world.read("C:/a.txt") == "new" && !world.has("C:/doomed"));
    assert_eq!(
        world.sshd().log().matches("Accepted publickey").count(),
        5,
        "the shell was saved too"
    );
}

#[test]
fn a_write_that_is_rejected_or_overtaken_changes_nothing_and_its_reload_stays_owed() {
    let world = windows();
    world.write(home("checked"), "old").write(home("raced"), "old");
    let reload = json!({ "op": "server.shell", "_name": "Reload", "commands": "Add-Content reloads x", "_when": { "changed": 0 } });
    steps(
        &world,
        json!([
            put("conf", "a"),
            failing(with(put("checked", "bad"), "validate", "(Get-Content %s) -eq 'good'")),
            with(put("raced", "new"), "validate", "Set-Content raced mine; Test-Path %s"),
            reload,
        ]),
    );
    let run = world
        .apply(&["--json"])
        .exits(1)
        .says("`validate` rejected")
        .says("changed while the plan was being applied");
    assert_eq!(run.results(), "changed failed failed not_run");
    assert_eq!([world.read(home("checked")), world.read(home("raced"))], ["old", "mine\n"]);
    assert_eq!(leftovers(&world), [""; 0]);
    let state = world.path(home("AppData/Local/plan/v2"));
    let notes = || snapshot(&state).into_values().filter(|entry| entry.contains("Reload")).count();
    assert_eq!(notes(), 1);
    steps(&world, json!([put("conf", "a"), reload])).apply(&[]).ok().explains(Cause::Owed);
    assert_eq!((world.read(home("reloads")), notes()), ("x\n".to_owned(), 0));
}

#[test]
fn one_apply_at_a_time_and_a_stale_lock_counts_for_nothing() {
    let world = windows();
    world.write("C:/ProgramData/plan-apply.v1.0123.45", "before a power cut\n");
    let wait =
        "Set-Content waiting ''; while (-not (Test-Path go)) { Start-Sleep -Milliseconds 50 }";
    let first = steps(&world, json!([shell(wait)])).start_apply(&[]);
    eventually("the first is running", || world.has(home("waiting")));
    world
        .apply(&["--lock-timeout", "0s"])
        .exits(1)
        .says("another apply is running on this host")
        .says(", since 2");
    world.write(home("go"), "");
    first.wait().ok();
    assert_eq!(leftovers(&world), [""; 0]);
}

#[test]
fn an_upload_that_is_cut_or_fails_leaves_the_old_file() {
    let world = windows();
    let proxy = Proxy::start(world.sshd().port());
    world.add_to_project("big", "n".repeat(2 << 20)).write("C:/app/big", "old");
    let upload = |dest: &str| json!({ "op": "files.put", "src": "big", "dest": dest });
    let host = json!({ "steps": [upload(r"C:\app\big")], "ssh_port": proxy.port(), "ssh_shell": "powershell" });
    proxy.cut_after(Some(1 << 20));
    world.hosts(json!({ "host": host })).apply(&[]).exits(1).says("the connection was lost");
    eventually("the shell has ended", || {
        fs::read_dir(world.scratch("lock")).unwrap().next().is_none()
    });
    assert_eq!((world.read("C:/app/big"), leftovers(&world)), ("old".to_owned(), Vec::new()));

    // The first step takes the second's folder away, so its upload arrives with nowhere to go.
    let sabotage = with(put("a", ""), "validate", r"Remove-Item -Recurse ../../app; Test-Path %s");
    steps(&world, json!([sabotage, failing(upload(r"C:\app\other")), put("after", "b")]));
    assert_eq!(world.apply(&["--json"]).ok().results(), "changed failed changed");
}

#[test]
#[ignore = "needs full test hosts"]
fn win_password_logs_in_and_what_is_unreadable_is_never_absent() {
    let lab = Arc::new(Lab::start());
    let (machine, world) = (lab.host("host"), World::in_lab(lab.clone()));
    machine.pose_as_windows("asker");
    machine.run("cd /home/asker; rm -r .ssh; install -d -m 700 C:/closed; touch C:/closed/a");
    let host = |password: &str, steps: Value| {
        world.hosts(json!({ "host": { "win_username": "asker", "win_password": password, "steps": steps } }))
    };
    let remove =
        |op: &str, path: &str| failing(json!({ "op": op, "path": path, "present": false }));
    let steps = json!([
        remove("files.file", r"C:\closed\a"),
        remove("files.directory", r"C:\closed"),
        put("a", "b")
    ]);
    let run = host(ASKER_PASSWORD, steps).apply(&["--json"]).ok();
    let run = run
        .says(r"cannot read C:\closed\a: ")
        .says(r"cannot read C:\closed: ")
        .never_says(ASKER_PASSWORD);
    assert_eq!(run.results(), "failed failed changed");
    assert_eq!(machine.run("cat /home/asker/C:/Users/tester/a").stdout, b"b");
    host("wrong", json!([])).plan(&[]).exits(1).says("the host refused the SSH password");
}

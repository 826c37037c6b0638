//! One apply at a time on a host.

use std::sync::Arc;

use plan_test_hosts::{FullHost, Lab};
use rustix::process::Signal;

use crate::apply::WAIT;
use crate::support::*;

const REFUSAL: &str = "another apply is running on this host";

fn shell(command: &str) -> Value {
    json!({ "op": "server.shell", "commands": command })
}

fn start_waiting(world: &World, step: Value) -> Running {
    let run = world.steps(json!([step])).start_apply(&[]);
    eventually("the first apply is running", || world.has("waiting"));
    run
}

fn try_another(world: &World) -> Run {
    world.steps(json!([shell("touch ran")])).apply(&["--lock-timeout", "0.3"])
}

#[test]
fn a_host_stays_locked_until_the_last_command_of_a_killed_run_has_ended() {
    for (world, signal) in [
        (World::ssh(Flavour::Dash), Signal::KILL),
        (World::ssh(Flavour::BusyBox), Signal::HUP),
        (World::local(), Signal::KILL),
    ] {
        let first = start_waiting(&world, shell(WAIT));
        try_another(&world).exits(1).says(REFUSAL).says("its shell is process");
        world.plan(&[]).ok();
        first.signal(signal);
        assert_eq!(first.wait().code, None);
        try_another(&world).exits(1).says(REFUSAL).says(": touch waiting; until");
        assert!(!world.has("ran"));
        world.write("go", "").apply(&["--lock-timeout", "60"]).ok();
        assert_eq!(snapshot(&world.scratch("lock")), [].into());
    }
}

#[test]
fn nothing_is_renamed_into_place_once_a_killed_run_has_let_go() {
    let world = World::ssh(Flavour::Dash);
    let validate = format!("{WAIT}; test -s %s");
    let put =
        json!({ "op": "files.put", "dest": "conf", "content": "first", "validate": validate });
    let first = start_waiting(world.write("conf", "old"), put);
    first.signal(Signal::KILL);
    first.wait();
    try_another(&world).exits(1).says(REFUSAL);
    world.write("go", "").steps(json!([shell("cp conf seen; sleep 0.3; cmp conf seen")]));
    world.apply(&["--lock-timeout", "60"]).ok();
}

#[test]
fn a_daemon_that_a_step_starts_does_not_hold_the_lock() {
    for flavour in Flavour::ALL {
        let world = World::ssh(flavour);
        let daemon =
            "(until [ -e end ] || [ ! -e waiting ]; do sleep 0.1; done; echo late; touch lived) &";
        let first = start_waiting(&world, shell(&format!("touch waiting; {daemon} {WAIT}")));
        first.signal(Signal::KILL);
        first.wait();
        world.write("go", "").steps(json!([shell("true")])).apply(&["--lock-timeout", "60"]).ok();
        world.write("end", "");
        eventually("the daemon has lived on", || world.has("lived"));
    }
}

#[test]
fn what_a_refusal_says_breaks_the_lock() {
    let world = World::local();
    let first = start_waiting(&world, shell(WAIT));
    first.signal(Signal::KILL);
    first.wait();
    let refusal = try_another(&world).exits(1);
    let (_, command) = refusal.stderr.split_once("run as root there: ").unwrap();
    Run::of(std::process::Command::new("sh").args(["-ec", command.lines().next().unwrap()])).ok();
    try_another(&world).ok();
}

#[test]
fn the_lock_of_a_shell_that_was_killed_outright_counts_for_nothing() {
    let world = World::local();
    world.steps(json!([shell("cp ../lock/* ..")])).apply(&[]).ok();
    let entry = snapshot(&world.scratch(""))
        .into_keys()
        .find(|path| path.to_string_lossy().starts_with("plan-apply"))
        .unwrap();
    std::fs::rename(world.scratch("").join(&entry), world.scratch("lock").join(&entry)).unwrap();
    world.steps(json!([shell("true")])).apply(&["--lock-timeout", "0"]).ok();
    assert_eq!(snapshot(&world.scratch("lock")), [].into());
}

/// A full host that hides each user's processes from the others.
struct Hardened {
    world: World,
    host: FullHost,
}

impl Hardened {
    fn start() -> Hardened {
        let lab = Arc::new(Lab::start());
        let hardened = Hardened { host: lab.host("host"), world: World::in_lab(lab) };
        assert!(hardened.holds("mount -o remount,hidepid=2 /proc; mkdir -m 777 /srv/t"));
        hardened
    }

    fn holds(&self, script: &str) -> bool {
        self.host.run(script).status.success()
    }

    /// `who` is a login, with `+` for sudo.
    fn start_apply(&self, who: &str, command: &str) -> Running {
        let (login, sudo) = (who.trim_end_matches('+'), who.ends_with('+'));
        let step = json!({ "op": "server.shell", "commands": command, "_chdir": "/srv/t" });
        let data = json!({ "ssh_user": login, "_sudo": sudo, "steps": [step] });
        self.world.hosts(json!({ "host": data })).start_apply(&["--lock-timeout", "0.3"])
    }

    fn is_kept_out(&self, who: &str) -> bool {
        let run = self.start_apply(who, "true").wait();
        assert!(run.code == Some(0) || run.stderr.contains(REFUSAL), "{run}");
        run.code != Some(0)
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn everyone_waits_for_root_and_root_for_no_other_user() {
    let hardened = Hardened::start();
    let others = ["root", "admin+", "admin", "plain"];
    for (holder, kept_out) in [
        ("root", [true, true, true, true]),
        ("admin+", [true, true, true, true]),
        ("admin", [false, true, true, true]),
        ("plain", [false, false, true, true]),
    ] {
        let first = hardened.start_apply(holder, &format!("rm -rf /tmp/* 2>&-; {WAIT}"));
        eventually("the first apply is running", || hardened.holds("test -e /srv/t/waiting"));
        first.signal(Signal::KILL);
        first.wait();
        assert_eq!(others.map(|who| hardened.is_kept_out(who)), kept_out, "held by {holder}");
        hardened.host.write("/srv/t/go", "");
        let entries = "find /run /dev/shm /tmp -name 'plan-apply.*' | grep .";
        eventually("no entry is left", || !hardened.holds(entries));
        assert!(hardened.holds("rm /srv/t/*"));
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn an_entry_in_the_first_releases_form_binds_root_only_if_it_is_roots_or_the_logins() {
    let hardened = Hardened::start();
    for (owner, kept_out) in
        [("root", [true, true]), ("admin", [false, true]), ("plain", [false, false])]
    {
        assert!(hardened.holds(&format!(
            "set -e; rm -f /tmp/plan-apply.*
            entry=/tmp/plan-apply.v1.0123.1.$(cut -d' ' -f22 /proc/1/stat).$(cat /proc/sys/kernel/random/boot_id)
            echo someone > $entry; chown {owner} $entry"
        )));
        assert_eq!(["root", "admin+"].map(|who| hardened.is_kept_out(who)), kept_out, "{owner}");
    }
    assert!(hardened.holds("rm /tmp/plan-apply.*; echo old > /tmp/plan-apply.v1.0123.99999.1.x"));
    assert!(!hardened.is_kept_out("plain"));
}

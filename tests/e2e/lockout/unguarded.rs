//! Where the guard cannot work, is not wanted, or is not needed.

use plan_core::Unguarded;

use super::side_by_side;
use super::site::*;
use crate::support::*;

fn note(why: Unguarded) -> Note {
    Note::Unguarded { why }
}

#[test]
fn a_local_step_says_that_it_is_unguarded_and_runs() {
    let world = World::local();
    world.wrap_tool("nft", "touch ran");
    world.steps(json!([shell("nft --version")]));
    world.apply(&[]).ok().explains(note(Unguarded::Local));
    assert!(world.has("ran"));
    world.steps(json!([shell("true")])).apply(&[]).ok().never_says("unguarded");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_step_runs_unguarded_only_if_its_row_says_so() {
    side_by_side!(turned_off_or_impossible, not_needed_or_not_safe);
}

fn turned_off_or_impossible() {
    let site = Site::new();
    let sudoers = |name: &str| put(&format!("/etc/sudoers.d/{name}"), "");
    let off = json!({ "op": "server.new_login", "guarded": false });
    site.deploy(json!([off, sudoers("a")])).plan(&[]).ok().explains(note(Unguarded::TurnedOff));
    let mut elsewhere = sudoers("a");
    elsewhere["_on"] = json!("host");
    let own = json!({ "ssh_user": "admin", "_sudo": true, "steps": [] });
    let other = json!({ "ansible_host": "host", "steps": [elsewhere] });
    site.world.hosts(json!({ "host": own, "other": other }));
    site.world.plan(&[]).ok().explains(note(Unguarded::Delegated));
    site.deploy_with(json!({ "_sudo": false }), json!([shell("sudo touch /etc/sudoers.d/b")]));
    site.world.apply(&[]).ok().explains(note(Unguarded::NoRoot));

    // From here on only the session that is open works, as with a code that is good once.
    let once = shell("sh /srv/once");
    site.sh("echo mv /home/admin/.ssh /home/admin/used > /srv/once");
    let run = site.deploy(json!([once, sudoers("c")])).apply(&["--json"]).ok();
    assert!(run.reasons().contains(&note(Unguarded::TrialFailed).into()), "{run}");
    site.sh("test -e /etc/sudoers.d/c && mv /home/admin/used /home/admin/.ssh");

    let lose_sudo = json!([put("/etc/sudoers.d/test-users", "")]);
    let saved = site.sh("cat /etc/sudoers.d/test-users");
    site.deploy(lose_sudo.clone()).apply(&["--no-lockout-guard"]).ok();
    assert!(!site.lets_in(&[]));
    site.sh(&format!("echo '{saved}' > /etc/sudoers.d/test-users"));
    site.deploy_with(json!({ "plan_lockout_guard": false }), lose_sudo).apply(&[]).ok();
    assert!(!site.lets_in(&[]));
}

fn not_needed_or_not_safe() {
    let site = Site::new();
    let logins = || site.sh("journalctl --sync; journalctl -u ssh | grep -c Accepted || :");
    let apply = |user: &str, flags: &[&str]| {
        let step = json!({ "op": "server.user", "user": user, "public_keys": "ssh-rsa AAAAx" });
        // With a journal, the second run would also look at what the first has left.
        let flags = [&["--stats", "--no-journal"], flags].concat();
        site.deploy(json!([step, put(&format!("/etc/{user}"), "")]))
            .apply(&flags)
            .ok()
            .round_trips()
    };
    assert_eq!(apply("ann", &[]), apply("bob", &["--no-lockout-guard"]));
    assert_eq!(logins(), "2");

    let data = json!({ "plan_state_dir": "/home/plain/state" });
    let run = site.deploy_with(data, json!([put("/etc/sudoers.d/a", "")])).apply(&[]).exits(1);
    run.says("users other than root can write to /home/plain").says("--no-lockout-guard");
    site.sh("test ! -e /etc/sudoers.d/a");
    assert_eq!(site.sh("ls -A /home/plain/state | cut -d- -f1"), "journal\nroots");
}

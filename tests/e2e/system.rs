//! Accounts, services and settings: what `tests/cases` cannot say of them.

use std::sync::Arc;

use plan_test_hosts::{Lab, System};

use crate::support::*;

#[test]
#[ignore = "needs full test hosts"]
fn round_trips_do_not_grow_with_accounts_and_services() {
    let lab = Arc::new(Lab::start());
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    assert!(host.run("apt-get install -y cron").status.success());
    let group = |n: usize| {
        let name = format!("app{n}");
        let unit = format!("/etc/systemd/system/{name}.service");
        [
            json!({ "op": "server.group", "group": name, "gid": 5000 + n }),
            json!({ "op": "server.user", "user": name, "groups": "users", "password": "*" }),
            json!({ "op": "server.user_authorized_keys", "user": name, "public_keys": "ssh-rsa AAAAx" }),
            json!({ "op": "crontab.crontab", "command": name }),
            json!({ "op": "files.put", "dest": unit, "content": "[Service]\n", "user": name }),
            json!({ "op": "systemd.service", "service": name }),
        ]
    };
    let trips = |groups: usize| {
        let steps: Vec<Value> = (0..groups).flat_map(group).collect();
        world.hosts(json!({ "host": { "steps": steps } }));
        let summary = format!("{} to change, 0 conditional", steps.len());
        let stderr = world.plan(&["--stats"]).ok().says(&summary).stderr;
        let count = stderr.lines().last().unwrap().strip_prefix("round trips: ").unwrap();
        count.parse::<u32>().unwrap()
    };
    let (few, many) = (trips(2), trips(20));
    assert_eq!(few, many);
    assert!(many <= 10, "{many}");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_hash_is_in_no_reason_and_no_error() {
    let lab = Arc::new(Lab::start());
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let spy = "printf '#!/bin/sh\\necho \"$@\" > /run/arguments; cat > /run/input; exit 1\\n'";
    assert!(host.run(&format!("{spy} > /usr/sbin/chpasswd")).status.success());
    let step = json!({ "op": "server.user", "user": "plain", "password": "$6$salt$digest" });
    world.hosts(json!({ "host": { "steps": [step] } }));
    world.apply(&["--diff"]).exits(1).explains(Verb::Set.the("password")).never_says("salt");
    assert_eq!(host.run("cat /run/arguments /run/input").stdout, b"-e\nplain:$6$salt$digest\n");
}

#[test]
fn accounts_and_sockets_are_read_on_every_shell() {
    for flavour in [Flavour::Dash, Flavour::BusyBox] {
        let world = World::ssh(flavour);
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        world.steps(json!([
            { "op": "server.user", "user": "root", "uid": 0, "group": 0 },
            { "op": "server.user", "user": "no-such-user", "present": false },
            { "op": "server.group", "group": "root", "gid": 0 },
            { "op": "server.wait", "port": listener.local_addr().unwrap().port() },
        ]));
        assert_eq!(world.verdicts(), "unchanged unchanged unchanged unchanged");
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn a_name_and_a_kernel_parameter_last_through_a_boot_of_debian_13() {
    let lab = Arc::new(Lab::start());
    let (host, world) = (lab.host_of(System::Debian13, "host"), World::in_lab(lab.clone()));
    let (ttl, file) = ("/proc/sys/net/ipv4/ip_default_ttl", "/etc/sysctl.conf");
    world.hosts(json!({ "host": { "steps": [
        { "op": "server.hostname", "hostname": "renamed" },
        { "op": "server.sysctl", "key": "net.ipv4.ip_default_ttl", "value": 77, "persist": true, "persist_file": file },
        { "op": "server.shell", "commands": format!("echo 64 > {ttl}; hostname other") },
        { "op": "server.reboot" },
    ] } }));
    world.apply(&[]).ok();
    assert_eq!(host.run(&format!("uname -n; cat {ttl}")).stdout, b"renamed\n77\n");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_failed_wait_shows_only_the_failing_unit_s_journal_and_no_script() {
    let lab = Arc::new(Lab::start());
    let (_host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let unit = "[Service]\nExecStart=/bin/sh -c 'echo no database; sleep 0.6; exit 1'\n";
    world.hosts(json!({ "host": { "steps": [
        { "op": "files.put", "dest": "/etc/systemd/system/app.service", "content": unit },
        { "op": "systemd.service", "service": "app" },
        { "op": "systemd.service", "service": "ssh" },
        { "op": "server.wait", "port": 8080, "within": 2 },
    ] } }));
    let run = world.apply(&[]).exits(1).says("port 8080 did not open within 2 s");
    let run = run.says("the journal of app.service").says("no database");
    run.never_says("the journal of ssh.service").never_says("/proc/net");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_saved_plan_keeps_later_edits_to_what_is_not_a_file() {
    let lab = Arc::new(Lab::start());
    let (host, world) = (lab.host("host"), World::in_lab(lab.clone()));
    let before = "apt-get install -y cron git && git init -qb main /srv/origin && cd /srv/origin && touch f g \
        && git add . && git -c user.name=a -c user.email=a@b commit -qm a && git clone -q . ../co";
    assert!(host.run(before).status.success());
    let job = json!({ "op": "crontab.crontab", "command": "new", "cron_name": "a" });
    let cases = [
        (job, "printf '# plan: a\\n* * * * * WORD\\n' | crontab -"),
        (
            json!({ "op": "git.config", "key": "user.name", "value": "new" }),
            "git config --global user.name WORD",
        ),
        (json!({ "op": "server.user", "user": "plain", "password": "*" }), "usermod -p WORD plain"),
        (
            json!({ "op": "git.repo", "src": "/srv/origin", "dest": "/srv/co", "force": true }),
            "echo WORD > /srv/co/f",
        ),
        (
            json!({ "op": "files.file", "path": "/srv/one", "mode": "644" }),
            "touch /srv/one; chmod 600 /srv/one; [ WORD = old ] || ln /srv/one /srv/two",
        ),
    ];
    for (step, edit) in cases {
        world.hosts(json!({ "host": { "steps": [step] } }));
        let save = || world.plan(&["--out", "../saved.plan"]).ok();
        let apply = || world.run(&["apply", "../saved.plan", "--yes"]);
        assert!(host.run(&edit.replace("WORD", "old")).status.success());
        save();
        assert!(host.run(&edit.replace("WORD", "hotfix")).status.success());
        apply().exits(1).says("has changed since the plan was made");
        save();
        apply().ok().says("1 changed");
    }
}

//! Accounts, units, cron jobs, settings and packages, on full hosts.

use std::sync::Arc;

use plan_test_hosts::{FullHost, Lab};

use super::*;

pub struct Server {
    pub world: World,
    pub host: FullHost,
}

impl Server {
    pub fn start(packages: &str) -> Server {
        let lab = Arc::new(Lab::start());
        let server = Server { host: lab.host("host"), world: World::in_lab(lab) };
        if !packages.is_empty() {
            server.sh(&format!("DEBIAN_FRONTEND=noninteractive apt-get install -y {packages}"));
        }
        server
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.host.run(script);
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// As `admin`, where each step asks for sudo itself.
    pub fn as_admin(&self, steps: Value) -> &World {
        let with_sudo = |step: &Value| {
            let mut step = step.clone();
            step["_sudo"] = json!(true);
            step
        };
        let steps = Vec::from_iter(steps.as_array().unwrap().iter().map(with_sudo));
        self.world.hosts(json!({ "host": { "ssh_user": "admin", "steps": steps } }))
    }

    /// Accounts, crontabs, the units called `app…`, and the files below /home and /srv.
    pub fn state(&self) -> String {
        self.sh(r#"sort /etc/passwd; cut -d: -f1,2 /etc/shadow | sort
            while IFS=: read -r name _ id members; do echo $name $id $(echo $members | tr , '\n' | sort); done < /etc/group | sort
            grep -rv '^# [(D]' /var/spool/cron/crontabs | sort
            for unit in app1 app2 app3; do echo $unit $(systemctl is-active $unit) $(systemctl is-enabled $unit 2>/dev/null | grep -v not-found); done
            cat /proc/sys/net/ipv4/ip_default_ttl; hostname
            find /home /srv /etc/systemd/system /etc/sysctl.d /etc/hostname -path /srv/packages -prune -o ! -name .sudo_as_admin_successful -printf '%p %y %m %U:%G %l\n' -type f -exec md5sum {} + | sort"#)
    }
}

#[track_caller]
pub fn assert_same(now: &str, wanted: &str, when: &str) {
    let only_in = |one: &str, other: &str| {
        Vec::from_iter(
            one.lines().filter(|it| !other.lines().any(|line| line == *it)).map(String::from),
        )
    };
    assert!(
        now == wanted,
        "lost {:#?}\ngained {:#?}\n{when}",
        only_in(wanted, now),
        only_in(now, wanted)
    );
}

pub fn unit(name: &str, command: &str) -> Value {
    let text = format!(
        "[Service]\nExecStart=/bin/sh -c '{command}; exec sleep 999'\n[Install]\nWantedBy=multi-user.target\n"
    );
    put(&format!("/etc/systemd/system/{name}.service"), &text)
}

#[test]
#[ignore = "needs full test hosts"]
fn a_whole_system_comes_back() {
    let server = Server::start("cron");
    server.sh("set -e; useradd -m -G users -c 'Old Hand' -p '$6$salt$old' leaver; groupadd -g 4000 team; usermod -aG team plain
        echo '1 2 * * * first\n3 4 * * * second' | crontab -u plain -");
    server
        .world
        .steps(json!([unit("app1", "cat /srv/conf >> /run/read"), put("/srv/conf", "old\n"),
        { "op": "systemd.service", "service": "app1" }]))
        .apply(&[])
        .ok();
    let before = server.state();
    let world = server.as_admin(json!([
        { "op": "apt.packages", "packages": ["hello"] },
        put("/srv/conf", "new\n"),
        when_changed(json!({ "op": "systemd.service", "service": "app1", "restarted": true }), 1),
        { "op": "server.user", "user": "fresh", "groups": ["users"], "public_keys": ["ssh-rsa AAAAx"], "password": "$6$a$b" },
        unit("app2", "true"),
        { "op": "systemd.service", "service": "app2", "enabled": true },
        { "op": "server.user", "user": "leaver", "present": false, "remove_home": true },
        { "op": "server.user", "user": "asker", "shell": "/usr/sbin/nologin", "password": "$6$salt$new" },
        { "op": "server.group", "group": "team", "present": false },
        { "op": "crontab.crontab", "command": "first", "user": "plain", "present": false },
        { "op": "crontab.crontab", "command": "backup", "cron_name": "backup" },
        { "op": "server.sysctl", "key": "net.ipv4.ip_default_ttl", "value": 70, "persist": true },
        { "op": "server.hostname", "hostname": "renamed" },
    ]));
    world.apply(&[]).ok();
    let after = server.state();
    assert_eq!(server.sh("stat -c '%a %U' /var/lib/plan/journal; ls -A /home/admin/.local/state/plan 2>/dev/null || :"), "700 root\n");
    world.history(&[]).ok().says("13 steps");

    // A colleague takes it back, who logs in as somebody else.
    world.hosts(json!({ "host": {} }));
    let undone = world.undo(&["--yes", "-v"]).ok().never_says("Not taken back").never_says("$6$");
    undone
        .says("gives back access that was revoked: the user leaver")
        .says("revoked: the password of asker");
    assert_same(&server.state(), &before, "after the undo");
    assert_eq!(server.sh("cat /run/read; command -v hello || :"), "old\nnew\nold\n");
    server.as_admin(json!([])).undo(&["--yes"]).ok();
    assert_same(&server.state(), &after, "after the second undo");
    assert_eq!(server.sh("hello"), "Hello, world!\n");
}

#[test]
#[ignore = "needs full test hosts"]
fn what_has_gained_data_or_users_stays() {
    let server = Server::start("cron");
    server.host.offer_package(
        "lower",
        "1",
        &[],
        &[("etc/lower.conf", "1"), ("DEBIAN/conffiles", "/etc/lower.conf\n")],
    );
    server.host.offer_package("on-top", "1", &["Depends: lower"], &[]);
    server.sh("apt-get update");
    let world = server.world.steps(json!([
        { "op": "server.user", "user": "fresh" },
        { "op": "server.user", "user": "plain", "password": "$6$salt$set" },
        { "op": "server.sysctl", "key": "net.ipv4.ip_default_ttl", "value": 70 },
        { "op": "crontab.crontab", "command": "ours" },
        { "op": "apt.packages", "packages": ["lower"] },
    ]));
    let run = world.apply(&["--json"]).ok().json()["run"].as_str().unwrap().to_owned();
    server.sh("set -e; touch /home/fresh/thesis; usermod -p '$6$salt$own' plain; echo 71 > /proc/sys/net/ipv4/ip_default_ttl
        { crontab -l; echo '@daily theirs'; } | crontab -; apt-get install -y on-top");
    world
        .undo(&["--yes"])
        .exits(1)
        .says("on-top would go too")
        .says("the password of plain, of server.user plain: it has changed since")
        .says("ip_default_ttl: it has changed since")
        .says("/home/fresh, of server.user fresh: it holds something that stays");
    let now = server.sh("ls /home/fresh; crontab -l; grep -c 'salt.own' /etc/shadow; id fresh 2>/dev/null; dpkg-query -W -f '${db:Status-Status}' lower");
    assert_eq!(now, "thesis\n@daily theirs\n1\ninstalled");
    server.sh("apt-get remove -y on-top");
    world.undo(&[&run, "--yes"]).exits(1);
    assert_eq!(
        server.sh("cat /etc/lower.conf; dpkg-query -W -f '${db:Status-Status}' lower"),
        "1config-files"
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn root_does_nothing_on_the_word_of_another_users_journal() {
    let server = Server::start("");
    let steps = json!([put("own", "1"), when_changed(shell("id -un >> /tmp/fired"), 0)]);
    let world = server.world.hosts(json!({ "host": { "ssh_user": "admin", "steps": steps } }));
    world.apply(&[]).ok();
    server.sh(r#"sed -i '/server.shell/s/"runs_as":{"user":"admin"/"runs_as":{"user":"root"/' /home/admin/.local/state/plan/journal-*/1*/steps"#);
    world
        .undo(&["--yes", "--sudo"])
        .exits(1)
        .says("that takes root, who acts only on root's own journal");
    assert_eq!(server.sh("cat /tmp/fired; ls /home/admin"), "admin\n");
}

#[test]
#[ignore = "needs full test hosts"]
fn the_file_of_a_unit_that_a_step_names_is_not_dropped() {
    let server = Server::start("");
    let running = json!({ "op": "systemd.service", "service": "app1" });
    server.world.steps(json!([unit("app1", "true"), running])).apply(&[]).ok();
    server.world.steps(json!([running])).apply(&["--prune"]).ok().never_says("No longer");
    assert_eq!(
        server.sh("systemctl is-active app1; ls /etc/systemd/system/app*"),
        "active\n/etc/systemd/system/app1.service\n"
    );
}

#[test]
#[ignore = "needs full test hosts"]
fn a_dropped_user_and_site_are_pruned_and_nothing_else() {
    let server = Server::start("cron nginx");
    let site = |name: &str| {
        let available = format!("/etc/nginx/sites-available/{name}");
        let text = format!("server {{ listen 80; server_name {name}; return 200 {name}; }}\n");
        [
            put(&available, &text),
            json!({ "op": "files.link", "path": format!("/etc/nginx/sites-enabled/{name}"), "target": available }),
        ]
    };
    let user =
        |name: &str| json!({ "op": "server.user", "user": name, "public_keys": ["ssh-rsa AAAAx"] });
    let reload = |count: usize| {
        let triggers = Vec::from_iter((0..count).map(|at| json!({ "changed": at })));
        json!({ "op": "systemd.service", "service": "nginx", "reloaded": true, "_when": { "any": triggers } })
    };
    let ([shop, shop_link], [blog, blog_link]) = (site("shop"), site("blog"));
    let world = server.as_admin(json!([shop, shop_link, reload(2), user("ann")]));
    server.sh("systemctl start nginx");
    world.apply(&[]).ok();
    let smaller = server.state();
    server.as_admin(json!([
        shop, shop_link, blog, blog_link, reload(4), user("ann"), user("bob"), user("plain"),
        unit("app1", "true"), { "op": "systemd.service", "service": "app1", "enabled": true },
        { "op": "crontab.crontab", "command": "tidy", "user": "ann" },
        { "op": "apt.packages", "packages": ["hello", "cron"] },
    ]));
    world.apply(&[]).ok();
    let owned = json!({ "op": "files.directory", "path": "/srv/data", "user": "bob" });
    server.as_admin(json!([owned])).plan(&[]).ok().says("the user ann").never_says("the user bob");
    server.as_admin(json!([shop, shop_link, reload(2), user("ann")]));
    world
        .plan(&["--check"])
        .ok()
        .says("the user bob: `--prune` would remove it")
        .says("sites-enabled/blog: `--prune` would remove it")
        .says("the user plain: no longer managed")
        .says("the package cron: no longer managed")
        .says("the home /home/bob: no longer managed")
        .never_says("shop");
    server.sh("usermod -c 'Somebody else' bob");
    world.plan(&[]).ok().never_says("the user bob: `--prune`").says("the user bob: ");
    server.sh("usermod -c '' bob");
    world.apply(&["--prune"]).ok().says("again: systemd.service nginx");
    world.plan(&["--check"]).ok().never_says("No longer");
    let is_kept = |line: &&str| !line.contains("/home/bob") && !line.contains("/home/plain");
    let [now, then] = [server.state(), smaller]
        .map(|state| Vec::from_iter(state.lines().filter(is_kept)).join("\n"));
    assert_same(&now, &then, "after the pruning");
    let rest = server.sh("ls /etc/nginx/sites-*/; id -un plain; ls -d /home/bob; id bob 2>/dev/null; command -v hello crontab; which crontab");
    assert!(!rest.contains("blog") && !rest.contains("hello") && !rest.contains("uid="), "{rest}");
}

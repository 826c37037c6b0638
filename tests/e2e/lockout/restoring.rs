//! A new login fails, and the host is as it was.

use plan_test_hosts::{ASKER_PASSWORD, System};

use super::side_by_side;
use super::site::*;
use crate::prompts::on_terminal;
use crate::support::*;

#[test]
#[ignore = "needs full test hosts"]
fn a_firewall_that_drops_ssh_is_taken_back() {
    side_by_side!(nftables, ufw_and_iptables, firewalld);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_change_that_ends_the_login_is_taken_back() {
    side_by_side!(sshd, sshd_behind_a_socket, sshd_without_systemd, sudo_and_pam, keys, account);
}

#[test]
#[ignore = "needs full test hosts"]
fn a_command_that_ends_the_login_is_taken_back() {
    side_by_side!(commands_that_load, commands_that_close);
}

fn commands_that_load() {
    let site = Site::new();
    site.sh("echo systemctl reload ssh > /srv/finish");
    let closed = put(DROP_IN, "AllowUsers root\n");
    site.deploy(json!([closed, shell("/etc/init.d/ssh reload")]));
    assert_eq!(site.takes_back().results(), "failed failed");
    site.deploy(json!([closed, put("/a", ""), shell("sh /srv/finish"), put("/b", "")]));
    assert_eq!(site.takes_back().results(), "failed changed changed not_run");

    // Nothing says that this file needs loading, so another step's failure leaves it.
    let steps = json!([put("/etc/ssh/banner", ""), shell("true"), shell("false")]);
    let run = site.deploy(steps).apply(&["--json"]).exits(1).never_says("restored");
    assert_eq!(run.results(), "changed changed failed");
}

fn commands_that_close() {
    let site = Site::new();
    let steps = [
        shell("chmod -R 777 /home/admin/.ssh"),
        shell("sed -i /^admin/s,/bin/bash,/bin/false, /etc/passwd"),
        json!({ "op": "files.directory", "path": "/home", "mode": "750", "confirm": "/home" }),
    ];
    for step in steps {
        site.deploy(json!([step]));
        site.takes_back();
    }
}

fn nftables() {
    let site = Site::with("nftables");
    site.deploy(json!(closed_firewall("nftables")));
    let run = site.takes_back().says("this would have locked `plan` out").says("--new-port");
    assert_eq!(run.results(), "unchanged failed");

    // The rules from before come back, and are not just flushed.
    site.deploy(json!([{ "op": "firewall.nftables", "allow": [22] }])).converge();
    let rules = "flush ruleset\ntable inet filter {\nchain input {\n\
        type filter hook input priority 0; policy drop;\nct state established accept\n}\n}\n";
    let start = json!({ "op": "systemd.service", "service": "nftables", "enabled": true });
    site.deploy(json!([put("/etc/nftables.conf", rules), start]));
    assert_eq!(site.takes_back().results(), "failed failed");
}

fn ufw_and_iptables() {
    let site = Site::with("ufw nftables");
    for tool in ["iptables", "ufw"] {
        site.deploy(json!(closed_firewall(tool)));
        site.takes_back();
    }
    assert_eq!(site.sh("ufw status"), "Status: inactive");
}

fn firewalld() {
    let site = Site::of(System::named("debian-12"));
    site.sh("apt-get install -y --no-install-recommends netbase nftables firewalld");
    site.sh("systemctl start firewalld");
    let zones = || site.sh("firewall-cmd --list-all; firewall-cmd --permanent --list-all");
    let (before, mut steps) = (zones(), closed_firewall("firewalld"));
    steps[1]["exclusive"] = json!(true);
    site.deploy(json!(steps));
    site.takes_back();
    assert_eq!(zones(), before);
}

fn sshd() {
    let site = Site::new();
    // A shared connection would let any login through.
    let socket = site.world.scratch("shared");
    let shared = format!("-oControlMaster=auto -S {}", socket.display());
    let steps = [put(DROP_IN, "AllowGroups root\n"), put("/a", ""), reload_after(0), put("/b", "")];
    site.deploy_with(json!({ "ansible_ssh_common_args": shared }), json!(steps));
    assert_eq!(site.takes_back().results(), "failed changed failed not_run");

    // sshd would not start with this, though the one that runs still lets everyone in.
    site.deploy(json!([put(DROP_IN, "Nonsense yes\n"), reload_after(0)]));
    site.takes_back().says("before the changes to the way in were loaded");

    site.deploy(
        json!([{ "op": "systemd.service", "service": "ssh", "running": false, "enabled": false }]),
    );
    site.takes_back();
}

fn sshd_behind_a_socket() {
    let site = Site::of(System::named("debian-13-rust"));
    site.sh("systemctl disable --now ssh.service; systemctl enable --now ssh.socket");
    let listen = "[Socket]\nListenStream=\nListenStream=2222\n";
    let restart = "systemctl daemon-reload; systemctl stop ssh; systemctl restart ssh.socket";
    site.deploy(json!([put("/etc/systemd/system/ssh.socket.d/port.conf", listen), shell(restart)]));
    site.takes_back();
    site.deploy(json!([shell("echo > /home/admin/.ssh/authorized_keys")]));
    site.takes_back();
}

fn sshd_without_systemd() {
    let site = Site::new();
    site.sh("mv /run/systemd/system /run/systemd/hidden");
    let mut reload = shell("kill -HUP $(cat /run/sshd.pid)");
    reload["_when"] = json!({ "changed": 0 });
    site.deploy(json!([put(DROP_IN, "DenyUsers admin\n"), reload]));
    assert_eq!(site.takes_back().results(), "failed failed");

    // A `later` block may hold the reload, so the guard waits for it.
    site.sh("mv /run/systemd/hidden /run/systemd/system");
    let deploy = format!(
        "from plan import files, later, systemd\n\
         config = files.put('{DROP_IN}', content='DenyUsers admin')\n\
         @later(when=config.changed)\n\
         def reload(): systemd.service('ssh', reloaded=True)\n"
    );
    let (world, before) = (site.world.add_to_project("deploy.py", deploy), site.state());
    let mut apply = world.command();
    apply.args(["apply", "--yes"]).arg(world.project("deploy.py"));
    Run::of(apply.arg("-i").arg(world.scratch("inventory.json"))).exits(1).says(RESTORED);
    site.assert_state(&before);
}

fn sudo_and_pam() {
    let site = Site::new();
    site.deploy(json!([put("/etc/sudoers.d/test-users", "asker ALL=(ALL:ALL) ALL\n")]));
    assert_eq!(site.takes_back().results(), "failed");
    // What the host took back is not how the deploy left it.
    site.world.plan(&[]).ok().never_says("since the last apply");
    site.deploy(json!([shell("sed -i '1i account required pam_deny.so' /etc/pam.d/sshd")]));
    site.takes_back();

    // New logins give sudo the password that was typed, and do not ask for SSH's once the key is gone.
    let steps = json!([put("/home/asker/.ssh/authorized_keys", "")]);
    let world = site.deploy_with(json!({ "ssh_user": "asker" }), steps);
    let (apply, typed) =
        (world.deploy_command(&["apply", "--yes"], &[]), format!("{ASKER_PASSWORD}\n"));
    let (exit, screen) = on_terminal(&apply, &[("sudo password: ", &typed)]);
    let prompts = screen.matches("asks for the password").count();
    assert_eq!((exit, prompts, screen.contains(RESTORED)), (Some(1), 1, true), "{screen}");
}

fn keys() {
    let site = Site::new();
    let only_another = json!([{
        "op": "server.user_authorized_keys", "user": "admin", "public_keys": "ssh-rsa AAAAx", "delete_keys": true,
    }]);
    site.deploy(only_another.clone());
    assert_eq!(site.takes_back().results(), "failed");
    site.deploy_with(json!({ "_sudo": false }), only_another);
    site.takes_back();
    site.deploy(json!([{ "op": "files.directory", "path": "/home/admin/.ssh", "present": false }]));
    site.takes_back();
    site.deploy(json!([{ "op": "files.directory", "path": "/home/admin", "mode": "777" }]));
    site.takes_back();

    // Root writes through no link that has appeared meanwhile, and says what it has left undone.
    let swap = shell("sh /srv/swap");
    site.sh(
        "echo 'cd /home/admin; mkdir /srv/other; mv .ssh away; ln -s /srv/other .ssh' > /srv/swap",
    );
    let steps = [put("/home/admin/.ssh/authorized_keys", ""), swap, put("/etc/sudoers.d/a", "")];
    let run = site.deploy(json!(steps)).apply(&[]).exits(1).says("only a part").says("FAILS");
    run.says("cannot restore /home/admin/.ssh/authorized_keys from /var/lib/plan/guard/");
    assert_eq!(site.sh("ls -A /srv/other; ls /var/lib/plan/guard/*/kept/1"), "copy\nwhat");
}

fn account() {
    let site = Site::new();
    site.sh("gpasswd -M plain,admin sudo; sed -i s/^admin/%sudo/ /etc/sudoers.d/test-users");
    site.deploy(json!([{ "op": "server.user", "user": "admin", "groups": "users" }]));
    site.takes_back();

    // Other accounts are no part of the way in, and stay.
    let shell = |shell: &str| json!({ "op": "server.user", "user": "admin", "shell": shell });
    let other = json!({ "op": "server.user", "user": "ann", "groups": "sudo" });
    let run = site.deploy(json!([shell("/bin/sh"), other, shell("/bin/false")])).apply(&["--json"]);
    assert_eq!(run.exits(1).says(RESTORED).results(), "failed changed failed");
    assert_eq!(site.sh("grep ^admin /etc/passwd | cut -d: -f7; id -Gn ann"), "/bin/bash\nann sudo");
}

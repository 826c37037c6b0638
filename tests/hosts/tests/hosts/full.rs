use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use plan_test_hosts::{ASKER_PASSWORD, FullHost, Lab, ROOT_PASSWORD};

use crate::support::{eventually, stdout};

fn ssh(lab: &Lab) -> Command {
    let mut ssh = lab.command("ssh");
    ssh.arg("-F").arg(lab.ssh_config());
    ssh
}

#[track_caller]
fn over_ssh(lab: &Lab, destination: &str, script: &str) -> String {
    stdout(ssh(lab).args([destination, script]).output().unwrap())
}

#[track_caller]
fn run(host: &FullHost, script: &str) -> String {
    stdout(host.run(script))
}

#[test]
#[ignore = "needs full test hosts"]
fn hosts_answer_by_name_and_share_no_files() {
    let lab = Lab::start();
    let (web, _db) = (lab.host("web-1"), lab.host("db-1"));
    web.write("/srv/new folder/bytes", b"\0\xff\n");
    assert_eq!(web.run("cat '/srv/new folder/bytes'").stdout, b"\0\xff\n");
    assert_eq!(over_ssh(&lab, "web-1", "hostname; ls /srv"), "web-1\nnew folder\npackages\n");
    assert_eq!(over_ssh(&lab, "db-1", "hostname; ls /srv"), "db-1\npackages\n");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_new_host_is_healthy_and_has_no_python() {
    let host = Lab::start().host("bare");
    assert_eq!(run(&host, "systemctl --failed --no-legend; dpkg --audit"), "");
    assert_eq!(run(&host, "find /usr/bin /usr/local/bin -name 'python*'"), "");
}

#[test]
#[ignore = "needs full test hosts"]
fn systemd_runs_nginx_from_the_local_source() {
    let lab = Lab::start();
    let host = lab.host("web");
    over_ssh(&lab, "web", "apt-get install -y nginx && systemctl enable --now nginx");
    host.write("/var/www/html/index.html", "served");
    let url = format!("http://{}/", host.address());
    let page = lab.command("curl").args(["-sS", "--noproxy", "*", &url]).output();
    assert_eq!(stdout(page.unwrap()), "served");
    assert!(run(&host, "journalctl -u nginx").contains("Started"));
}

#[test]
#[ignore = "needs full test hosts"]
fn every_offered_package_can_be_installed() {
    let host = Lab::start().host("host");
    for name in include_str!("../../image/offered.txt").lines().filter(|l| !l.starts_with('#')) {
        run(&host, &format!("apt-get install --simulate {name}"));
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn a_test_can_offer_its_own_packages() {
    let host = Lab::start().host("host");
    for version in ["1.0", "1:0.5"] {
        let script = format!("#!/bin/sh\necho {version}");
        let deb =
            host.offer_package("tiny", version, &["Depends: tree"], &[("usr/bin/tiny", &script)]);
        assert_eq!(run(&host, &format!("dpkg-deb -f {deb} Version")), format!("{version}\n"));
        assert!(!run(&host, "apt-cache policy tiny").contains(version));
        let update = host.run("apt-get update && apt-get install -y tiny 2>&1");
        assert!(update.status.success() && update.stderr.is_empty(), "{update:?}");
        assert_eq!(run(&host, "tiny; command -v tree"), format!("{version}\n/usr/bin/tree\n"));
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn each_user_has_its_own_way_to_root() {
    let lab = Lab::start();
    let _host = lab.host("host");
    assert_eq!(over_ssh(&lab, "admin@host", "sudo -n id -un"), "root\n");
    for user in ["asker@host", "plain@host"] {
        assert_eq!(over_ssh(&lab, user, "sudo -n id -un || echo refused"), "refused\n");
    }
    let sudo = format!("echo '{ASKER_PASSWORD}' | sudo -S id -un");
    assert_eq!(over_ssh(&lab, "asker@host", &sudo), "root\n");
    let su = format!("echo '{ROOT_PASSWORD}' | su -c 'id -un'");
    assert_eq!(over_ssh(&lab, "plain@host", &su), "root\n");
}

#[test]
#[ignore = "needs full test hosts"]
fn asker_logs_in_with_a_password_and_gets_a_terminal() {
    let lab = Lab::start();
    let _host = lab.host("host");
    let folder = tempfile::tempdir().unwrap();
    let askpass = folder.path().join("askpass");
    fs::write(&askpass, format!("#!/bin/sh\necho '{ASKER_PASSWORD}'\n")).unwrap();
    fs::set_permissions(&askpass, fs::Permissions::from_mode(0o755)).unwrap();
    let output = ssh(&lab)
        .args(["-tt", "-o", "PubkeyAuthentication=no", "asker@host", "tty"])
        .env("SSH_ASKPASS", &askpass)
        .env("SSH_ASKPASS_REQUIRE", "force")
        .output();
    assert_eq!(stdout(output.unwrap()), "/dev/pts/0\r\n");
}

#[test]
#[ignore = "needs full test hosts"]
fn a_reboot_keeps_files_and_nothing_else() {
    let lab = Lab::start();
    let host = lab.host("host");
    let boot_id = "cat /proc/sys/kernel/random/boot_id";
    for _ in 0..2 {
        let before = run(&host, boot_id);
        run(&host, "touch /etc/kept /run/lost; hostname lost");
        // Its status says nothing: the connection may or may not outlive the command.
        ssh(&lab).args(["host", "systemctl reboot"]).output().unwrap();
        eventually("the boot id changed", || {
            let now = host.run(boot_id);
            now.status.success() && now.stdout != before.as_bytes()
        });
        host.wait_until_up();
        let left = over_ssh(&lab, "host", "ls /etc/kept /run/lost; hostname");
        assert_eq!(left, "/etc/kept\nhost\n");
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn a_reboot_ends_a_running_command() {
    let host = Lab::start().host("host");
    let output = host.run("echo before; systemctl reboot; sleep 1000");
    assert!(!output.status.success() && output.stdout == b"before\n", "{output:?}");
    host.wait_until_up();
    assert_eq!(run(&host, "echo after"), "after\n");
}

#[test]
#[ignore = "needs full test hosts"]
fn only_settings_of_the_hosts_own_namespaces_can_change() {
    let machine = || {
        ["kernel/hostname", "net/ipv4/ip_default_ttl"]
            .map(|name| fs::read_to_string(format!("/proc/sys/{name}")).unwrap())
    };
    let before = machine();
    let lab = Lab::start();
    let host = lab.host("host");
    over_ssh(&lab, "host", "hostnamectl set-hostname renamed && sysctl net.ipv4.ip_default_ttl=77");
    assert_eq!(run(&host, "sysctl -n kernel.hostname net.ipv4.ip_default_ttl"), "renamed\n77\n");
    assert_eq!(machine(), before);
    for path in ["/proc/sys/vm/swappiness", "/proc/sys/kernel/panic", "/sys/kernel"] {
        let options = run(&host, &format!("findmnt -no VFS-OPTIONS --target {path}"));
        assert!(options.starts_with("ro,"), "{path} is mounted {options}");
    }
}

#[test]
#[ignore = "needs full test hosts"]
fn the_only_route_is_to_the_lab() {
    let lab = Lab::start();
    let host = lab.host("host");
    let routes = "ip route | cut -d' ' -f1; ip -6 route show default";
    assert_eq!(run(&host, routes), "192.0.2.0/24\n");
    assert_eq!(stdout(lab.command("sh").args(["-c", routes]).output().unwrap()), "192.0.2.0/24\n");
}

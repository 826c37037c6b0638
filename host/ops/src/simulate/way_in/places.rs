//! The files and units that a login depends on.

use super::Login;
use crate::HostPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Sshd,
    Pam,
    Sudo,
    Firewall,
    Account,
    Keys,
}

/// Each with all below it.
const PLACES: [(Part, &[&str]); 5] = [
    (
        Part::Sshd,
        &[
            "/etc/ssh",
            "/etc/default/ssh",
            "/etc/sysconfig/sshd",
            "/etc/conf.d/sshd",
            "/etc/systemd/system/ssh.service",
            "/etc/systemd/system/ssh.service.d",
            "/etc/systemd/system/ssh.socket",
            "/etc/systemd/system/ssh.socket.d",
            "/etc/systemd/system/sshd.service",
            "/etc/systemd/system/sshd.service.d",
            "/etc/systemd/system/sshd.socket",
            "/etc/systemd/system/sshd.socket.d",
        ],
    ),
    (
        Part::Pam,
        &[
            "/etc/pam.d",
            "/etc/pam.conf",
            "/etc/security",
            "/etc/nsswitch.conf",
            "/etc/nologin",
            "/etc/shells",
            "/etc/hosts.allow",
            "/etc/hosts.deny",
        ],
    ),
    (
        Part::Sudo,
        &[
            "/etc/sudoers",
            "/etc/sudoers.d",
            "/etc/sudo.conf",
            "/etc/doas.conf",
            "/etc/doas.d",
            "/usr/local/etc/sudoers",
            "/usr/local/etc/sudoers.d",
            "/usr/local/etc/doas.conf",
        ],
    ),
    (
        Part::Firewall,
        &[
            "/etc/plan-firewall",
            "/etc/nftables.conf",
            "/etc/nftables",
            "/etc/nftables.d",
            "/etc/iptables",
            "/etc/sysconfig/nftables.conf",
            "/etc/sysconfig/iptables",
            "/etc/sysconfig/ip6tables",
            "/etc/ufw",
            "/etc/default/ufw",
            "/etc/firewalld",
        ],
    ),
    (Part::Account, &["/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow"]),
];

/// Only the client reads these.
const CLIENT: [&str; 3] =
    ["/etc/ssh/ssh_config", "/etc/ssh/ssh_config.d", "/etc/ssh/ssh_known_hosts"];

fn is_in(path: &HostPath, places: &[&str]) -> bool {
    let rest = |place: &&str| path.bytes().strip_prefix(place.as_bytes());
    places.iter().filter_map(rest).any(|rest| matches!(rest, [] | [b'/', ..]))
}

impl Part {
    pub(super) fn of_path(path: &HostPath, login: Option<&Login>) -> Option<Part> {
        let is_key = |Login { home, .. }: &Login| {
            let in_home = path.below(home).unwrap_or_default();
            path == home || in_home == b".ssh" || in_home.starts_with(b".ssh/authorized_keys")
        };
        let system = PLACES.iter().find(|(_, places)| is_in(path, places) && !is_in(path, &CLIENT));
        system.map(|(part, _)| *part).or(login.is_some_and(is_key).then_some(Part::Keys))
    }

    pub(super) fn of_unit(unit: &str) -> Option<Part> {
        match unit.trim_end_matches(".service").trim_end_matches(".socket") {
            "ssh" | "sshd" => Some(Part::Sshd),
            "nftables"
            | "iptables"
            | "ip6tables"
            | "netfilter-persistent"
            | "ufw"
            | "firewalld"
            | "plan-nftables"
            | "plan-iptables" => Some(Part::Firewall),
            _ => None,
        }
    }

    pub(super) fn places(self) -> impl Iterator<Item = HostPath> {
        let own = PLACES.iter().filter(move |(part, _)| *part == self);
        own.flat_map(|(_, places)| places.iter().map(HostPath::new))
    }
}

/// Where the commands of a `firewall` operation save rules.
pub fn of_firewall_tool(kind: &str) -> Option<HostPath> {
    match kind {
        "firewall.ufw" | "firewall.ufw_rule" | "firewall.ufw_settings" => {
            Some(HostPath::new("/etc/ufw"))
        }
        "firewall.firewalld" | "firewall.firewalld_entry" => Some(HostPath::new("/etc/firewalld")),
        _ => None,
    }
}

#[test]
fn only_what_a_login_reads_is_part_of_the_way_in() {
    for (path, part) in [
        ("/etc/ssh/sshd_config.d/a.conf", Some(Part::Sshd)),
        ("/etc/ssh/ssh_config.d/a.conf", None),
        ("/etc/sshguard", None),
        ("/etc/sudoers.d", Some(Part::Sudo)),
        ("/home/admin", Some(Part::Keys)),
        ("/home/admin/.ssh/authorized_keys2", Some(Part::Keys)),
        ("/home/admin/.ssh/known_hosts", None),
        ("/home/ann/.ssh/authorized_keys", None),
    ] {
        assert_eq!(Part::of_path(&HostPath::new(path), Some(&Login::admin())), part, "{path}");
    }
}

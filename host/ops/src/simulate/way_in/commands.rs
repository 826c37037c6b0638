//! Guesses from the words of a user's command. Its effects are unknown, so all of a part is kept.

use super::{Keep, Login, Part, Risk};
use crate::HostPath;

const FIREWALL_TOOLS: [&str; 4] = ["nft", "netfilter-persistent", "ufw", "firewall-cmd"];
const SERVICE_TOOLS: [&str; 8] = [
    "systemctl",
    "service",
    "rc-service",
    "invoke-rc.d",
    "deb-systemd-invoke",
    "kill",
    "pkill",
    "killall",
];
const USER_TOOLS: [&str; 9] =
    ["usermod", "userdel", "deluser", "delgroup", "gpasswd", "passwd", "chpasswd", "chsh", "chage"];
const GROUP_TOOLS: [&str; 4] = ["groupmod", "groupdel", "delgroup", "gpasswd"];
/// They can take a path away, or close it.
const PATH_TOOLS: [&str; 6] = ["rm", "mv", "chmod", "chown", "chgrp", "setfacl"];
const EDITORS: [&str; 7] = ["sed", "perl", "ed", "tee", "cp", "install", "truncate"];

struct Words<'a>(Vec<&'a str>);

impl Words<'_> {
    fn programs(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|word| match word.rsplit_once('/') {
            Some((folder, name)) => folder.ends_with("bin").then_some(name),
            None => Some(word),
        })
    }

    fn runs(&self, tools: &[&str]) -> bool {
        self.programs().any(|name| tools.contains(&name))
    }

    /// The parts whose files it may have read again.
    fn loaded(&self) -> Vec<Part> {
        // Each comes as `-nft`, `-legacy`, `-restore` and more.
        let sets_rules = |name: &str| {
            matches!(name.split('-').next(), Some("iptables" | "ip6tables"))
                && !name.ends_with("-save")
                && !name.ends_with("-persistent")
        };
        let is_firewall = self.runs(&FIREWALL_TOOLS) || self.programs().any(sets_rules);
        let has_tool = self.runs(&SERVICE_TOOLS);
        let units = self.0.iter().filter_map(|word| match word.rsplit_once('/') {
            Some((folder, name)) if folder.ends_with("/init.d") || folder.ends_with("/rc.d") => {
                Some(name)
            }
            Some((_, name)) => name.strip_suffix(".pid").filter(|_| has_tool),
            None => has_tool.then_some(word),
        });
        units.filter_map(Part::of_unit).chain(is_firewall.then_some(Part::Firewall)).collect()
    }

    fn changes_account(&self, login: &Login) -> bool {
        let is_user = |word: &&str| {
            *word == login.name || ["USER", "LOGNAME", "SUDO_USER"].contains(&variable(word))
        };
        let is_group = |word: &&str| login.groups.iter().any(|it| it == word);
        self.runs(&USER_TOOLS) && self.0.iter().any(is_user)
            || self.runs(&GROUP_TOOLS) && self.0.iter().any(is_group)
    }

    fn changes_keys(&self, login: &Login) -> bool {
        let is_home = |word: &str| {
            variable(word) == "HOME"
                || word.strip_prefix('~').is_some_and(|it| it.is_empty() || it == login.name)
        };
        let is_on_the_way = |word: &&str| {
            let word = word.strip_suffix("/*").filter(|it| it.ends_with(".ssh")).unwrap_or(word);
            let path = match word.split_once('/').unwrap_or((word, "")) {
                (first, rest) if is_home(first) => login.home.join(rest),
                // A command starts in the home, but `.` nearly always follows a `cd`.
                (".ssh", _) => login.home.join(word),
                ("", _) => HostPath::new(word),
                _ => return false,
            };
            let path = path.components().fold(HostPath::new("/"), |path, name| path.join(name));
            Part::of_path(&path, Some(login)) == Some(Part::Keys)
        };
        self.0.iter().any(|word| word.ends_with("authorized_keys"))
            || self.runs(&PATH_TOOLS) && self.0.iter().any(is_on_the_way)
    }
}

/// Its name, if the word is one.
fn variable(word: &str) -> &str {
    word.strip_prefix('$').unwrap_or_default().trim_matches(['{', '}'])
}

pub fn add(risk: &mut Risk, command: &str, login: Option<&Login>) {
    let is_break = |c: char| c.is_whitespace() || ";&|()<>\"'`=:".contains(c);
    let words = Words(command.split(is_break).filter(|word| !word.is_empty()).collect());
    let may_write = command.contains('>') || words.runs(&PATH_TOOLS) || words.runs(&EDITORS);
    let mut parts = words.loaded();
    risk.loads |= !parts.is_empty();
    for path in words.0.iter().map(HostPath::new) {
        match Part::of_path(&path, None) {
            // Most commands that name an account file just read it.
            Some(Part::Account) if may_write => {
                risk.parts.insert(Part::Account);
                risk.keeps.push(Keep::Existing(path));
            }
            Some(Part::Account) | None => {}
            Some(part) => parts.push(part),
        }
    }
    parts.extend(words.runs(&["pam-auth-update", "authselect"]).then_some(Part::Pam));
    for part in parts {
        if risk.parts.insert(part) {
            let keep = if part == Part::Firewall { Keep::Existing } else { Keep::Tree };
            risk.keeps.extend(part.places().map(keep));
        }
    }
    let Some(login) = login else { return };
    if words.changes_account(login) {
        risk.add_account(login);
    }
    if words.changes_keys(login) {
        let folder = login.home.join(".ssh");
        risk.parts.insert(Part::Keys);
        risk.keeps.extend([
            Keep::Tree(folder.join("authorized_keys")),
            Keep::Entry(folder),
            Keep::Entry(login.home.clone()),
        ]);
    }
}

#[test]
fn a_command_counts_by_its_programs_and_paths() {
    for (command, parts) in [
        ("/usr/sbin/iptables -P INPUT DROP", &[Part::Firewall][..]),
        ("ip6tables-legacy-restore < rules", &[Part::Firewall]),
        ("sshd -t && systemctl reload ssh.service", &[Part::Sshd]),
        ("/etc/init.d/ssh reload", &[Part::Sshd]),
        ("kill -HUP $(cat /run/sshd.pid)", &[Part::Sshd]),
        ("echo x >>/etc/sudoers; gpasswd -d admin sudo", &[Part::Sudo, Part::Account]),
        ("sed -i s/bash/false/ /etc/passwd", &[Part::Account]),
        ("groupdel sudo", &[Part::Account]),
        ("chsh -s /bin/false ${SUDO_USER}", &[Part::Account]),
        (": > ~/.ssh/authorized_keys", &[Part::Keys]),
        ("chmod -R 777 /home/admin/", &[Part::Keys]),
        ("rm -r \"$HOME/.ssh\"", &[Part::Keys]),
        ("rm .ssh/*", &[Part::Keys]),
        ("chown ann ~admin", &[Part::Keys]),
        ("ssh db-1 true; systemd-run true; iptables-save", &[]),
        ("cd /srv/app && chown -R app .", &[]),
        ("grep admin /etc/passwd; ls ~/.ssh", &[]),
        ("usermod -L ann; groupdel staff; rm -r ~/cache /home/ann/.ssh", &[]),
    ] {
        let mut risk = Risk::default();
        add(&mut risk, command, Some(&Login::admin()));
        assert_eq!(Vec::from_iter(risk.parts), parts, "{command}");
    }
}

use plan_core::Diagnostic;

use super::apk::Apk;
use super::apt;
use super::dnf::manager::Dnf;
use super::pacman::Pacman;
use super::shared::command::{LOCK_TIMEOUT, names};
use super::shared::manager::Request;
use crate::Sources;
use crate::model::{Host, Operation, Stop};
use crate::schema::Name;

fields! {
    /// Installs or removes packages with the host's own manager: apt, dnf, yum, apk or pacman.
    ///
    /// Where a host has several, `ID` and `ID_LIKE` in `/etc/os-release` decide. For versions and
    /// other settings, use that manager's operation.
    pub struct Packages {
        /// Their names.
        #[needs(Package)] packages: Vec<Name>,
        /// Whether they should be installed.
        present: bool = true,
        /// Refresh the package lists first, if there is something to install.
        update: bool = false,
    }
}

/// Each manager's command, with the distributions whose own it is.
const MANAGERS: [(&str, &[&str]); 6] = [
    ("apt-get", &["debian", "ubuntu"]),
    ("dnf", &["fedora", "rhel", "centos"]),
    ("dnf5", &["fedora", "rhel", "centos"]),
    ("yum", &["fedora", "rhel", "centos"]),
    ("apk", &["alpine"]),
    ("pacman", &["arch"]),
];

impl Operation for Packages {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let is_plain =
            |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "+._-".contains(c));
        let Some(name) = self.packages.iter().find(|it| !is_plain(&it.0)) else { return Ok(()) };
        Err(Diagnostic::new(format!("`{name}` is not the bare name of a package"))
            .hint("each manager's own operation takes versions"))
    }

    fn subject(&self) -> String {
        names(&self.packages)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let Packages { ref packages, present, update } = *self;
        let request = Request { packages, present, update, latest: false, upgrade: false };
        match manager(host)? {
            "apt-get" => {
                apt::packages::Packages::plain(packages.clone(), present, update, LOCK_TIMEOUT)
                    .plan(host)
            }
            "apk" => request.plan(host, &Apk { install: "add", lock_timeout: LOCK_TIMEOUT }),
            "pacman" => request.plan(host, &Pacman { upgrade: false, lock_timeout: LOCK_TIMEOUT }),
            _ => request.plan(host, &Dnf::default()),
        }
    }
}

fn manager(host: &mut Host<'_>) -> Result<&'static str, Stop> {
    let tools = MANAGERS.map(|(tool, _)| tool).join(" ");
    let script = format!(
        "PATH=$PATH:/sbin; for tool in {tools}; do command -v $tool >/dev/null && echo $tool; done\n\
         sed -n 's/^ID\\(_LIKE\\)*=//p' /etc/os-release | tr -d \\\"\\'"
    );
    let text = host.settled_output("package_managers", script)?.text();
    let has = |word: &&str| text.split_whitespace().any(|found| found == *word);
    let there = || MANAGERS.iter().filter(|(tool, _)| has(tool));
    let chosen = there().find(|(_, systems)| systems.iter().any(has)).or_else(|| there().next());
    chosen
        .map(|(tool, _)| *tool)
        .ok_or_else(|| Stop::error("the host has none of apt, dnf, yum, apk and pacman"))
}

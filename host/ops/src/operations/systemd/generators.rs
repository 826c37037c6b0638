//! Units that have no file until systemd runs its generators, at a `daemon-reload`.

use bstr::ByteSlice;
use plan_core::Note;

use super::install::settings;
use super::manager::{Manager, RELOADED, ROOTS};
use super::unit::{Unit, file_name};
use crate::HostPath;
use crate::model::{Host, Stop};

const FSTAB: &str = "/etc/fstab";
const INIT_SCRIPTS: &str = "/etc/init.d";

/// The endings of Quadlet files, and what each adds to the name of its service.
const QUADLETS: [(&str, &str); 8] = [
    ("container", ""),
    ("kube", ""),
    ("pod", "-pod"),
    ("volume", "-volume"),
    ("network", "-network"),
    ("image", "-image"),
    ("build", "-build"),
    ("artifact", "-artifact"),
];

/// How the names of distributions' generators start. These make no unit that a deploy names freely,
/// but for those that are worked out here, so a host that has only them still finds a misspelt one.
const FAMILIAR: [&str; 17] = [
    "cloud-init-",
    "friendly-recovery",
    "kdump-",
    "lvm2-",
    "netplan",
    "nfs",
    "openvpn-",
    "ostree-",
    "podman-",
    "postgresql-",
    "rpc-pipefs-",
    "selinux-",
    "snapd-",
    "sshd-socket-",
    "systemd-",
    "zfs-",
    "zram-",
];

/// Beside those in a folder named `systemd`.
pub fn may_be_source(path: &HostPath) -> bool {
    *path == HostPath::new(FSTAB) || path.parent() == HostPath::new(INIT_SCRIPTS)
}

fn is_unfamiliar(generator: &str) -> bool {
    !FAMILIAR.iter().any(|start| generator.starts_with(start))
}

impl Manager {
    /// For a unit without a file: finds the Quadlet, init script or line of `fstab` that will make it.
    pub(super) fn predict_generated(
        self,
        host: &mut Host<'_>,
        unit: &mut Unit,
    ) -> Result<(), Stop> {
        let Some(name) = unit.id.strip_suffix(".service") else {
            if !self.user_mode && is_in_fstab(&host.paths().text_or_empty(FSTAB)?, &unit.id) {
                unit.generate(Some(HostPath::new(FSTAB)));
                unit.wiring.main_text = "[Install]\nWantedBy=local-fs.target".to_owned();
            }
            return Ok(());
        };
        let script = HostPath::new(INIT_SCRIPTS).join(name);
        let (quadlet, generators, has_script) = together!(
            self.quadlet(host, unit),
            self.generators(host),
            host.paths().exists(script.bytes())
        )?;
        let has = |test: &dyn Fn(&str) -> bool| generators.iter().any(|name| test(name));
        if let Some((path, text)) = quadlet
            && has(&|name| name.starts_with("podman-") || is_unfamiliar(name))
        {
            unit.generate(Some(path));
            unit.wiring.main_text = text;
        } else if has_script && has(&|name| name == "systemd-sysv-generator") {
            let is_enabled = unit.enablement == "enabled";
            unit.generate(Some(script));
            unit.enablement = if is_enabled { "enabled" } else { "disabled" }.to_owned();
        }
        Ok(())
    }

    /// For a unit that is still missing. Nobody can tell what another generator makes, so where the
    /// deploy has systemd run one, the unit may come of it. `refresh` says that this step does.
    pub(super) fn expect_generated(
        self,
        host: &mut Host<'_>,
        unit: &mut Unit,
        refresh: bool,
    ) -> Result<(), Stop> {
        let key = self.scope(host)?;
        let reloader = RELOADED.peek(host, &key);
        if !refresh && reloader.is_none() {
            return Ok(());
        }
        let is_named_so = ["systemd-", "netplan-"].iter().any(|start| unit.id.starts_with(start));
        if !is_named_so && !self.generators(host)?.iter().any(|name| is_unfamiliar(name)) {
            return Ok(());
        }
        if let Some(reloader) = reloader {
            host.wait_for(reloader.step());
        }
        if refresh {
            host.paths().wait_for_changes_to(|_| true);
            host.reason(Note::MayBeGenerated);
            unit.generate(None);
        }
        Ok(())
    }

    fn generators(self, host: &mut Host<'_>) -> Result<Vec<String>, Stop> {
        let folders = ROOTS.map(|root| HostPath::new(format!("{root}/{}-generators", self.kind())));
        let paths = host.paths().entries_of(&folders, |host, path| host.paths().children(path))?;
        Ok(paths.iter().map(file_name).collect())
    }

    /// The file that podman makes `unit` of, and its text.
    fn quadlet(self, host: &mut Host<'_>, unit: &Unit) -> Result<Option<(HostPath, String)>, Stop> {
        let shared = |root: &str| HostPath::new(root).join("containers/systemd");
        let (identity, users) = (host.identity()?, shared("/etc").join("users"));
        let uid = identity.user.word();
        let folders = match self.user_mode {
            true => [
                shared(&format!("/run/user/{uid}")),
                identity.home.join(".config/containers/systemd"),
                users.clone(),
            ],
            false => ["/run", "/etc", "/usr/share"].map(shared),
        };
        let mut paths = host
            .paths()
            .entries_of(&folders, |host, folder| Ok(host.paths().descendants(folder)?.0))?;
        // Below `users`, a folder with a number is that user's alone.
        paths.retain(|path| match path.below(&users).and_then(|rest| rest.split_str("/").next()) {
            Some(top) => {
                self.user_mode && (top == uid.as_bytes() || !top.iter().all(u8::is_ascii_digit))
            }
            None => true,
        });
        paths.retain(|path| quadlet_service(&file_name(path), "").is_some());
        let texts = host.paths().readable_texts(&paths)?;
        let is_it = |(path, text): &(HostPath, String)| {
            quadlet_service(&file_name(path), text)
                .is_some_and(|name| unit.file_names().contains(&name))
        };
        Ok(texts.into_iter().find(is_it))
    }
}

fn quadlet_service(file_name: &str, text: &str) -> Option<String> {
    let (stem, ending) = file_name.rsplit_once('.')?;
    let (_, addition) = QUADLETS.iter().find(|(known, _)| *known == ending)?;
    let given = settings(text).into_iter().rfind(|(_, key, _)| key == "ServiceName");
    let name = match (given, stem.split_once('@')) {
        (Some((_, _, name)), _) => name,
        (None, Some((prefix, instance))) => format!("{prefix}{addition}@{instance}"),
        (None, None) => format!("{stem}{addition}"),
    };
    Some(format!("{name}.service"))
}

fn is_in_fstab(fstab: &str, id: &str) -> bool {
    fstab.lines().filter(|line| !line.trim_start().starts_with('#')).any(|line| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let named = |path: &str, ending: &str| id == escape(&path.replace(r"\040", " ")) + ending;
        match fields[..] {
            [device, _, "swap", ..] => named(device, ".swap"),
            [_, point, ..] => {
                named(point, ".mount")
                    || line.contains("x-systemd.automount") && named(point, ".automount")
            }
            _ => false,
        }
    })
}

/// As `systemd-escape --path`.
fn escape(path: &str) -> String {
    let plain = HostPath::new(path).components().collect::<Vec<&[u8]>>().join(&b'/');
    let escaped = plain.iter().enumerate().map(|(at, &byte)| match byte {
        b'/' => "-".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b":_".contains(&byte) || byte == b'.' && at > 0 => {
            char::from(byte).to_string()
        }
        _ => format!(r"\x{byte:02x}"),
    });
    if plain.is_empty() { "-".to_owned() } else { escaped.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quadlet_s_service_is_named_by_its_file_or_its_setting() {
        assert_eq!(quadlet_service("db.volume", "").unwrap(), "db-volume.service");
        assert_eq!(quadlet_service("web@.container", "").unwrap(), "web@.service");
        assert_eq!(quadlet_service("a.pod", "[Pod]\nServiceName=b").unwrap(), "b.service");
        assert_eq!(quadlet_service("web.conf", ""), None);
    }

    #[test]
    fn a_line_of_fstab_names_its_units() {
        let fstab = "#a /old x\nb /srv/my-data\\040x/ ext4 x-systemd.automount\n/swap none swap sw";
        for id in [r"srv-my\x2ddata\x20x.mount", r"srv-my\x2ddata\x20x.automount", "swap.swap"] {
            assert!(is_in_fstab(fstab, id), "{id}");
        }
        assert!(!is_in_fstab(fstab, "old.mount") && !is_in_fstab(fstab, "none.mount"));
    }
}

//! The system's manager or a user's: how it is reached, and when it must read its files again.

use bstr::ByteSlice;
use plan_core::{Diagnostic, Verb};

use super::generators;
use super::unit::Unit;
use crate::HostPath;
use crate::model::{Expected, Host, Kind, Stop, Topic};
use crate::probe::Output;

/// It exists once systemd has booted the host.
pub const BOOTED: &str = "/run/systemd/system";

/// It has a file for each user whose manager runs while they are not logged in.
pub const LINGERING: &str = "/var/lib/systemd/linger";

/// In the order in which systemd looks. Each has a `system` and a `user` folder.
pub const ROOTS: [&str; 5] =
    ["/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd", "/lib/systemd"];

/// For each manager, the [`changed_files`] as they were when it last read them.
pub const RELOADED: Topic<Vec<String>> = Topic::new("daemon-reload");

#[derive(Clone, Copy)]
pub struct Manager {
    pub user_mode: bool,
}

impl Manager {
    pub fn systemctl(self) -> &'static str {
        match self.user_mode {
            // sudo and su start no session, so nothing has said where the user's manager listens.
            true => "XDG_RUNTIME_DIR=/run/user/$(id -u) systemctl --user",
            false => "systemctl",
        }
    }

    pub fn require_access(self, host: &mut Host<'_>) -> Result<(), Stop> {
        if self.user_mode { Ok(()) } else { host.only_root_may("manage the system's units") }
    }

    /// Tells one manager from another in a [`Topic`].
    pub fn scope(self, host: &mut Host<'_>) -> Result<String, Stop> {
        let user = &host.identity()?.user;
        Ok(if self.user_mode { format!("systemd/{user}") } else { "systemd".to_owned() })
    }

    /// What stands for the unit `id` there.
    pub fn key(self, host: &mut Host<'_>, id: &str) -> Result<String, Stop> {
        Ok(format!("{}:{id}", self.scope(host)?))
    }

    /// As systemd's folders are named.
    pub fn kind(self) -> &'static str {
        if self.user_mode { "user" } else { "system" }
    }

    /// Why `systemctl` gave `output` in place of an answer.
    pub fn unanswered(self, host: &mut Host<'_>, output: &Output) -> Stop {
        let mut explain = || {
            let user = &host.identity()?.user;
            let socket = format!("/run/user/{}/systemd/private", user.word());
            let (is_booted, is_up) = together!(
                host.paths().exists(BOOTED),
                if self.user_mode { host.paths().exists(socket) } else { Ok(true) }
            )?;
            Ok(if !is_booted {
                Diagnostic::new("systemd is not running on this host")
            } else if !is_up {
                Diagnostic::new(format!("systemd runs no manager for the user `{user}`"))
                    .note(output.complaint())
                    .hint(format!(
                        "as root, run `loginctl enable-linger {user}` in an earlier step"
                    ))
            } else {
                Diagnostic::new(format!("systemctl failed: {}", output.complaint()))
            })
        };
        explain().map_or_else(|stop| stop, Stop::from)
    }

    /// For a step that starts or enables a unit.
    pub fn warn_unless_lingering(self, host: &mut Host<'_>) -> Result<(), Stop> {
        let user = &host.identity()?.user;
        // A pending command may be the one that turns it on.
        if self.user_mode
            && host.model.opaque.is_none()
            && !host.paths().exists(format!("{LINGERING}/{user}"))?
        {
            let warning = format!("the units of `{user}` run only while that user is logged in");
            let hint = format!("`loginctl enable-linger {user}` keeps them running");
            host.warn(Diagnostic::new(warning).hint(hint));
        }
        Ok(())
    }

    /// Where unit files are, in the order in which systemd looks. `enable` writes in the first.
    pub fn folders(self, host: &mut Host<'_>) -> Result<Vec<HostPath>, Stop> {
        let mut folders = ROOTS.map(|root| HostPath::new(root).join(self.kind())).to_vec();
        if self.user_mode {
            let home = &host.identity()?.home;
            folders.insert(2, home.join(".local/share/systemd/user"));
            folders.insert(0, home.join(".config/systemd/user"));
        }
        Ok(folders)
    }

    /// Whether systemd will by now hold an older definition than the unit's files do.
    /// `decides` says that the step's verdict turns on the answer.
    pub fn is_stale(self, host: &mut Host<'_>, unit: &Unit, decides: bool) -> Result<bool, Stop> {
        let mut changed = changed_files(host, Some(unit));
        // systemd keeps no definition of a unit that is not in use, but a generator's output stays.
        if unit.active == "inactive" && unit.enablement != "enabled" && unit.wiring.source.is_none()
        {
            changed.clear();
        }
        if changed.is_empty() && !unit.is_stale {
            return Ok(false);
        }
        let key = self.scope(host)?;
        let seen = if decides {
            RELOADED.get(host, &key)
        } else {
            RELOADED.peek(host, &key).and_then(Expected::known)
        };
        Ok(seen.is_none_or(|seen| changed.iter().any(|file| !seen.contains(file))))
    }

    pub fn reload(self, host: &mut Host<'_>) -> Result<(), Stop> {
        host.reason(Verb::Reload.the("unit files"));
        host.commands().run(format!("{} daemon-reload", self.systemctl()));
        self.note_reload(host)
    }

    /// States that this step makes systemd read its unit files.
    pub fn note_reload(self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (key, seen) = (self.scope(host)?, changed_files(host, None));
        RELOADED.set(host, &key, seen);
        Ok(())
    }
}

/// A word for each unit file, drop-in and generator's source that earlier steps change, which differs with its content.
pub fn changed_files(host: &Host<'_>, of: Option<&Unit>) -> Vec<String> {
    let names = of.map(Unit::file_names);
    let matters = |path: &HostPath| {
        let is_named = |name: &String| {
            path.bytes().ends_with_str(format!("/{name}"))
                || path.bytes().contains_str(format!("/{name}.d/"))
        };
        let is_source = match of.map(|unit| &unit.wiring.source) {
            Some(source) => source.as_ref().is_some_and(|source| {
                path == source || path.parent().bytes() == [source.bytes(), b".d"].concat()
            }),
            None => generators::may_be_source(path),
        };
        is_source
            || path.bytes().contains_str("/systemd/")
                && names.as_ref().is_none_or(|names| names.iter().any(is_named))
    };
    let files = host.changed_paths().filter(|(path, _)| matters(path));
    files
        .map(|(path, node)| match node.map(|node| &node.kind) {
            Some(Kind::File(body)) => format!("{path} {:?}", body.digest()),
            other => format!("{path} {other:?}"),
        })
        .collect()
}

//! The ways to reach a shell.

use std::io;

use plan_core::{Diagnostic, Dialect};
use rustix::io::Errno;
use tokio::process::Command;

use crate::askpass::Askpass;
use crate::hang_up::CANNOT_CONNECT;
use crate::{Settings, Ssh};

#[derive(Clone, Debug)]
pub enum Target {
    Local,
    Ssh(Ssh),
    /// A running container. `engine` is `docker` or `podman`.
    Container {
        engine: String,
        name: String,
    },
}

impl Target {
    /// A process whose stdin, stdout and stderr are those of a shell on the target.
    pub(crate) async fn command(
        &self,
        settings: &Settings,
    ) -> Result<(Command, Option<Askpass>), Diagnostic> {
        let mut command = Command::new(self.program());
        let askpass = match self {
            Target::Local => {
                for name in &settings.hidden_variables {
                    command.env_remove(name);
                }
                None
            }
            Target::Ssh(ssh) => {
                let configured = ssh.configure(&mut command, settings).await;
                Some(configured.map_err(|error| self.cannot_start(&error))?)
            }
            Target::Container { name, .. } => {
                command.args(["exec", "-i", "--", name, "sh"]);
                None
            }
        };
        Ok((command, askpass))
    }

    pub(crate) fn dialect(&self) -> Dialect {
        match self {
            Target::Ssh(ssh) if ssh.powershell().is_some() => Dialect::PowerShell,
            _ => Dialect::Posix,
        }
    }

    /// The same host as a Windows one, unless its shell was given.
    pub(crate) fn as_windows(&self) -> Option<Target> {
        let Target::Ssh(ssh @ Ssh { shell: None, .. }) = self else { return None };
        Some(Target::Ssh(Ssh { shell: Some("powershell"), ..ssh.clone() }))
    }

    fn program(&self) -> &str {
        match self {
            Target::Local => "sh",
            Target::Ssh(_) => "ssh",
            Target::Container { engine, .. } => engine,
        }
    }

    pub(crate) fn cannot_start(&self, error: &io::Error) -> Diagnostic {
        let diagnostic = Diagnostic::new(format!("cannot run `{}`: {error}", self.program()));
        match error.kind() {
            io::ErrorKind::NotFound => diagnostic.hint("install it, or add its folder to PATH"),
            _ if Errno::from_io_error(error) == Some(Errno::MFILE) => diagnostic
                .hint("raise the limit on open files (`ulimit -Hn`), or lower `--parallel`"),
            io::ErrorKind::WouldBlock => {
                diagnostic.hint("raise the limit on processes (`ulimit -u`), or use `--batch`")
            }
            _ => diagnostic,
        }
    }

    pub(crate) fn cannot_connect(&self, said: &str) -> Diagnostic {
        let mut lines: Vec<&str> =
            said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let cause = lines.pop().unwrap_or("the shell ended before it answered");
        let error =
            Diagnostic::new(format!("{CANNOT_CONNECT}{}", cause.trim_start_matches("ssh: ")));
        if lines.is_empty() { error } else { error.note(lines.join("\n")) }
    }
}

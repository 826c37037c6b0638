//! What apply does to a host, and the shell text that does it.

mod ad_hoc;
pub mod bulk;
mod command;
mod staged;
mod strays;
mod windows;
mod write;

use std::time::Duration;

use plan_core::shell::{quote, quote_all};
use plan_core::{Dialect, Digest};

pub use self::command::{Command, Failure, Payload};
pub use self::staged::Files;
pub use self::write::Write;
use crate::model::{Body, Node, Owner};
use crate::probe::command_lines;
use crate::schema::Mode;
use crate::{HostPath, RunOptions};

#[derive(Clone, Debug)]
pub enum Action {
    MakeDirectory {
        path: HostPath,
        ownership: Ownership,
        mode: Mode,
    },
    Write(Box<Write>),
    Link {
        path: HostPath,
        target: HostPath,
        /// Only Windows needs to know.
        to_directory: bool,
        ownership: Ownership,
        expect: Expect,
    },
    /// Links have no mode.
    SetAttributes {
        paths: Vec<HostPath>,
        ownership: Ownership,
        mode: Option<Mode>,
    },
    Remove {
        path: HostPath,
        is_directory: bool,
        backup: bool,
        expect: Option<Expect>,
    },
    Touch {
        path: HostPath,
    },
    /// Copies a file to `name` in the controller's downloads folder.
    Get {
        path: HostPath,
        name: HostPath,
    },
    Run(Run),
    /// Runs a command that takes the host down.
    Reboot(Run, Reboot),
}

/// How to wait for a host to come back.
#[derive(Clone, Copy, Debug)]
pub struct Reboot {
    pub interval: Duration,
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub command: String,
    pub stdin: Option<Vec<u8>>,
    pub accepted: Vec<u32>,
    pub options: RunOptions,
    /// Its effects are not in the model.
    pub opaque: bool,
    /// The user wrote it.
    pub is_users: bool,
}

/// The part of an owner that must be set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ownership {
    pub user: Option<Owner>,
    pub group: Option<Owner>,
}

/// What must still be at a path just before it is overwritten or removed.
#[derive(Clone, Debug)]
pub enum Expect {
    Absent,
    File {
        digest: Option<Digest>,
        node: Node,
    },
    Link(HostPath),
    /// The path is gone already, or `script` still prints this.
    Prints {
        script: String,
        output: String,
    },
}

impl Action {
    pub fn is_opaque(&self) -> bool {
        matches!(self, Action::Run(Run { opaque: true, .. }) | Action::Reboot(..))
    }

    /// Whether the model may be wrong after it, so that the host must be read again.
    pub fn runs_command(&self) -> bool {
        match self {
            Action::Write(write) => matches!(write.body, Body::Download { .. }),
            other => matches!(other, Action::Run(_) | Action::Reboot(..)),
        }
    }

    /// Whether the model shows all of its effects.
    pub(crate) fn is_modelled(&self) -> bool {
        !matches!(
            self,
            Action::Remove { backup: true, .. }
                | Action::Touch { .. }
                | Action::Get { .. }
                | Action::Run(_)
                | Action::Reboot(..)
        )
    }

    /// `unique` is a random word for temporary names. `small` gives a blob that is worth sending inline.
    pub fn commands(
        &self,
        dialect: Dialect,
        unique: &str,
        small: &dyn Fn(Digest) -> Option<Vec<u8>>,
    ) -> Vec<Command> {
        if dialect == Dialect::PowerShell {
            return windows::commands(self, unique, small);
        }
        let command = match self {
            Action::Write(write) => return write.commands(unique, small),
            Action::SetAttributes { paths, ownership, mode } => {
                let command = |paths: &[HostPath]| {
                    let words = quote_all(paths);
                    let script = mode.map(|_| refuse_links(&words)).unwrap_or_default()
                        + &ownership.chown("-h ", &words)
                        + &mode.map(|mode| chmod(mode, &words)).unwrap_or_default();
                    Command::on_path("change", &paths[0], script)
                };
                return command_lines(paths).map(command).collect();
            }
            Action::MakeDirectory { path, ownership, mode } => {
                // Another host of this run may be the same machine, and have just made it.
                let word = path.quoted();
                let make = format!("[ -d {word} ] || mkdir -m 700 {word} || [ -d {word} ]\n");
                Command::on_path(
                    "create",
                    path,
                    make + &refuse_links(&word)
                        + &ownership.chown("-h ", &word)
                        + &chmod(*mode, &word),
                )
            }
            Action::Link { path, target, ownership, expect, .. } => {
                Command::on_path("link", path, link(path, target, ownership, expect, unique))
            }
            Action::Remove { path, is_directory, backup, expect } => {
                let word = path.quoted();
                let script = match (backup, is_directory) {
                    (true, _) => format!("{}mv {word} \"$b\"", backup_name(path)),
                    (false, true) => format!("rm -rf {word}"),
                    (false, false) => format!("rm -f {word}"),
                };
                Command::on_path(
                    "remove",
                    path,
                    expect.as_ref().map(|expect| expect.check(path)).unwrap_or_default() + &script,
                )
            }
            Action::Touch { path } => {
                Command::on_path("touch", path, format!("touch -c {}", path.quoted()))
            }
            Action::Get { path, name } => {
                Command::on_path("read", path, format!("cat {}", path.quoted()))
                    .downloading(name.clone())
            }
            Action::Run(run) => Command::run(run),
            Action::Reboot(run, reboot) => Command::run(run).rebooting(*reboot),
        };
        vec![command]
    }
}

impl Ownership {
    fn chown(&self, flags: &str, words: &str) -> String {
        let (user, group) =
            (self.user.as_ref().map(Owner::word), self.group.as_ref().map(Owner::word));
        match (user, group) {
            (None, None) => String::new(),
            (Some(user), None) => format!("chown {flags}{} {words}\n", quote(user)),
            (user, Some(group)) => format!(
                "chown {flags}{} {words}\n",
                quote(format!("{}:{group}", user.unwrap_or_default()))
            ),
        }
    }
}

/// chmod follows links, and a path may have become one while its step waited for its turn.
fn refuse_links(words: &str) -> String {
    format!("for p in {words}; do [ ! -L \"$p\" ] || exit {}; done\n", command::DRIFTED)
}

/// With fewer than five digits, GNU's chmod leaves a directory's setgid bit alone.
fn chmod(mode: Mode, words: &str) -> String {
    format!("chmod {:05o} {words}\n", mode.0)
}

/// Sets `$b` to a free name beside `path`.
fn backup_name(path: &HostPath) -> String {
    format!(
        "b={}.$(date -u +%Y%m%dT%H%M%SZ); while [ -e \"$b\" ] || [ -L \"$b\" ]; do b=$b~; done\n",
        path.quoted()
    )
}

/// Sets `$t` to a name beside `path`, and has it removed however the script ends.
fn temporary(path: &HostPath, unique: &str) -> String {
    let name = path.parent().join(format!(".plan-{unique}.tmp"));
    format!("t={}; trap 'rm -f \"$t\"' EXIT; trap 'exit 1' HUP INT PIPE TERM\n", name.quoted())
}

fn link(
    path: &HostPath,
    target: &HostPath,
    ownership: &Ownership,
    expect: &Expect,
    unique: &str,
) -> String {
    let (word, target) = (path.quoted(), target.quoted());
    if matches!(expect, Expect::Absent) {
        return format!(
            "{}ln -s -- {target} {word}\n{}",
            expect.check(path),
            ownership.chown("-h ", &word)
        );
    }
    // Without -T, which older BusyBox lacks, the new link would land in the folder behind the old one.
    format!(
        "{}ln -s -- {target} \"$t\"\n{}{}mv -fT \"$t\" {word} 2>/dev/null || {{ rm -f {word}; mv \"$t\" {word}; }}\ntrap - EXIT",
        temporary(path, unique),
        ownership.chown("-h ", "\"$t\""),
        expect.check(path),
    )
}

impl Expect {
    fn check(&self, path: &HostPath) -> String {
        let word = path.quoted();
        let test = match self {
            Expect::Absent => format!("[ ! -e {word} ] && [ ! -L {word} ]"),
            Expect::Prints { script, output } => {
                format!(
                    "{{ [ ! -e {word} ] && [ ! -L {word} ]; }} || [ \"$(export LC_ALL=C; {script})\" = {} ]",
                    quote(output)
                )
            }
            Expect::Link(target) => {
                format!(
                    "[ \"$(readlink {word}; echo .)\" = {} ]",
                    quote([target.bytes(), b"\n."].concat())
                )
            }
            Expect::File { digest, node } => {
                let mut test = format!("[ -f {word} ]");
                if let Some((user, group)) = node.user.id.zip(node.group.id) {
                    test += &format!(
                        " && [ \"$(stat -c '%f %u %g' {word})\" = '{:x} {user} {group}' ]",
                        0o100_000 | node.mode.0
                    );
                }
                if let Some(digest) = digest {
                    test += &format!(" && [ \"$(sha256sum < {word})\" = '{digest}  -' ]");
                }
                test
            }
        };
        format!("{test} || exit {}\n", command::DRIFTED)
    }
}

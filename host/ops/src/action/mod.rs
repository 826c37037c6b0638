//! What apply does to a host, and the shell text that does it.

mod ad_hoc;
mod attributes;
pub mod bulk;
mod command;
mod confine;
mod in_place;
mod link;
mod remove;
mod room;
mod staged;
mod strays;
mod unpack;
mod windows;
mod write;

use std::time::Duration;

use plan_core::shell::quote;
use plan_core::{Dialect, Digest};

pub use self::attributes::{Making, Ownership, Settings};
pub use self::command::{Command, Failure, Payload};
use self::confine::{ENTER, HOLD};
pub use self::staged::Files;
pub use self::write::Write;
use crate::model::{Body, Node};
use crate::probe::command_lines;
use crate::{HostPath, RunOptions};

#[derive(Clone, Debug)]
pub enum Action {
    MakeDirectory {
        path: HostPath,
        making: Making,
        settings: Settings,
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
    SetAttributes {
        paths: Vec<HostPath>,
        settings: Settings,
    },
    /// Stops a recursive change if something has been mounted in its way.
    ExpectMounts {
        folder: HostPath,
        count: usize,
    },
    Remove {
        path: HostPath,
        is_directory: bool,
        backup: bool,
        expect: Option<Expect>,
        is_exposed: bool,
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
            Action::Write(write) => {
                write.keeps_own_mode || matches!(write.body, Body::Download { .. })
            }
            Action::MakeDirectory { making, .. } => *making == Making::Plainly,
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
            Action::SetAttributes { paths, settings } => {
                return command_lines(paths).map(|paths| settings.change(paths)).collect();
            }
            Action::ExpectMounts { folder, count } => {
                Command::on_path("change", folder, remove::expect_mounts(folder, *count))
            }
            Action::MakeDirectory { path, making, settings } => {
                settings.make_folders(*making, std::slice::from_ref(path))
            }
            Action::Link { path, target, ownership, expect, .. } => Command::on_path(
                "link",
                path,
                link::script(path, target, ownership, expect, unique),
            ),
            Action::Remove { path, is_directory, backup, expect, .. } => {
                let script = remove::script(path, *is_directory, *backup, expect.as_ref());
                Command::on_path("remove", path, script)
            }
            Action::Touch { path } => {
                let script = format!("{}tool_touch {}", confine::beside(path), confine::name(path));
                Command::on_path("touch", path, script)
            }
            Action::Get { path, name } => {
                let script = format!("{ENTER}{HOLD}hold 3 {}; cat <&3", path.quoted());
                Command::on_path("read", path, script).downloading(name.clone())
            }
            Action::Run(run) => Command::run(run),
            Action::Reboot(run, reboot) => Command::run(run).rebooting(*reboot),
        };
        vec![command]
    }
}

/// Sets `$b` to a free name beside `name`.
fn backup_name(name: &str) -> String {
    format!(
        "b={name}.$(date -u +%Y%m%dT%H%M%SZ); while [ -e \"$b\" ] || [ -L \"$b\" ]; do b=$b~; done\n"
    )
}

/// Gives what is new its SELinux label. If that fails, `undo` removes it, so that the next plan has it again.
fn label_or(undo: &str, words: &str) -> String {
    format!("tool_label {words} || {{ {undo} {words}; exit 1; }}\n")
}

impl Expect {
    /// `word` names the path.
    fn check(&self, word: &str) -> String {
        self.check_with("stat", word)
    }

    /// `word` names an open descriptor, which is a link to the file.
    fn check_held(&self, word: &str) -> String {
        self.check_with("stat -L", word)
    }

    fn check_with(&self, stat: &str, word: &str) -> String {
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
                        " && [ \"$({stat} \"$__plan_as_state\" {word})\" = '{:x} {user} {group}' ]",
                        0o100_000 | node.mode.0
                    );
                }
                if let Some(digest) = digest {
                    test += &format!(" && tool_has_sum sha256 {digest} < {word}");
                }
                test
            }
        };
        format!("{test} || exit {}\n", command::DRIFTED)
    }
}

//! The script for each action.

use plan_core::shell::quote;

use super::confine::{self, ENTER, HOLD};
use super::{link, remove, supervised};
use crate::action::{Action, Expect, Run};
use crate::backend::command::{self, Command, command_lines};
use crate::backend::interface::Inline;

pub fn commands(action: &Action, unique: &str, small: Inline<'_>) -> Vec<Command> {
    let running = |run: &Run| {
        Command::running(run, supervised(&run.options, &run.command, run.stdin.as_deref()))
    };
    let command = match action {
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
        Action::Link { path, target, ownership, expect, .. } => {
            Command::on_path("link", path, link::script(path, target, ownership, expect, unique))
        }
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
        Action::Run(run) => running(run),
        Action::Reboot(run, reboot) => running(run).rebooting(*reboot),
    };
    vec![command]
}

/// Sets `$b` to a free name beside `name`.
pub(super) fn backup_name(name: &str) -> String {
    format!(
        "b={name}.$(date -u +%Y%m%dT%H%M%SZ); while [ -e \"$b\" ] || [ -L \"$b\" ]; do b=$b~; done\n"
    )
}

/// Gives what is new its SELinux label. If that fails, `undo` removes it, so that the next plan has it again.
pub(super) fn label_or(undo: &str, words: &str) -> String {
    format!("tool_label {words} || {{ {undo} {words}; exit 1; }}\n")
}

impl Expect {
    /// `word` names the path.
    pub(super) fn check(&self, word: &str) -> String {
        self.check_with("stat", word)
    }

    /// `word` names an open descriptor, which is a link to the file.
    pub(super) fn check_held(&self, word: &str) -> String {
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

//! Removes many files with two processes: one checks that they are as the plan saw them.

use plan_core::shell::{quote, quote_all};

use super::confine::{ENTER, groups};
use super::paths::signatures_script;
use crate::HostPath;
use crate::action::{Action, Expect};
use crate::backend::command::{Command, command_lines};

/// After a failure it goes through them again, to find the one that stays.
const REMOVE: &str = r#"remove() { rm -f "$@" 2>/dev/null || for p; do rm -f "$p"; n=$((n + 1)); done; }
"#;

pub struct Stray<'a> {
    path: &'a HostPath,
    expect: &'a Expect,
    signature: &'a str,
    is_exposed: bool,
}

impl Stray<'_> {
    pub fn of(action: &Action) -> Option<Stray<'_>> {
        match action {
            Action::Remove {
                path,
                is_directory: false,
                backup: false,
                expect: Some(expect @ Expect::Prints { output, .. }),
                is_exposed,
            } => Some(Stray { path, expect, signature: output, is_exposed: *is_exposed }),
            _ => None,
        }
    }
}

pub fn commands(mut strays: &[Stray<'_>]) -> Vec<Command> {
    let paths: Vec<HostPath> = strays.iter().map(|stray| stray.path.clone()).collect();
    command_lines(&paths).filter_map(|paths| strays.split_off(..paths.len())).map(command).collect()
}

fn command(strays: &[Stray<'_>]) -> Command {
    let groups = groups(strays, |stray| stray.path, strays.iter().any(|stray| stray.is_exposed));
    let (mut paths, mut signatures) = (Vec::new(), Vec::new());
    let (mut singly, mut removals) = (String::new(), String::new());
    for group in groups {
        removals += &format!("n={}; {}remove {}\n", paths.len(), group.start, group.words);
        for stray in group.items {
            singly += &format!("n={}; {}", paths.len(), stray.expect.check(&stray.path.quoted()));
            signatures.push(stray.signature);
            paths.push(stray.path.clone());
        }
    }
    // Only if that check fails is each checked, to find which has drifted.
    let script = format!(
        "{ENTER}{REMOVE}n=0; trap 'echo \"$n\"' EXIT\n[ \"$(export LC_ALL=C; {} 2>/dev/null)\" = {} ] || {{\n{singly}}}\n{removals}",
        signatures_script(&quote_all(&paths)),
        quote(signatures.join("\n")),
    );
    Command::on_paths("remove", paths, &script)
}

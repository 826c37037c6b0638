//! Removes many files with two processes: one checks that they are as the plan saw them.

use plan_core::shell::{quote, quote_all};

use super::{Action, Command, Expect};
use crate::HostPath;
use crate::probe::{command_lines, signatures_script};

/// After a failure it goes through them again, to find the one that stays.
const REMOVE: &str = r#"n=0; rm -f "$@" 2>/dev/null || for p; do rm -f "$p"; n=$((n + 1)); done"#;

pub struct Stray<'a> {
    path: &'a HostPath,
    expect: &'a Expect,
    signature: &'a str,
}

impl Stray<'_> {
    pub fn of(action: &Action) -> Option<Stray<'_>> {
        match action {
            Action::Remove {
                path,
                is_directory: false,
                backup: false,
                expect: Some(expect @ Expect::Prints { output, .. }),
            } => Some(Stray { path, expect, signature: output }),
            _ => None,
        }
    }
}

pub fn commands(strays: &[Stray<'_>]) -> Vec<Command> {
    let paths: Vec<HostPath> = strays.iter().map(|stray| stray.path.clone()).collect();
    let mut rest = strays.iter();
    let command = |paths: &[HostPath]| {
        let (mut signatures, mut singly) = (Vec::new(), String::new());
        for (number, stray) in rest.by_ref().take(paths.len()).enumerate() {
            signatures.push(stray.signature);
            singly += &format!("n={number}; {}", stray.expect.check(stray.path));
        }
        // Only if that check fails is each checked, to find which has drifted.
        let script = format!(
            "n=0; trap 'echo \"$n\"' EXIT; set -- {}\n[ \"$(export LC_ALL=C; {} 2>/dev/null)\" = {} ] || {{\n{singly}}}\n{REMOVE}",
            quote_all(paths),
            signatures_script("\"$@\""),
            quote(signatures.join("\n")),
        );
        Command::on_paths("remove", paths.to_vec(), &script)
    };
    command_lines(&paths).map(command).collect()
}

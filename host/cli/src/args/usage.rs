//! Parses the command line, with better advice than clap has for the usual mistakes.

use std::error::Error;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};
use plan_core::{Diagnostic, Result, text};

use super::Cli;

/// Flags of other tools, or of another command, with what to do instead.
const HABITS: &[(&[&str], &str)] = &[
    (&["--yes", "-y"], "`plan` only shows the changes, and `plan apply --yes` makes them"),
    (&["--check", "--dry-run", "--dry", "-C"], "`plan` without `apply` only shows the changes"),
    (&["--become", "-b"], "write `--sudo`"),
    (&["--forks", "-f"], "write `--parallel`"),
    (&["--extra-vars", "-e"], "write `--data KEY=VALUE`"),
    (&["--serial"], "write `--batch 1`"),
    (&["--user", "-u", "--ssh-user"], "write `--data ssh_user=NAME`, or set it in ssh_config"),
];

pub fn parse() -> Result<Cli> {
    Cli::try_parse().map_err(|error| explain(&error).unwrap_or_else(|| error.exit()))
}

/// For a command that stands where the deploy would.
pub fn misplaced(command: &str) -> Diagnostic {
    Diagnostic::new(format!("`{command}` must come before any flag"))
        .hint(format!("write `plan {command} …`"))
}

/// A word that `plan secret set` does not expect may be the value.
fn without_quoting(error: &clap::Error) -> Option<Diagnostic> {
    let cause = match error.kind() {
        ErrorKind::ValueValidation => error.source()?.to_string(),
        ErrorKind::UnknownArgument | ErrorKind::ArgumentConflict => {
            "`plan secret set` takes a name, and only the flags that its `--help` lists".to_owned()
        }
        _ => return None,
    };
    Some(Diagnostic::new(cause).hint("leave the value out to be asked for it, or pipe it in"))
}

fn explain(error: &clap::Error) -> Option<Diagnostic> {
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let cli = Cli::command();
    let command = words.iter().position(|word| cli.find_subcommand(word).is_some());
    if let Some(at) = command.filter(|&at| words[at] == "secret")
        && let Some(secret) = cli.find_subcommand("secret")
        && let Some(action) = words[at..].iter().find_map(|word| secret.find_subcommand(word))
        && action.get_name() == "set"
    {
        return without_quoting(error);
    }
    let kinds = [ContextKind::InvalidArg, ContextKind::InvalidSubcommand];
    let ContextValue::String(culprit) = kinds.into_iter().find_map(|kind| error.get(kind))? else {
        return None;
    };
    if !matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::ArgumentConflict) {
        return None;
    }
    let unexpected = Diagnostic::new(format!("unexpected `{}`", text::shorten(culprit, 80)));
    let habit = HABITS.iter().find(|(flags, _)| flags.contains(&culprit.as_str()));
    match command.map(|at| (at, words[at].as_str())) {
        Some((1.., command)) => Some(misplaced(command)),
        Some((_, "exec"))
            if error.kind() == ErrorKind::UnknownArgument && !culprit.starts_with("--") =>
        {
            Some(unexpected.hint("put the command in quotes, or after `--`: `plan exec -- ls -l`"))
        }
        None if !culprit.starts_with('-') => {
            Some(unexpected.hint(
                "name one deploy, and the inventory with `-i`: `plan deploy.py -i hosts.yml`",
            ))
        }
        None | Some((_, "apply")) if error.kind() == ErrorKind::UnknownArgument => {
            Some(unexpected.hint(habit?.1))
        }
        _ => None,
    }
}

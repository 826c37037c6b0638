//! The `[defaults]` table of `plan.toml`, which stands in for what the command line leaves out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use plan_core::Diagnostic;
use toml::Spanned;

use crate::args::{Cli, Command, usage};
use crate::commands::cloud;
use crate::config::{self, Config};
use crate::terminal;
use crate::toml_file::TomlFile;

/// Flags by their ids. None that skips a question, shows what is private or picks a part of the hosts.
const KEYS: &[&str] = &[
    "deploy",
    "inventory",
    "sudo",
    "parallel",
    "connect_timeout",
    "lock_timeout",
    "batch",
    "max_failures",
    "no_wait",
    "diff",
    "show_unchanged",
    "verbose",
];
/// A saved plan runs as it was reviewed, so these do not count for one.
const SHAPING: &[&str] = &["inventory", "sudo", "batch", "max_failures", "no_wait"];
/// A run says when the file turns one of these on, since its plan would not show that.
const ANNOUNCED: &[&str] = &["sudo", "no_wait"];

pub type DefaultsTable = BTreeMap<Spanned<String>, toml::Value>;

/// A key with its values, as they would be typed.
#[derive(Default)]
pub struct Defaults(Vec<(&'static str, Vec<String>)>);

impl Defaults {
    pub fn read(
        table: DefaultsTable,
        file: &TomlFile,
        root: &Path,
    ) -> Result<Defaults, Diagnostic> {
        let entry = |(key, value): (Spanned<String>, toml::Value)| {
            entry(key.get_ref(), value, root)
                .map_err(|error| error.at(file.place(key.span().start)))
        };
        table.into_iter().map(entry).collect::<Result<_, _>>().map(Defaults)
    }

    /// They may hold passwords, whichever inventory a run is given.
    pub fn inventories(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.0.iter().filter(|(key, _)| *key == "inventory");
        named.flat_map(|(_, values)| values).map(PathBuf::from).filter(|path| path.is_file())
    }

    fn give(&self, command: clap::Command, is_saved: bool) -> clap::Command {
        command.mut_args(|arg| match self.0.iter().find(|(key, _)| arg.get_id() == key) {
            Some((key, _)) if is_saved && SHAPING.contains(key) => arg,
            // clap keeps only text that lasts, and this happens once.
            Some((_, values)) => {
                arg.default_values(values.iter().map(|value| &*value.clone().leak()))
            }
            None => arg,
        })
    }
}

fn entry(
    key: &str,
    value: toml::Value,
    root: &Path,
) -> Result<(&'static str, Vec<String>), Diagnostic> {
    let key = *KEYS.iter().find(|known| **known == key).ok_or_else(|| {
        Diagnostic::new(format!("[defaults] has no key `{key}`")).suggest(key, KEYS.iter().copied())
    })?;
    let items = match value {
        toml::Value::Array(items) if ["inventory", "batch"].contains(&key) => items,
        single => vec![single],
    };
    let word = |item: toml::Value| match item {
        toml::Value::String(text) if key == "deploy" => Ok(from_here(root, &text)),
        toml::Value::String(text) if key == "inventory" && is_file_name(root, &text) => {
            Ok(from_here(root, &text))
        }
        toml::Value::String(text) => Ok(text),
        toml::Value::Integer(_) | toml::Value::Float(_) | toml::Value::Boolean(_) => {
            Ok(item.to_string())
        }
        other => Err(Diagnostic::new(format!("`{key}` cannot be a {}", other.type_str()))),
    };
    let words = items.into_iter().map(word).collect::<Result<Vec<String>, Diagnostic>>()?;
    // `apply` has every key, so its parser judges the values.
    let values = words.iter().map(|word| format!("--{}={word}", key.replace('_', "-")));
    let is_switch = ["sudo", "no_wait", "diff", "show_unchanged", "verbose"].contains(&key);
    let problem = match key {
        "deploy" => None,
        _ if is_switch => words[0].parse::<bool>().err().map(|_| "write true or false".to_owned()),
        _ => Cli::try_parse_from(["plan".to_owned(), "apply".to_owned()].into_iter().chain(values))
            .err()
            .map(|error| {
                std::error::Error::source(&error)
                    .map_or_else(|| error.kind().to_string(), ToString::to_string)
            }),
    };
    problem.map_or(Ok((key, words)), |why| {
        Err(Diagnostic::new(format!("`{key}` is not valid: {why}")))
    })
}

/// Anything else is host names, or `@local` and its like.
fn is_file_name(root: &Path, text: &str) -> bool {
    root.join(text).exists() || !text.starts_with('@') && !text.contains(',') && text != "-"
}

/// A path of the project, as short as it can be from the current folder.
fn from_here(root: &Path, name: &str) -> String {
    let (whole, here) = (root.join(name), std::env::current_dir().unwrap_or_default());
    whole
        .strip_prefix(here)
        .map_or(whole.clone(), |short| Path::new(".").join(short))
        .display()
        .to_string()
}

/// The command line, over the defaults of the deploy's project, or else of the current folder's.
pub fn parse() -> Result<Cli, Diagnostic> {
    let typed = usage::parse()?;
    let (name, deploy) = match &typed.command {
        _ if typed.no_defaults => return Ok(typed),
        None => (None, typed.plan.deploy.clone()),
        Some(Command::Apply(args)) => (Some("apply"), args.deploy.clone()),
        Some(Command::Exec(_)) => (Some("exec"), None),
        Some(Command::Facts(_)) => (Some("facts"), None),
        Some(Command::Inventory(_)) => (Some("inventory"), None),
        Some(Command::Cloud(cloud::Command::Create(args))) if args.deploy.is_some() => {
            (Some("cloud"), args.deploy.clone())
        }
        Some(_) => return Ok(typed),
    };
    // One that is missing gets its own error later.
    let deploy = deploy.filter(|path| path.exists());
    let is_saved = deploy.as_deref().is_some_and(plan_engine::saved::is_saved_plan);
    let start = deploy.filter(|_| !is_saved).unwrap_or_else(|| PathBuf::from("."));
    let defaults = Config::find(&start)?.defaults;
    if defaults.0.is_empty() {
        return Ok(typed);
    }
    let give = |command: clap::Command| match command.get_name() {
        "cloud" => command.mut_subcommand("create", |create| defaults.give(create, false)),
        _ => defaults.give(command, is_saved),
    };
    let command =
        name.map_or_else(|| give(Cli::command()), |name| Cli::command().mut_subcommand(name, give));
    let matches = command.get_matches();
    announce(&matches);
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // A project's folder stands for its deploy.
    let deploy = match &mut cli.command {
        Some(Command::Apply(args)) => &mut args.deploy,
        _ => &mut cli.plan.deploy,
    };
    if deploy.as_ref().is_some_and(|folder| folder.join(config::FILE).is_file())
        && let Some((_, own)) = defaults.0.iter().find(|(key, _)| *key == "deploy")
    {
        *deploy = own.first().map(PathBuf::from);
    }
    Ok(cli)
}

fn announce(matches: &ArgMatches) {
    if let Some((_, inner)) = matches.subcommand() {
        return announce(inner);
    }
    for key in
        ANNOUNCED.iter().filter(|key| matches!(matches.try_get_one::<bool>(key), Ok(Some(true))))
    {
        if matches.value_source(key) == Some(ValueSource::DefaultValue) {
            terminal::stderr(&format!("with --{}, from plan.toml\n", key.replace('_', "-")));
        }
    }
}

//! `plan secret list`. A command's text is left out, since it may hold a credential of its own.

use std::path::Path;

use plan_core::text::printable;
use plan_core::{Map, Result};
use plan_project::config::Config;
use plan_secrets::Source;

use crate::exit::Exit;
use crate::operator::FRONTEND;
use crate::render::{diagnostics, json};
use crate::terminal;

pub fn run(project: &Path, check: bool, as_json: bool) -> Result<Exit> {
    let config = Config::find(project)?;
    let secrets = config.open_secrets(FRONTEND);
    let width = config.secrets.keys().map(|name| name.as_str().len()).max().unwrap_or(0);
    let (mut lines, mut entries, mut errors) = (String::new(), Map::new(), String::new());
    for (name, source) in &config.secrets {
        let (kind, from) = match source {
            Source::Env(variable) => ("env", Some(variable.clone())),
            Source::Command { .. } => ("command", None),
            Source::File(path) => ("file", Some(path.display().to_string())),
        };
        let (name, shown) = (name.as_str(), printable(from.as_deref().unwrap_or_default()));
        lines += format!("{name:width$}  {kind:7}  {shown}").trim_end();
        lines.push('\n');
        let fetched = check.then(|| secrets.get(name));
        errors.extend(fetched.iter().filter_map(|it| it.as_ref().err()).map(diagnostics::error));
        let available = fetched.map(|value| value.is_ok());
        let entry = Map::new().with("source", kind).with("from", from).with("available", available);
        entries.insert(name, entry);
    }
    let document = Map::new().with("format", 1).with("secrets", entries);
    terminal::stdout(&if as_json { json::document(&document.into(), 2) } else { lines })?;
    terminal::stderr(&errors);
    Ok(if errors.is_empty() { Exit::Done } else { Exit::Failed })
}

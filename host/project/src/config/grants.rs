//! What Python or a playbook may ask of this machine, and adding to that in `plan.toml`.

use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, GrantLine, Result};
use plan_modules::replace_file;
use serde::Deserialize;
use toml_edit::{Array, DocumentMut};

use super::{Config, with_endings_of};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// Paths that are outside the project or hidden.
    pub allow: Vec<PathBuf>,
    pub env: Vec<String>,
    /// For `local.shell`, word for word.
    pub commands: Vec<String>,
    /// What exists here, the user and the system.
    pub inspect: bool,
}

/// The lines alone, as TOML.
pub fn show_grants(lines: &[GrantLine]) -> String {
    let mut document = DocumentMut::new();
    add(&mut document, lines);
    document.to_string()
}

/// Keeps the rest of `file` as it is.
pub fn write_grants(file: &Path, lines: &[GrantLine]) -> Result<()> {
    let config = Config { root: file.with_file_name(""), ..Config::default() };
    let invalid = |_| Diagnostic::new("this file is no longer valid TOML").at(file.display());
    let mut document: DocumentMut = config.text()?.parse().map_err(invalid)?;
    add(&mut document, lines);
    replace_file(file, with_endings_of(file, document.to_string()).as_bytes())
}

fn add(document: &mut DocumentMut, lines: &[GrantLine]) {
    for GrantLine { table, key, entry, .. } in lines {
        let item = &mut document.entry(table).or_insert(toml_edit::table())[key];
        let Some(entry) = entry else {
            *item = toml_edit::value(true);
            continue;
        };
        let list = item.or_insert(Array::new().into()).as_array_mut();
        if let Some(list) = list.filter(|list| list.iter().all(|it| it.as_str() != Some(entry))) {
            list.push(entry);
        }
        // Commands are long, and each is to be read.
        if let Some(list) = item.as_array_mut().filter(|_| *key == super::READ_ONLY_COMMANDS) {
            list.iter_mut().for_each(|it| it.decor_mut().set_prefix("\n  "));
            list.set_trailing("\n");
            list.set_trailing_comma(true);
        }
    }
}

//! Works out what kind of source `-i` names, and hands it to the reader for that kind.

mod host_list;
mod ini;
mod literal;
mod slips;
mod tree;

use std::io::{self, ErrorKind};
use std::path::Path;

use plan_core::{Diagnostic, Result};
use plan_data::{Place, blanks};

pub use self::ini::section_title;
use crate::address;
use crate::builder::{Builder, LoadOptions};
use crate::inventory::Inventory;
use crate::paths::{self, expand_home, extension, suggest_file};
use crate::syntax::decode::{self, is_vault};

/// Runs a Python inventory, given its path and its text, and adds what it defines.
pub type PythonReader<'a> = dyn FnMut(&mut Builder, &Path, &str) -> Result<()> + 'a;

impl Inventory {
    /// Each source is a file, a folder, `-` for standard input, or a host list. Later ones win.
    pub fn load(sources: &[String], options: &LoadOptions) -> Result<Inventory> {
        let mut builder = Builder::default();
        sources.iter().try_for_each(|source| builder.read(source))?;
        builder.finish(options)
    }
}

impl Builder {
    /// Adds what `-i` names: a file, a folder, `-` for standard input, or a host list.
    pub fn read(&mut self, source: &str) -> Result<()> {
        self.read_with(source, &mut |_, path, _| {
            Err(Place::file(path).diagnostic("Python inventories need an interpreter"))
        })
    }

    /// As [`Builder::read`], with a way to run pyinfra's inventories.
    pub fn read_with(&mut self, source: &str, python: &mut PythonReader) -> Result<()> {
        if source == "-" {
            let place = Place::named("<stdin>");
            return text(self, &decode::stream(io::stdin().lock(), &place)?, None, &place);
        }
        let path = expand_home(source);
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => {
                let files = paths::files(&path, paths::is_inventory)?;
                files.iter().try_for_each(|path| file(self, path, python))?;
                self.add_root(path);
                Ok(())
            }
            Ok(_) => {
                self.add_root(path.parent().unwrap_or(&path).to_owned());
                file(self, &path, python)
            }
            Err(_) if host_list::is_host_list(source) => host_list::read(self, source),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let message = format!("there is no inventory file or folder `{source}`");
                let as_host = || format!("if it is a host, add a comma: `-i {source},`");
                Err(Diagnostic::new(message).hint(suggest_file(&path).unwrap_or_else(as_host)))
            }
            Err(error) => Err(decode::unreadable(&error, &Place::file(&path))),
        }
    }
}

fn file(builder: &mut Builder, path: &Path, run: &mut PythonReader) -> Result<()> {
    let place = Place::file(path);
    builder.add_file(path.to_owned());
    let (content, extension) = (decode::read_text(path)?, extension(path));
    // Ansible runs a script with `--list`, and pyinfra's inventories may have a `#!` line too.
    let is_script = content.starts_with("#!") && content.contains("--list");
    match extension.as_deref() == Some("py") && !is_script {
        true => run(builder, path, &content),
        false => text(builder, &content, extension.as_deref(), &place),
    }
}

fn text(builder: &mut Builder, text: &str, extension: Option<&str>, place: &Place) -> Result<()> {
    let refuse = |message: &str, hint: String| Err(place.diagnostic(message).hint(hint));
    let blame = |error| blanks::blame(error, text);
    let is_script = text.starts_with("#!/") || text.starts_with("#! /");
    match extension {
        _ if is_vault(text) => refuse(
            "the inventory is encrypted with Ansible Vault, which plan does not decrypt",
            format!("pipe `ansible-vault view {place}` into `-i -`"),
        ),
        _ if is_script => refuse(
            "plan does not run inventory scripts",
            format!("pipe `{place} --list` into `-i -`"),
        ),
        Some("toml") => refuse(
            "TOML inventories are not supported",
            format!("pipe `ansible-inventory -i {place} --list` into `-i -`"),
        ),
        _ if is_ini(text, extension) => ini::read(builder, text, place).map_err(blame),
        _ => tree::read(builder, text, place).map_err(blame),
    }
}

/// The first line that says something decides, so that an odd extension does no harm.
pub fn is_ini(text: &str, extension: Option<&str>) -> bool {
    let mut lines = text.lines().map(str::trim);
    let Some(line) = lines.find(|line| !line.is_empty() && !line.starts_with('#')) else {
        return true;
    };
    let word = line.split_whitespace().next().unwrap_or_default();
    match extension {
        Some("json") => false,
        _ if line.starts_with(['[', ';']) => true,
        Some("yml" | "yaml") => false,
        _ => {
            let is_key = word.ends_with(':') && !address::is_ipv6(word);
            !(is_key || line.starts_with(['{', '%']) || word == "---" || word == "-")
        }
    }
}

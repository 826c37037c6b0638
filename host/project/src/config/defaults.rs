//! The `[defaults]` table of `plan.toml`, which stands in for what the command line leaves out.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Result};
use plan_engine::Share;
use toml::Spanned;

use super::limits::parse_duration;
use super::toml_file::TomlFile;

/// Says what is wrong with a value.
type Check = fn(&str) -> Option<String>;

const SWITCH: Check = |word| word.parse::<bool>().err().map(|_| "write true or false".to_owned());

/// Flags by their ids. None that skips a question, shows what is private or picks a part of the hosts.
const KEYS: &[(&str, Check)] = &[
    ("deploy", |_| None),
    ("inventory", |_| None),
    ("sudo", SWITCH),
    ("parallel", |word| word.parse::<NonZeroUsize>().err().map(|error| error.to_string())),
    ("connect_timeout", |word| parse_duration(word).err()),
    ("lock_timeout", |word| parse_duration(word).err()),
    ("batch", |word| word.split(',').find_map(|size| parse_batch(size).err())),
    ("max_failures", |word| word.parse::<Share>().err()),
    ("no_wait", SWITCH),
    ("diff", SWITCH),
    ("show_unchanged", SWITCH),
    ("verbose", SWITCH),
];

pub type DefaultsTable = BTreeMap<Spanned<String>, toml::Value>;

/// A key with its values, as they would be typed.
#[derive(Default)]
pub struct Defaults(Vec<(&'static str, Vec<String>)>);

impl Defaults {
    pub(super) fn read(table: DefaultsTable, file: &TomlFile, root: &Path) -> Result<Defaults> {
        let entry = |(key, value): (Spanned<String>, toml::Value)| {
            entry(key.get_ref(), value, root)
                .map_err(|error| error.at(file.place(key.span().start)))
        };
        table.into_iter().map(entry).collect::<Result<_, _>>().map(Defaults)
    }

    /// They may hold passwords, whichever inventory a run is given.
    pub fn inventories(&self) -> impl Iterator<Item = PathBuf> {
        self.get("inventory").into_iter().flatten().map(PathBuf::from).filter(|path| path.is_file())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&[String]> {
        self.0.iter().find(|(known, _)| *known == key).map(|(_, values)| &values[..])
    }
}

pub fn parse_batch(text: &str) -> Result<Share, String> {
    match text.parse()? {
        Share::Hosts(0) | Share::Percent(0) => Err("a batch has at least one host".to_owned()),
        share => Ok(share),
    }
}

fn entry(key: &str, value: toml::Value, root: &Path) -> Result<(&'static str, Vec<String>)> {
    let (key, check) = *KEYS.iter().find(|(known, _)| *known == key).ok_or_else(|| {
        Diagnostic::new(format!("[defaults] has no key `{key}`"))
            .suggest(key, KEYS.iter().map(|it| it.0))
    })?;
    let items = match value {
        toml::Value::Array(items) if ["inventory", "batch"].contains(&key) => items,
        single => vec![single],
    };
    let is_path = |text: &str| key == "deploy" || key == "inventory" && is_file_name(root, text);
    let word = |item: toml::Value| match item {
        toml::Value::String(text) if is_path(&text) => Ok(from_here(root, &text)),
        toml::Value::String(text) => Ok(text),
        toml::Value::Integer(_) | toml::Value::Float(_) | toml::Value::Boolean(_) => {
            Ok(item.to_string())
        }
        other => Err(Diagnostic::new(format!("`{key}` cannot be a {}", other.type_str()))),
    };
    let words = items.into_iter().map(word).collect::<Result<Vec<String>>>()?;
    match words.iter().find_map(|word| check(word)) {
        Some(why) => Err(Diagnostic::new(format!("`{key}` is not valid: {why}"))),
        None => Ok((key, words)),
    }
}

/// Anything else is host names, or `@local` and its like.
fn is_file_name(root: &Path, text: &str) -> bool {
    root.join(text).exists() || !text.starts_with('@') && !text.contains(',') && text != "-"
}

/// A path of the project, as short as it can be from the current folder.
fn from_here(root: &Path, name: &str) -> String {
    let (whole, here) = (root.join(name), std::env::current_dir().unwrap_or_default());
    let short = whole.strip_prefix(here).map(|short| Path::new(".").join(short));
    short.unwrap_or(whole).display().to_string()
}

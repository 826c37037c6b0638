//! The `[secrets]` and `[secret_files]` tables of `plan.toml`.
//!
//! They are read by hand, since serde's own errors quote what they found, which may be a value.

use std::borrow::Borrow;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

use crate::Recipient;

/// Long enough to type a passphrase, or to touch a key.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Name, &'static str> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        match (1..=100).contains(&name.len()) && name.chars().all(is_allowed) {
            true => Ok(Name(name.to_owned())),
            false => Err("a secret's name has up to 100 letters, digits, `_` and `-`"),
        }
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Name, D::Error> {
        String::deserialize(input)?.parse().map_err(D::Error::custom)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Env(String),
    /// A program and its arguments.
    Command {
        words: Vec<String>,
        timeout: Duration,
    },
    /// Relative to the project.
    File(PathBuf),
}

impl Source {
    fn read(value: Value) -> Option<Source> {
        let Value::Table(mut table) = value else { return None };
        let timeout = table.remove("timeout");
        let text = |value: &Value| {
            value.as_str().filter(|text| !text.is_empty() && !text.contains('\0')).map(String::from)
        };
        let (kind, value) = table.iter().next().filter(|_| table.len() == 1)?;
        match (kind.as_str(), timeout) {
            ("env", None) => text(value).filter(|name| !name.contains('=')).map(Source::Env),
            ("file", None) => Some(Source::File(text(value)?.into())),
            ("command", timeout) => {
                let words = match value {
                    Value::Array(words) if words.first().and_then(text).is_some() => {
                        let word = |word: &Value| {
                            word.as_str().filter(|it| !it.contains('\0')).map(String::from)
                        };
                        words.iter().map(word).collect::<Option<_>>()?
                    }
                    script => vec!["sh".to_owned(), "-c".to_owned(), text(script)?],
                };
                let timeout = match timeout {
                    None => PATIENCE,
                    Some(Value::Integer(seconds)) => Duration::from_secs(seconds.try_into().ok()?),
                    Some(time) => humantime::parse_duration(time.as_str()?).ok()?,
                };
                let is_sensible = !timeout.is_zero() && timeout.as_secs() <= 86_400;
                is_sensible.then_some(Source::Command { words, timeout })
            }
            _ => None,
        }
    }
}

impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Source, D::Error> {
        Value::deserialize(input).ok().and_then(Source::read).ok_or_else(|| {
            D::Error::custom(
                "a secret names its source: { env = \"NAME\" }, { file = \"secrets.age\" } or \
                 { command = \"…\" }, which may have a `timeout`, such as \"30s\"",
            )
        })
    }
}

pub struct FileSettings {
    /// Who can read the file after it is next written.
    pub recipients: Vec<Recipient>,
}

impl<'de> Deserialize<'de> for FileSettings {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<FileSettings, D::Error> {
        let table = toml::Table::deserialize(input).ok().filter(|table| table.len() == 1);
        let keys = table.as_ref().and_then(|table| table.get("recipients")?.as_array());
        let keys = keys.ok_or_else(|| {
            D::Error::custom("a secrets file has `recipients`, a list of public keys, and no more")
        })?;
        let recipient = |(number, key): (u32, &Value)| {
            let parsed = key.as_str().unwrap_or_default().parse();
            parsed.map_err(|why| D::Error::custom(format!("recipient {number} {why}")))
        };
        Ok(FileSettings { recipients: (1..).zip(keys).map(recipient).collect::<Result<_, _>>()? })
    }
}

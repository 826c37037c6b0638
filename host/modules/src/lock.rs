//! `plan.lock`: the SHA-256 of each module, and what that module asked for.

use std::collections::BTreeMap;
use std::fmt::Write;

use plan_core::grants::{Grants, toml_line};
use plan_core::{Digest, Value};
use serde::{Deserialize, Deserializer, de};

#[derive(Default, Deserialize)]
pub struct Lock {
    #[serde(default)]
    pub modules: BTreeMap<String, Pin>,
}

#[derive(Clone, Deserialize)]
pub struct Pin {
    /// As in `plan.toml`. The pin holds only while the two agree.
    pub source: String,
    /// Of the whole `.wasm` file, which is also its layer's digest in a registry.
    #[serde(deserialize_with = "digest")]
    pub sha256: Digest,
    #[serde(default)]
    pub version: String,
    /// Kept for reviewers, and so that an update can tell what is new without the old file.
    #[serde(default, deserialize_with = "grants")]
    pub needs: Grants,
}

impl Lock {
    pub const FILE: &str = "plan.lock";
    pub const FORMAT: u32 = 1;

    pub fn to_toml(&self) -> String {
        let mut text =
            format!("# Written by `plan module`. Commit it.\nformat = {}\n", Lock::FORMAT);
        for (name, Pin { source, sha256, version, needs }) in &self.modules {
            let name = toml_edit::Key::new(name);
            let [source, version] = [source, version].map(|text| toml::Value::from(text.as_str()));
            let _ = write!(
                text,
                "\n[modules.{name}]\nsource = {source}\nversion = {version}\nsha256 = \"{sha256}\"\n\n[modules.{name}.needs]\n"
            );
            text.extend(needs.iter().map(|(grant, names)| toml_line(grant, names) + "\n"));
        }
        text
    }
}

fn digest<'de, D: Deserializer<'de>>(input: D) -> Result<Digest, D::Error> {
    Digest::from_hex(&String::deserialize(input)?)
        .ok_or_else(|| de::Error::custom("`sha256` must be 64 hexadecimal digits"))
}

fn grants<'de, D: Deserializer<'de>>(input: D) -> Result<Grants, D::Error> {
    let entries = toml::Table::deserialize(input)?.into_iter();
    let map = entries.map(|(key, value)| (key, from_toml(value))).collect();
    Grants::from_map(map).map_err(|error| de::Error::custom(error.message))
}

pub fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(switch) => switch.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(table) => {
            Value::Map(table.into_iter().map(|(key, item)| (key, from_toml(item))).collect())
        }
    }
}

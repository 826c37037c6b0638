//! Inventories in scratch folders, and their contents as JSON.

use std::fs;
use std::path::PathBuf;

use plan_core::{Diagnostic, Value};
use plan_inventory::{Inventory, LoadOptions, Route, Ssh};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

pub struct Folder {
    root: TempDir,
    first: String,
}

impl Folder {
    /// The first file is the inventory.
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let first = files.first().map_or("", |(name, _)| name).to_owned();
        let folder = Folder { root: TempDir::new().unwrap(), first };
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn load_from(
        &self,
        names: &[&str],
        options: &LoadOptions,
    ) -> Result<Inventory, Diagnostic> {
        let sources: Vec<String> =
            names.iter().map(|n| self.path(n).display().to_string()).collect();
        Inventory::load(&sources, options)
    }

    pub fn load(&self) -> Inventory {
        self.load_from(&[&self.first], &LoadOptions::default()).unwrap()
    }

    /// The text without this folder's path.
    pub fn relative(&self, text: impl ToString) -> String {
        text.to_string().replace(&self.path("").display().to_string(), "")
    }
}

pub fn load(text: &str) -> Inventory {
    Folder::with(&[("hosts", text)]).load()
}

/// What loading this file fails with.
pub fn error(name: &str, content: impl AsRef<[u8]>) -> String {
    let folder = Folder::with(&[]);
    folder.write(name, content);
    folder.relative(folder.load_from(&[name], &LoadOptions::default()).unwrap_err())
}

/// Each case is a file, the place of its error and some words of it.
#[track_caller]
pub fn assert_errors(name: &str, cases: &[(&str, &str, &str)]) {
    for (content, place, words) in cases {
        let error = error(name, content);
        assert_has(&error, words);
        assert_has(format!("{error}\n"), &format!("--> {name}{place}\n"));
    }
}

#[track_caller]
pub fn assert_has(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "expected {words:?} in:\n{text}");
}

pub fn select<'a>(inventory: &'a Inventory, pattern: &str) -> Result<Vec<&'a str>, Diagnostic> {
    Ok(inventory.select(Some(pattern), &[])?.into_iter().map(|host| inventory.name(host)).collect())
}

/// Every host with its groups and data.
pub fn everything(inventory: &Inventory) -> Json {
    let describe = |host| {
        let name = inventory.name(host);
        (name, json!({"groups": inventory.groups(host), "data": data(inventory, name)}))
    };
    inventory.hosts().map(describe).collect()
}

pub fn names(inventory: &Inventory) -> Vec<&str> {
    inventory.hosts().map(|host| inventory.name(host)).collect()
}

pub fn data(inventory: &Inventory, host: &str) -> Json {
    let data = inventory.data(inventory.find(host).unwrap()).unwrap();
    to_json(&Value::Map((*data).clone()))
}

pub fn ssh(inventory: &Inventory, host: &str) -> Ssh {
    match inventory.connection(inventory.find(host).unwrap()).unwrap().route {
        Route::Ssh(ssh) => ssh,
        other => panic!("{host} is reached by {other:?}"),
    }
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Bool(truth) => json!(truth),
        Value::Int(integer) => json!(integer),
        Value::Float(float) => json!(float),
        Value::Text(text) => json!(text),
        Value::Bytes(bytes) => json!(bytes),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (key, to_json(item))).collect(),
        Value::Tagged(tag, inner) => json!({ tag: to_json(inner) }),
    }
}

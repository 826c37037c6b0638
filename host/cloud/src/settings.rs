//! Reads typed values from a stack of blocks, and remembers which keys were asked for.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plan_core::{Diagnostic, Map, Result, Value};
use plan_data::Place;
use plan_data::yaml::{Kind, Node, Pair, Reading};

/// Gives a credential's value: as it was written, or from the secret that it names.
pub type Reveal = dyn Fn(&Credential) -> Result<String>;

#[derive(Clone, PartialEq)]
pub enum Remark {
    /// Something that is right for salt-cloud, and that `plan` has no need of.
    Note(Diagnostic),
    Warning(Diagnostic),
}

/// The keys of one provider, profile or machine, or the defaults in the file `cloud`.
pub struct Block {
    pub name: String,
    pub place: Place,
    pub entries: Vec<Pair>,
    /// Every key that a reader looked for here, whether or not it is set.
    pub asked: RefCell<BTreeSet<&'static str>>,
    /// On its keys that gave way to others.
    pub remarks: RefCell<Vec<Remark>>,
    /// Its misspelt keys, which are known only once every reader has looked.
    pub slips: RefCell<Vec<Diagnostic>>,
}

impl Block {
    pub fn new(name: &str, place: &Place, entries: &[Pair]) -> Block {
        let (name, place, entries) = (name.to_owned(), place.clone(), entries.to_vec());
        let (asked, remarks, slips) = Default::default();
        Block { name, place, entries, asked, remarks, slips }
    }

    pub fn get(&self, key: &'static str) -> Option<&Pair> {
        self.asked.borrow_mut().insert(key);
        self.entries.iter().find(|entry| entry.key == key)
    }
}

/// A password or key: written out, or as `{secret: NAME}`. Not `Debug`, so that nothing prints it.
#[derive(Clone)]
pub struct Credential {
    pub text: String,
    /// Whether `text` is a secret's name.
    pub is_secret: bool,
    pub place: Place,
}

/// An id or address that only one machine can have.
pub struct Claim {
    pub key: &'static str,
    pub value: String,
    /// What it is unique in, such as a subnet.
    pub within: String,
    pub place: Place,
}

/// A wrong value is noted and reads as unset, so that one pass finds every mistake.
pub struct Settings<'a> {
    /// The weakest first.
    blocks: &'a [&'a Block],
    folder: &'a Path,
    pub errors: Vec<Diagnostic>,
    /// Not errors yet, since a profile that extends this one may set them.
    pub missing: Vec<&'static str>,
    /// Why no machine can be made from these settings. Those that exist can still be managed.
    pub unsupported: Vec<Diagnostic>,
    pub claims: Vec<Claim>,
}

impl<'a> Settings<'a> {
    pub fn new(blocks: &'a [&'a Block], folder: &'a Path) -> Settings<'a> {
        Settings {
            blocks,
            folder,
            errors: blocks.iter().flat_map(|block| block.slips.borrow().clone()).collect(),
            missing: Vec::new(),
            unsupported: Vec::new(),
            claims: Vec::new(),
        }
    }

    /// The weakest first. Null unsets what came before it.
    fn all(&self, key: &'static str) -> Vec<&'a Pair> {
        let entries: Vec<&Pair> = self.blocks.iter().filter_map(|block| block.get(key)).collect();
        let start = entries.iter().rposition(|entry| entry.node.is_null());
        entries[start.map_or(0, |null| null + 1)..].to_vec()
    }

    pub fn entry(&self, key: &'static str) -> Option<&'a Pair> {
        self.all(key).pop()
    }

    /// The position of the strongest block that sets any of the keys.
    pub fn strength(&self, keys: &[&'static str]) -> Option<usize> {
        let of = |&key: &&'static str| {
            self.entry(key)?;
            self.blocks.iter().rposition(|block| block.get(key).is_some())
        };
        keys.iter().filter_map(of).max()
    }

    /// Of keys that set one thing, that of the strongest block. Within a block the first wins.
    pub fn strongest(&self, keys: &[&'static str]) -> &'static str {
        let strength = self.strength(keys);
        let mut strongest = keys.iter().copied().filter(|&key| self.strength(&[key]) == strength);
        let winner = strongest.next().unwrap_or(keys[0]);
        strongest.for_each(|loser| self.overrule(loser, winner));
        winner
    }

    /// Reports that `loser`, if it is set, gives way. That is a mistake only within one block.
    pub fn overrule(&self, loser: &'static str, winner: &'static str) {
        let message = format!("`{loser}` is not used where `{winner}` applies");
        let (Some(block), Some(said)) =
            (self.strength(&[loser]), self.at(loser, Diagnostic::new(message)))
        else {
            return;
        };
        let remark = match self.strength(&[winner]) > Some(block) {
            true => Remark::Note(said),
            false => Remark::Warning(said),
        };
        let mut remarks = self.blocks[block].remarks.borrow_mut();
        if !remarks.contains(&remark) {
            remarks.push(remark);
        }
    }

    pub fn claim(&mut self, key: &'static str, value: impl fmt::Display, within: &str) {
        if let Some(Pair { place, .. }) = self.entry(key) {
            let (value, within) = (value.to_string(), within.to_owned());
            self.claims.push(Claim { key, value, within, place: place.clone() });
        }
    }

    /// Notes an error at the key, if it is set.
    pub fn refuse(&mut self, key: &'static str, error: Diagnostic) {
        self.errors.extend(self.at(key, error));
    }

    pub fn at(&self, key: &'static str, error: Diagnostic) -> Option<Diagnostic> {
        Some(error.at(&self.entry(key)?.place))
    }

    /// `wanted` completes "must be …". The value is never shown: it may be a password.
    pub fn parse<T>(
        &mut self,
        key: &'static str,
        wanted: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let value = scalar(&self.entry(key)?.node).and_then(parse);
        if value.is_none() {
            self.refuse(key, Diagnostic::new(format!("`{key}` must be {wanted}")));
        }
        value
    }

    /// Empty text is unset.
    pub fn text(&mut self, key: &'static str) -> Option<String> {
        self.parse(key, "text", |text| Some(text.to_owned())).filter(|text| !text.is_empty())
    }

    pub fn required<T: Default>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Self, &'static str) -> Option<T>,
    ) -> T {
        let errors = self.errors.len();
        read(self, key).unwrap_or_else(|| {
            self.missing.extend((self.errors.len() == errors).then_some(key));
            T::default()
        })
    }

    /// A name that is safe in a URL's path or host.
    pub fn word(&mut self, key: &'static str) -> Option<String> {
        self.parse(key, "a name of letters, digits, `-`, `_` and `.`", |text| {
            is_word(text).then(|| text.to_owned())
        })
    }

    pub fn boolean(&mut self, key: &'static str) -> Option<bool> {
        self.parse(key, "true or false", plan_data::scalars::truth)
    }

    pub fn number(&mut self, key: &'static str, least: u32, most: u32) -> Option<u32> {
        self.parse(key, &format!("a whole number from {least} to {most}"), |text| {
            text.parse().ok().filter(|number| (least..=most).contains(number))
        })
    }

    pub fn seconds(&mut self, key: &'static str, usual: u32) -> Duration {
        Duration::from_secs(self.number(key, 0, 86_400).unwrap_or(usual).into())
    }

    pub fn choice(&mut self, key: &'static str, choices: &[&'static str]) -> Option<&'static str> {
        self.parse(key, &format!("one of {}", choices.join(", ")), |text| {
            choices.iter().copied().find(|choice| *choice == text)
        })
    }

    pub fn path(&mut self, key: &'static str) -> Option<PathBuf> {
        let path = self.folder.join(plan_inventory::expand_home(&self.text(key)?));
        Some(std::path::absolute(&path).unwrap_or(path))
    }

    pub fn credential(&mut self, key: &'static str) -> Option<Credential> {
        let Pair { node, place, .. } = self.entry(key)?;
        let only = node.entries().filter(|entries| entries.len() == 1);
        let name = only.and_then(|_| scalar(node.get("secret")?));
        let text = match name {
            Some(name) => name.to_owned(),
            None => self.parse(key, "text, or `{secret: NAME}`", |text| Some(text.to_owned()))?,
        };
        if text.starts_with("sdb://") {
            let error =
                Diagnostic::new(format!("`{key}` is in Salt's sdb, which plan cannot read"));
            self.refuse(key, error.hint("make it a secret: see `plan secret --help`"));
        }
        let is_secret = name.is_some();
        (!text.is_empty()).then(|| Credential { text, is_secret, place: place.clone() })
    }

    /// One text, or a list of them.
    pub fn list(&mut self, key: &'static str) -> Vec<String> {
        let items = self.entry(key).map(Pair::items).unwrap_or_default();
        let texts = items.iter().map(|item| scalar(item).map(str::to_owned)).collect::<Option<_>>();
        texts.unwrap_or_else(|| {
            self.refuse(key, Diagnostic::new(format!("`{key}` must be text or a list of texts")));
            Vec::new()
        })
    }

    /// A list of maps, each of which can be read as settings of its own.
    pub fn blocks(&mut self, key: &'static str) -> Vec<Block> {
        let Some(entry) = self.entry(key) else { return Vec::new() };
        let block = |item: &Node| Some(Block::new(key, &item.place, item.entries()?));
        let blocks = match &entry.node.kind {
            Kind::List(items) => items.iter().map(|item| block(item)).collect(),
            _ => None,
        };
        blocks.unwrap_or_else(|| {
            self.refuse(key, Diagnostic::new(format!("`{key}` must be a list of maps")));
            Vec::new()
        })
    }

    /// For keys that would make a different machine if they were passed over.
    pub fn lacks_support(&mut self, keys: &[&'static str]) {
        let is_on =
            |entry: &&Pair| entry.node.text().and_then(plan_data::scalars::truth) != Some(false);
        for &key in keys {
            if let Some(entry) = self.entry(key).filter(is_on) {
                let error = entry.place.diagnostic(format!("plan does not support `{key}`"));
                self.unsupported
                    .push(error.hint("the machine would differ without it, so remove it first"));
            }
        }
    }

    /// Merged deeply through all the blocks. `leaf` reads whatever is not a map.
    pub fn map(&mut self, key: &'static str, leaf: fn(&Node) -> Value) -> Map {
        let mut merged = Map::new();
        for entry in self.all(key) {
            match entry.node.entries() {
                Some(entries) => merge(&mut merged, entries, leaf),
                None => self.errors.push(entry.place.diagnostic(format!("`{key}` must be a map"))),
            }
        }
        merged
    }
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn scalar(node: &Node) -> Option<&str> {
    match &node.kind {
        Kind::Scalar { typed, reading } if *reading != Reading::Vault => Some(typed),
        _ => None,
    }
}

/// Text as it was written, so that `1.10` stays that. Anything but text or null is an empty list.
pub fn as_typed(node: &Node) -> Value {
    match node.is_null() {
        true => Value::Null,
        false => scalar(node).map_or(Value::List(Vec::new()), Value::from),
    }
}

/// Data in which braces mean nothing.
pub fn literal(node: &Node) -> Value {
    match (&node.kind, node.value("grains")) {
        (Kind::Scalar { typed, reading }, Value::Tagged(..)) if *reading != Reading::Vault => {
            typed.as_str().into()
        }
        (Kind::Scalar { .. }, value) => value,
        (Kind::List(items), _) => items.iter().map(|item| literal(item)).collect(),
        (Kind::Map(entries), _) => {
            Value::Map(entries.iter().map(|entry| (&*entry.key, literal(&entry.node))).collect())
        }
    }
}

fn merge(merged: &mut Map, entries: &[Pair], leaf: fn(&Node) -> Value) {
    for Pair { key, node, .. } in entries {
        let value = match &node.kind {
            Kind::Map(entries) => {
                let mut inner =
                    merged.get(key).and_then(Value::as_map).cloned().unwrap_or_default();
                merge(&mut inner, entries, leaf);
                inner.into()
            }
            _ => leaf(node),
        };
        merged.insert(key, value);
    }
}

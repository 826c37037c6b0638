//! A record is one emitted operation, in the canonical form that gives it its identity.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::{Map, Marker, Value, secrets_in};

/// What a record says. The postcard encoding of this struct is what is hashed: never reorder it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub kind: String,
    pub name: Option<String>,
    pub args: Map,
    pub options: Map,
}

/// XXH3-128 of a record's bytes. It is only an index: equal bytes decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u128);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// How the hosts that have a step take it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Together,
    /// One at a time.
    Serial,
    /// Only the first.
    Once,
}

#[derive(Debug)]
pub struct Record {
    id: Id,
    bytes: Box<[u8]>,
    /// The kind, a space and the label: what decides which records share a row.
    /// After it comes the host that `on` names, if any.
    words: Box<str>,
    kind_len: u32,
    row_key_len: u32,
    secrets: Box<[String]>,
    pace: Pace,
    marker: Option<Marker>,
    has_on: bool,
    has_hidden: bool,
}

impl Record {
    /// `call` must be coerced to the registry's types already, without what equals its default.
    /// `subject` is what the record acts on, and labels it when it has no name.
    pub fn new(mut call: Call, subject: &str) -> Record {
        call.args.sort_keys();
        call.options.sort_keys();
        let bytes = postcard::to_stdvec(&call).expect("a call is plain data");
        let row_key = match &call.name {
            Some(name) => [&call.kind, " ", name].concat(),
            None => [&call.kind, " ", &call.kind, " ", subject].concat().trim_end().to_owned(),
        };
        let is_set = |option: &str| call.options.get(option) == Some(&Value::Bool(true));
        let pace = match (is_set("run_once"), is_set("serial")) {
            (true, _) => Pace::Once,
            (false, true) => Pace::Serial,
            (false, false) => Pace::Together,
        };
        let on = call.options.get("on").and_then(Value::as_text);
        let secrets = secrets_in([&call.args, &call.options]);
        Record {
            pace,
            marker: Marker::of(&call.kind),
            has_on: on.is_some(),
            has_hidden: call.is_concealed() || !call.hidden().is_empty(),
            id: Id(xxh3_128(&bytes)),
            bytes: bytes.into(),
            row_key_len: row_key.len() as u32,
            words: (row_key + on.unwrap_or_default()).into(),
            kind_len: call.kind.len() as u32,
            secrets: secrets.into_iter().map(String::from).collect(),
        }
    }

    pub fn of_marker(marker: Marker, name: Option<String>, args: Map) -> Record {
        Record::new(Call { kind: marker.kind().to_owned(), name, args, options: Map::new() }, "")
    }

    /// Replaces the id, so that a test can force a collision.
    #[doc(hidden)]
    pub fn with_id(self, id: Id) -> Record {
        Record { id, ..self }
    }

    pub fn id(&self) -> Id {
        self.id
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn kind(&self) -> &str {
        &self.words[..self.kind_len as usize]
    }

    /// The name, or else the kind and the subject.
    pub fn label(&self) -> &str {
        &self.row_key()[self.kind_len as usize + 1..]
    }

    /// The names of the secrets that it uses, sorted.
    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    /// Whether it holds a value that no output may show.
    pub fn has_hidden(&self) -> bool {
        self.has_hidden
    }

    /// The id of the call as it is shown, since its own would confirm a guess at a hidden value.
    pub fn shown_id(&self) -> Id {
        if self.has_hidden { Record::new(self.call().masked(), "").id } else { self.id }
    }

    /// Whether an argument or an option is true.
    pub fn is_set(&self, name: &str) -> bool {
        let Call { args, options, .. } = self.call();
        [args, options].iter().any(|it| it.get(name) == Some(&Value::Bool(true)))
    }

    pub fn pace(&self) -> Pace {
        self.pace
    }

    /// `None` for an operation.
    pub fn marker(&self) -> Option<Marker> {
        self.marker
    }

    pub fn is_section(&self) -> bool {
        self.marker == Some(Marker::Section)
    }

    /// The other host that it is to run on.
    pub fn on(&self) -> Option<&str> {
        self.has_on.then(|| &self.words[self.row_key_len as usize..])
    }

    pub fn call(&self) -> Call {
        postcard::from_bytes(&self.bytes).expect("the bytes were encoded from a call")
    }

    pub(crate) fn row_key(&self) -> &str {
        &self.words[..self.row_key_len as usize]
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Record {}

impl Hash for Record {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.id.0 as u64);
    }
}

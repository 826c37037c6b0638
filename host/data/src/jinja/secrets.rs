//! Secrets in templates. No value is there while one renders, so no result can depend on one.
//!
//! Printing a secret writes a mark, and the output is then cut at the marks. A mark gives only a
//! place in the list of what this rendering was handed, so no text can name any other secret.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use indexmap::IndexSet;
use minijinja::value::{Object, ObjectRepr, ValueKind};
use minijinja::{Error, State, Value};
use plan_core::{Diagnostic, Digest, Map};

use super::{Unavailable, print};
use crate::{Composed, Encoding};

/// Quoting or changing case alters these, so that a mark which went through a filter is noticed.
const OPEN: &str = "\u{1}Secret '\"<";
const CLOSE: &str = ">\"' \u{2}";
const STRAY: &str = "(secret in a template ";
/// Bounds the search for secrets in what `tojson` is given.
const MOST_VALUES: usize = 1_000_000;

/// The secrets of one rendering.
#[derive(Debug)]
pub struct Slots {
    /// Digits from a hash of the variables: none of them can hold it, and equal inputs still
    /// give equal output.
    key: String,
    contents: Mutex<IndexSet<Composed>>,
}

#[derive(Debug)]
pub struct Slot {
    slots: Arc<Slots>,
    index: usize,
}

impl Slots {
    pub fn new(variables: &Map) -> Arc<Slots> {
        let digest = Digest::of(&postcard::to_stdvec(variables).expect("a map is plain data"));
        let key = digest.0[..12].iter().map(|byte| format!("{byte:03}")).collect();
        Arc::new(Slots { key, contents: Mutex::default() })
    }

    fn contents(&self) -> MutexGuard<'_, IndexSet<Composed>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(self: &Arc<Slots>, content: Composed) -> Slot {
        let (index, _) = self.contents().insert_full(content);
        Slot { slots: self.clone(), index }
    }

    /// Turns each JSON string that is one secret, and no more, into the mark of its JSON.
    fn place_in_json(self: &Arc<Slots>, json: &str) -> Result<String, Error> {
        let start = format!("\"{STRAY}{}:", self.key);
        let mut pieces = json.split(&start);
        let mut placed = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (index, rest) = piece.split_once(")\"").ok_or_else(|| invalid(misused()))?;
            let index = index.parse().ok().filter(|&index| index < self.contents().len());
            let slot =
                Slot { slots: self.clone(), index: index.ok_or_else(|| invalid(misused()))? };
            placed += &(slot.encoded(Encoding::Json)?.mark() + rest);
        }
        Ok(placed)
    }

    /// Puts the references where their marks are.
    pub fn compose(&self, output: &[u8]) -> Result<Composed, Diagnostic> {
        let (start, contents) = (format!("{OPEN}{}", self.key), self.contents());
        let (mut whole, mut size) = (Composed::default(), 0);
        for (number, mut text) in output.split_str(&start).enumerate() {
            if number > 0 {
                let (index, rest) = text.split_once_str(CLOSE).ok_or_else(misused)?;
                let index = index.to_str().ok().and_then(|index| index.parse::<usize>().ok());
                let content =
                    index.and_then(|index| contents.get_index(index)).ok_or_else(misused)?;
                size += content.size();
                if size > super::LARGEST_OUTPUT {
                    return Err(Diagnostic::new(super::too_large()));
                }
                whole.append(content.clone());
                text = rest;
            }
            if text.contains_str(&self.key) {
                return Err(misused());
            }
            whole.push_literal(text);
        }
        Ok(whole)
    }
}

fn misused() -> Diagnostic {
    Diagnostic::new("a template can insert a secret, but cannot make other text from it").hint(
        "write `{{ name }}`, or pass it through `quote`, `tojson`, `urlencode` or `b64encode`",
    )
}

impl Slot {
    pub fn mark(&self) -> String {
        format!("{OPEN}{}{}{CLOSE}", self.slots.key, self.index)
    }

    /// What it turns into anywhere but in the output. It is refused if it gets there.
    fn stray(&self) -> String {
        format!("{STRAY}{}:{})", self.slots.key, self.index)
    }

    fn encoded(&self, encoding: Encoding) -> Result<Slot, Error> {
        let content = self.slots.contents()[self.index].clone();
        Ok(self.slots.add(content.encoded(encoding).map_err(invalid)?))
    }
}

impl Object for Slot {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.stray())
    }
}

fn invalid(error: Diagnostic) -> Error {
    super::invalid(error.message)
}

/// Whether a secret or an unavailable value stands in the text, whose content is then not known.
pub fn has_marks(text: &str) -> bool {
    [OPEN, STRAY, Unavailable::MARK].iter().any(|mark| text.contains(mark))
}

/// The text of a value, for a filter that would decide by a mark, or hide it from the output.
pub fn known_text(state: &State, value: &Value) -> Result<String, Error> {
    let text = print::string(state, value)?;
    match Unavailable::leaked(text.as_bytes()) {
        Some(why) => Err(super::invalid(why)),
        None if has_marks(&text) => Err(invalid(misused())),
        None => Ok(text),
    }
}

/// As `known_text`, for a value that is compared with others.
pub fn known(state: &State, value: &Value) -> Result<Value, Error> {
    let is_clear = value.is_number() || value.as_str().is_some_and(|text| !has_marks(text));
    if !is_clear {
        known_text(state, value)?;
    }
    Ok(value.clone())
}

/// If the value is a secret, what encodes it once it is known.
pub fn encoded_later(value: &Value, encoding: Encoding) -> Option<Result<Value, Error>> {
    Some(value.downcast_object_ref::<Slot>()?.encoded(encoding).map(Value::from_object))
}

/// `written` is `value` as JSON or YAML, with each secret in double quotes.
pub fn with_secrets_placed(value: &Value, written: String) -> Result<String, Error> {
    match written.contains(STRAY).then(|| find_slot(value)).flatten() {
        Some(slot) => slot.slots.place_in_json(&written),
        None => Ok(written),
    }
}

fn find_slot(value: &Value) -> Option<Arc<Slot>> {
    let mut pending = vec![value.clone()];
    for _ in 0..MOST_VALUES {
        let value = pending.pop()?;
        let items = || value.try_iter().into_iter().flatten();
        match (value.kind(), value.downcast_object::<Slot>()) {
            (_, Some(slot)) => return Some(slot),
            (ValueKind::Map, _) => {
                pending.extend(items().filter_map(|key| value.get_item(&key).ok()));
            }
            (ValueKind::Seq | ValueKind::Iterable, _) => pending.extend(items()),
            _ => {}
        }
    }
    None
}

//! Secrets in templates. No value is there while one renders, so no result can depend on one.
//!
//! Printing a secret writes a mark, and the output is then cut at the marks. A mark gives only a
//! place in the list of what this rendering was handed, so no text can name any other secret.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use minijinja::value::{Kwargs, Object, ObjectRepr, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Value, filters};
use plan_core::{Diagnostic, Digest, Map};

use crate::schema::{Composed, Encoding};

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
    contents: Mutex<Vec<Composed>>,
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

    fn contents(&self) -> MutexGuard<'_, Vec<Composed>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(self: &Arc<Slots>, content: Composed) -> Slot {
        let mut contents = self.contents();
        let index = contents.iter().position(|known| *known == content).unwrap_or_else(|| {
            contents.push(content);
            contents.len() - 1
        });
        Slot { slots: self.clone(), index }
    }

    /// Puts the references where their marks are.
    pub fn compose(&self, output: &[u8]) -> Result<Composed, Diagnostic> {
        let (start, contents) = (format!("{OPEN}{}", self.key), self.contents());
        let (mut whole, mut size) = (Composed::default(), 0);
        for (number, mut text) in output.split_str(&start).enumerate() {
            if number > 0 {
                let (index, rest) = text.split_once_str(CLOSE).ok_or_else(misused)?;
                let index = index.to_str().ok().and_then(|index| index.parse::<usize>().ok());
                let content = index.and_then(|index| contents.get(index)).ok_or_else(misused)?;
                size += content.literal_size();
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
    Error::new(ErrorKind::InvalidOperation, error.message)
}

/// These filters encode a secret once its value is known, and anything else at once.
pub fn add_filters(environment: &mut Environment<'static>) {
    fn late(
        value: &Value,
        encoding: Encoding,
        otherwise: impl FnOnce() -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        match value.downcast_object_ref::<Slot>() {
            Some(slot) => slot.encoded(encoding).map(Value::from_object),
            None => otherwise(),
        }
    }
    for (name, encoding) in [("quote", Encoding::Shell), ("b64encode", Encoding::Base64)] {
        environment.add_filter(name, move |value: Value, _: Kwargs| {
            late(&value, encoding, || {
                let bytes = match value.as_bytes() {
                    _ if value.is_undefined() => return Err(ErrorKind::UndefinedError.into()),
                    Some(bytes) => bytes.to_vec(),
                    None => value.to_string().into_bytes(),
                };
                // Encoding would hide a mark from the search in the output.
                if bytes.contains_str(OPEN) || bytes.contains_str(STRAY) {
                    return Err(invalid(misused()));
                }
                encoding.apply(&bytes).map(Value::from).map_err(invalid)
            })
        });
    }
    environment.add_filter("urlencode", |value: Value| {
        late(&value, Encoding::Url, || filters::urlencode(&value).map(Value::from))
    });
    environment.add_filter("tojson", |value: Value, indent: Option<Value>, options: Kwargs| {
        late(&value, Encoding::Json, || {
            let json = filters::tojson(&value, indent, options)?.to_string();
            let place = |json: String, slot: &Arc<Slot>| {
                let mark = slot.encoded(Encoding::Json)?.mark();
                Ok(json.replace(&format!("\"{}\"", slot.stray()), &mark))
            };
            slots_in(&value).iter().try_fold(json, place).map(Value::from_safe_string)
        })
    });
}

fn slots_in(value: &Value) -> Vec<Arc<Slot>> {
    let (mut found, mut pending): (Vec<Arc<Slot>>, _) = (Vec::new(), vec![value.clone()]);
    for _ in 0..MOST_VALUES {
        let Some(value) = pending.pop() else { break };
        let items = || value.try_iter().into_iter().flatten();
        match value.kind() {
            ValueKind::Map => pending.extend(items().filter_map(|key| value.get_item(&key).ok())),
            ValueKind::Seq | ValueKind::Iterable => pending.extend(items()),
            _ => found.extend(value.downcast_object::<Slot>()),
        }
    }
    found.sort_by_key(|slot| slot.index);
    found.dedup_by_key(|slot| slot.index);
    found
}

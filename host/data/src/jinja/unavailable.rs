//! Values that cannot be had, such as one in a vault.

use std::sync::Arc;

use bstr::ByteSlice;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Error, ErrorKind, State, Value};
use plan_core::text;

/// A value that the inventory could not supply. It is an error only where it is used.
#[derive(Debug)]
pub struct Unavailable(pub String);

impl Unavailable {
    /// Marks its text, so that one which passed through a filter is found in the output, as JSON too.
    pub const MARK: &str = "\u{1}\u{2}\u{3}";

    pub fn leaked(output: &[u8]) -> Option<String> {
        let marks = [Unavailable::MARK, r"\u0001\u0002\u0003"];
        marks.iter().find_map(|mark| output.split_str(mark).nth(1)).map(text::from_bytes)
    }
}

impl Object for Unavailable {
    /// Not an empty map, which `tojson` and loops would take it for.
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{0}{1}{0}", Unavailable::MARK, self.0)
    }
}

/// A map of which some values are unavailable. To name one is an error, as it is in a deploy:
/// in a condition it would otherwise count as true, and as unequal to everything.
#[derive(Debug)]
pub struct Partial(pub Value);

impl Partial {
    fn get(&self, key: &Value) -> Option<Result<Value, Error>> {
        let value = self.0.as_object()?.get_value(key)?;
        // With its marks, in case a filter takes the error for a value and prints it.
        let error = || Error::new(ErrorKind::InvalidOperation, value.to_string());
        let is_unavailable = value.downcast_object_ref::<Unavailable>().is_some();
        Some(if is_unavailable { Err(error()) } else { Ok(value) })
    }
}

impl Object for Partial {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(self.get(key)?.unwrap_or_else(Value::from))
    }

    /// A loop may pass over those that it does not use.
    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let pairs = self.0.as_object().and_then(|map| map.try_iter_pairs());
        pairs.map_or(Enumerator::Empty, Enumerator::KeyValueIter)
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        self.0.len()
    }

    fn call_method(
        self: &Arc<Self>,
        _: &State,
        name: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        let found = args.first().filter(|_| name == "get").and_then(|key| self.get(key));
        found.unwrap_or_else(|| Err(ErrorKind::UnknownMethod.into()))
    }
}

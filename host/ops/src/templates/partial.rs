//! A map of which some values are unavailable. To name one is an error, as it is in a deploy:
//! in a condition it would otherwise count as true, and as unequal to everything.

use std::sync::Arc;

use minijinja::value::{Enumerator, Object};
use minijinja::{Error, ErrorKind, State, Value};

use super::Unavailable;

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

//! What several filters ask of a value. Any list or map may be a lazy object.

use minijinja::value::ValueKind;
use minijinja::{Error, State, Value};
use rustc_hash::FxHashSet;

use super::{bounded, print};

pub fn is_list(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
}

pub fn is_map(value: &Value) -> bool {
    value.kind() == ValueKind::Map
}

/// An `if` without `else` counts as defined.
pub fn defined(state: &State, value: &Value) -> Result<(), Error> {
    if value.is_undefined() { print::string(state, value).map(drop) } else { Ok(()) }
}

/// Follows a path such as `ids.0`. What is missing on the way is undefined.
pub fn attribute(item: &Value, path: &Value) -> Value {
    let step = |item: Value, key: &Value| match item.kind() {
        ValueKind::Invalid => item,
        _ => item.get_item(key).unwrap_or_default(),
    };
    let Some(path) = path.as_str() else { return step(item.clone(), path) };
    let keys = path.split('.').map(|key| key.parse::<usize>().map_or(key.into(), Value::from));
    keys.fold(item.clone(), |item, key| step(item, &key))
}

/// Refuses a list of this many values before it is made.
pub fn bounded_count(count: usize) -> Result<(), Error> {
    bounded(count.saturating_mul(size_of::<Value>())).map(drop)
}

/// Equal maps hash differently if their keys are in another order, so only the rest is hashed.
#[derive(Default)]
pub struct Set {
    scalars: FxHashSet<Value>,
    others: Vec<Value>,
}

impl Set {
    pub fn contains(&self, value: &Value) -> bool {
        if value.as_object().is_some() {
            self.others.contains(value)
        } else {
            self.scalars.contains(value)
        }
    }

    /// Whether it is new.
    pub fn insert(&mut self, value: Value) -> bool {
        if value.as_object().is_none() {
            return self.scalars.insert(value);
        }
        let is_new = !self.others.contains(&value);
        self.others.extend(is_new.then_some(value));
        is_new
    }
}

impl FromIterator<Value> for Set {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Set {
        let (others, scalars): (Vec<_>, Vec<_>) =
            values.into_iter().partition(|it| it.as_object().is_some());
        Set { scalars: scalars.into_iter().collect(), others }
    }
}

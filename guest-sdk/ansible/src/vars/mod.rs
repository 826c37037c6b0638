//! Variables: where each comes from, and what is known of it before the apply.

pub mod facts;
mod hosts;
pub mod raw;
mod scope;
pub mod store;

use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::value::{Value, ValueKind};

pub use self::hosts::{OWN_NAME, hosts_of_play, inventory_of, matches};
pub use self::scope::{Rank, Scope};
pub use self::store::is_live;

/// Their templates have yet to be evaluated.
pub type Variables = Arc<IndexMap<String, Value>>;

pub fn is_list(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
}

pub fn is_map(value: &Value) -> bool {
    value.kind() == ValueKind::Map
}

pub fn items(list: &Value) -> impl Iterator<Item = Value> + use<> {
    list.try_iter().into_iter().flatten()
}

pub fn entries(map: &Value) -> impl Iterator<Item = (String, Value)> + use<> {
    let pairs = map.as_object().filter(|_| is_map(map)).and_then(|it| it.try_iter_pairs());
    pairs.into_iter().flatten().map(|(key, value)| (key.to_string(), value))
}

/// A list's items, or else the value itself.
pub fn one_or_many(value: &Value) -> Vec<Value> {
    if is_list(value) { items(value).collect() } else { vec![value.clone()] }
}

pub fn map<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    entries.into_iter().collect()
}

pub fn variables<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Variables {
    Arc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

//! Values as they are written. A template in one is evaluated where, and only if, it is used.

use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr, Value, ValueKind};
use plan_sdk::Value as Wire;

use super::{Scope, Variables};
use crate::engine;
use crate::stop::{Place, Result, Stop};
use crate::template::{self, secrets, trouble};

#[derive(Debug)]
enum Raw {
    Template(String, Option<Place>),
    /// Some item is raw.
    List(Vec<Value>),
    Map(IndexMap<String, Value>),
    /// Why it cannot be had.
    Unavailable(String),
}

impl Object for Raw {}

/// A list or a map, with the variables that its templates see.
#[derive(Debug)]
struct Bound(Arc<Raw>, Scope);

impl Object for Bound {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if matches!(*self.0, Raw::List(_)) { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let item = match &*self.0 {
            Raw::List(items) => items.get(key.as_usize()?),
            Raw::Map(entries) => entries.get(key.as_str()?),
            _ => None,
        };
        Some(trouble::value_of(bind(item?, &self.1)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &*self.0 {
            Raw::List(items) => Enumerator::Seq(items.len()),
            Raw::Map(entries) => Enumerator::Values(entries.keys().map(Value::from).collect()),
            _ => Enumerator::Empty,
        }
    }
}

pub fn is_template(text: &str) -> bool {
    text.contains('{') && ["{{", "{%", "{#"].iter().any(|it| text.contains(it))
}

fn is_raw(value: &Value) -> bool {
    value.downcast_object_ref::<Raw>().is_some()
}

pub fn text(text: &str, place: Option<Place>) -> Value {
    if is_template(text) {
        Value::from_object(Raw::Template(text.to_owned(), place))
    } else {
        text.into()
    }
}

pub fn list(items: Vec<Value>) -> Value {
    if items.iter().any(is_raw) { Value::from_object(Raw::List(items)) } else { items.into() }
}

pub fn map(entries: IndexMap<String, Value>) -> Value {
    if entries.values().any(is_raw) {
        Value::from_object(Raw::Map(entries))
    } else {
        entries.into_iter().collect()
    }
}

/// Those of a map, still as they are written.
pub fn entries(value: &Value) -> Vec<(String, Value)> {
    match value.downcast_object_ref() {
        Some(Raw::Map(entries)) => Vec::from_iter(entries.clone()),
        Some(_) => Vec::new(),
        None => super::entries(value).collect(),
    }
}

/// Those of a list, still as they are written, or else the value itself.
pub fn items(value: &Value) -> Vec<Value> {
    match value.downcast_object_ref() {
        Some(Raw::List(items)) => items.clone(),
        _ => super::one_or_many(value),
    }
}

/// A list or a map that is no view of something else, as `hostvars` and a `namespace` are.
pub fn is_data(value: &Value) -> bool {
    super::is_list(value)
        || value.downcast_object_ref::<Bound>().is_some()
        || value.downcast_object_ref::<IndexMap<Value, Value>>().is_some()
}

pub fn source(value: &Value) -> Option<&str> {
    match value.downcast_object_ref() {
        Some(Raw::Template(source, _)) => Some(source),
        _ => value.as_str(),
    }
}

/// What the inventory or a vault gives.
pub fn from_wire(wire: Wire) -> Value {
    match wire {
        Wire::List(items) => list(items.into_iter().map(from_wire).collect()),
        Wire::Map(entries) => {
            map(entries.into_iter().map(|(key, it)| (key, from_wire(it))).collect())
        }
        Wire::Tagged(tag, inner) => match (tag.as_str(), engine::text_of(&inner)) {
            ("template", source) => text(&source, None),
            ("secret", name) => secrets::named(&name),
            (_, why) => Value::from_object(Raw::Unavailable(why)),
        },
        other => engine::from_wire(other),
    }
}

pub fn variables(wire: Wire) -> Variables {
    let Wire::Map(entries) = wire else { return Variables::default() };
    super::variables(entries.into_iter().map(|(key, it)| (key, from_wire(it))))
}

/// Evaluates it, but not yet its items.
pub fn bind(value: &Value, scope: &Scope) -> Result<Value> {
    let Some(raw) = value.downcast_object::<Raw>() else { return Ok(value.clone()) };
    match &*raw {
        Raw::Template(source, place) => {
            template::evaluate(source, scope).map_err(|stop| place.iter().fold(stop, Stop::at))
        }
        Raw::Unavailable(why) => Err(Stop::invalid(why)),
        _ => Ok(Value::from_object(Bound(raw, scope.clone()))),
    }
}

/// Plain data, without the items that are `omit`.
pub fn resolve(value: &Value, scope: &Scope) -> Result<Value> {
    settle(&bind(value, scope)?)
}

/// As [`resolve`], for what has been bound.
pub fn settle(value: &Value) -> Result<Value> {
    trouble::watch(|| copy(value, 0))
}

fn copy(value: &Value, depth: usize) -> Result<Value> {
    let inner = |item: Value| (!template::is_omit(&item)).then(|| copy(&item, depth + 1));
    match value.kind() {
        _ if depth > plan_data::NESTING => Err(Stop::failed("this value holds itself")),
        ValueKind::Undefined | ValueKind::Invalid => Err(trouble::undefined()),
        ValueKind::Seq | ValueKind::Iterable => super::items(value).filter_map(inner).collect(),
        ValueKind::Map => {
            let pairs = value.as_object().and_then(|it| it.try_iter_pairs()).into_iter().flatten();
            let pairs = pairs.filter_map(|(key, item)| Some(inner(item)?.map(|it| (key, it))));
            pairs.collect::<Result<Vec<_>>>().map(super::map)
        }
        _ => Ok(value.clone()),
    }
}

/// Equal for values that are written the same, wherever that is.
pub fn describe(value: &Value) -> String {
    match value.downcast_object_ref() {
        Some(Raw::Template(text, _) | Raw::Unavailable(text)) => text.clone(),
        Some(Raw::List(items)) => format!("{:?}", Vec::from_iter(items.iter().map(describe))),
        Some(Raw::Map(entries)) => {
            format!("{:?}", Vec::from_iter(entries.iter().map(|(key, it)| (key, describe(it)))))
        }
        None => format!("{value:?}"),
    }
}

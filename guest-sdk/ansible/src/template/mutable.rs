//! Lists and maps that a template changes in place, as with `{% set _ = all.append(item) %}`.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr, Value, ValueKind};
use minijinja::{Error, ErrorKind, State};
use plan_core::sync::lock;

use crate::vars;

pub const METHODS: [&str; 8] =
    ["append", "extend", "insert", "pop", "remove", "setdefault", "sort", "update"];

#[derive(Debug)]
struct List(Mutex<Vec<Value>>);

#[derive(Debug)]
struct Map(Mutex<IndexMap<Value, Value>>);

/// A copy of a list or a map, at every depth. Other objects, such as `hostvars`, stay as they are.
pub fn of(value: &Value) -> Value {
    let is_mutable = value.downcast_object_ref::<List>().is_some()
        || value.downcast_object_ref::<Map>().is_some();
    match value.kind() {
        _ if is_mutable || !vars::raw::is_data(value) => value.clone(),
        ValueKind::Map => Value::from_object(Map(Mutex::new(pairs(value).collect()))),
        _ => Value::from_object(List(Mutex::new(vars::items(value).map(|it| of(&it)).collect()))),
    }
}

fn pairs(map: &Value) -> impl Iterator<Item = (Value, Value)> {
    vars::items(map).map(|key| (key.clone(), of(&map.get_item(&key).unwrap_or_default())))
}

fn missing(name: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("`{name}` finds no such item"))
}

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        lock(&self.0).get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(lock(&self.0).clone())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &State,
        name: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        if let ("append", [item]) = (name, arguments) {
            let item = of(item);
            lock(&self.0).push(item);
            return Ok(().into());
        }
        // A copy, since an argument may be this very list.
        let mut items = lock(&self.0).clone();
        let length = items.len() as i64;
        let position = |index: &Value| {
            index.as_i64().map(|it| if it < 0 { it + length } else { it }).unwrap_or(length)
        };
        let mut returned = Value::from(());
        match (name, arguments) {
            ("extend", [more]) => items.extend(more.try_iter()?.map(|it| of(&it))),
            ("insert", [index, item]) => {
                items.insert(position(index).clamp(0, length) as usize, of(item))
            }
            ("pop", [] | [_]) => {
                let index = Some(arguments.first().map_or(length - 1, position))
                    .filter(|it| (0..length).contains(it));
                returned = items.remove(index.ok_or_else(|| missing(name))? as usize);
            }
            ("remove", [item]) => drop(
                items.remove(items.iter().position(|it| it == item).ok_or_else(|| missing(name))?),
            ),
            ("sort", []) => items.sort(),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        }
        *lock(&self.0) = items;
        Ok(returned)
    }
}

impl Object for Map {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        lock(&self.0).get(key).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(lock(&self.0).keys().cloned().collect())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &State,
        name: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        match (name, arguments) {
            ("update", _) => {
                let more = Vec::from_iter(arguments.iter().flat_map(pairs));
                lock(&self.0).extend(more);
                Ok(().into())
            }
            ("pop", [key, default @ ..]) => lock(&self.0)
                .shift_remove(key)
                .or(default.first().cloned())
                .ok_or_else(|| missing(name)),
            ("setdefault", [key, default]) => {
                let default = of(default);
                Ok(lock(&self.0).entry(key.clone()).or_insert(default).clone())
            }
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }
}

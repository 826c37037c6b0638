//! Values on their way into the template engine, and out of it.

use std::sync::Arc;

use minijinja::value::{Value as Jinja, ValueKind};
use minijinja::{Error, ErrorKind};
use plan_core::{Map, Value};

use super::host::Host;
use super::secrets::Slots;
use super::unavailable::{Partial, Unavailable};
use super::{Spend, invalid, too_deep};
use crate::scalars::{UNAVAILABLE, as_unavailable};
use crate::{Composed, NESTING};

pub fn map_to_jinja(map: &Map, slots: Option<&Arc<Slots>>) -> Jinja {
    let fields = map.iter().map(|(key, value)| (key, to_jinja(value, slots))).collect();
    match map {
        _ if Host::is_one(map) => Jinja::from_object(Host(fields)),
        _ if map.iter().any(|(_, it)| as_unavailable(it).is_some()) => {
            Jinja::from_object(Partial(fields))
        }
        _ => fields,
    }
}

pub fn to_jinja(value: &Value, slots: Option<&Arc<Slots>>) -> Jinja {
    match value {
        Value::Null => ().into(),
        Value::Bool(value) => (*value).into(),
        Value::Int(value) => (*value).into(),
        Value::Float(value) => (*value).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Bytes(bytes) => Jinja::from_bytes(bytes.clone()),
        Value::List(items) => items.iter().map(|item| to_jinja(item, slots)).collect(),
        Value::Map(map) => map_to_jinja(map, slots),
        Value::Tagged(tag, _) if Composed::has_tag(tag) => {
            match Composed::from_value(value.clone()) {
                Ok(content) => match slots.filter(|_| content.holds_secrets()) {
                    Some(slots) => Jinja::from_object(slots.add(content)),
                    None if content.holds_secrets() => {
                        Jinja::from_object(Unavailable("a secret cannot be used here".to_owned()))
                    }
                    None => to_jinja(&content.into_value(), slots),
                },
                Err(error) => {
                    Jinja::from_object(Unavailable(format!("a variable {}", error.message)))
                }
            }
        }
        Value::Tagged(tag, inner) => Jinja::from_object(Unavailable(match &**inner {
            Value::Text(why) if tag == UNAVAILABLE => why.clone(),
            _ => format!("a `{tag}` value cannot be used in a template"),
        })),
    }
}

pub fn from_jinja(value: &Jinja, spend: Spend, depth: usize) -> Result<Value, Error> {
    if depth > NESTING {
        return Err(too_deep());
    }
    spend(size_of::<(String, Value)>() + value.as_str().map_or(0, str::len))?;
    let inner = |item: &Jinja| from_jinja(item, spend, depth + 1);
    Ok(match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => Value::Null,
        ValueKind::Bool => Value::Bool(value.is_true()),
        ValueKind::Number if value.is_integer() => {
            value.as_i64().map_or_else(|| value.to_string().into(), Value::Int)
        }
        ValueKind::Number => Value::Float(f64::try_from(value.clone())?),
        ValueKind::String => Value::Text(value.to_string()),
        ValueKind::Bytes => Value::Bytes(value.as_bytes().unwrap_or_default().to_vec()),
        ValueKind::Seq | ValueKind::Iterable => {
            Value::List(value.try_iter()?.map(|item| inner(&item)).collect::<Result<_, _>>()?)
        }
        ValueKind::Map => {
            // Keys such as 1 and "1" become one.
            let mut map = indexmap::IndexMap::new();
            for key in value.try_iter()? {
                let name = key.to_string();
                spend(name.len())?;
                map.insert(name, inner(&value.get_item(&key)?)?);
            }
            Value::Map(map.into_iter().collect())
        }
        _ => return Err(invalid("the result is not data")),
    })
}

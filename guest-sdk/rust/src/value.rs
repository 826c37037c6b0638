//! Data of any shape, and its flat form in the WIT.

use std::collections::BTreeMap;
use std::ops::{Deref, Index};

use crate::generated::bindings::plan::guest::types::Node;

/// Host data, a template's variables, or an untyped argument.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    /// In its written order.
    Map(Vec<(String, Value)>),
    Tagged(String, Box<Value>),
}

/// A map whose values may be of different types: `map! { "port" => 80, "name" => "web" }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::Value::Map(vec![$((String::from($key), $crate::Value::from($value))),*])
    };
}

impl Value {
    /// A map's value for `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let Value::Map(entries) = self else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub(crate) fn flatten(self, tree: &mut Vec<Node>) -> u32 {
        let node = match self {
            Value::Null => Node::Null,
            Value::Bool(value) => Node::Boolean(value),
            Value::Int(value) => Node::Integer(value),
            Value::Float(value) => Node::Float(value),
            Value::Text(text) => Node::Text(text),
            Value::Bytes(bytes) => Node::Bytes(bytes),
            Value::List(items) => {
                Node::List(items.into_iter().map(|item| item.flatten(tree)).collect())
            }
            Value::Map(entries) => Node::Map(
                entries.into_iter().map(|(key, value)| (key, value.flatten(tree))).collect(),
            ),
            Value::Tagged(tag, inner) => Node::Tagged((tag, inner.flatten(tree))),
        };
        tree.push(node);
        tree.len() as u32 - 1
    }

    /// `None` for an empty tree.
    pub(crate) fn from_tree(tree: Vec<Node>) -> Option<Value> {
        let mut built: Vec<Value> = Vec::with_capacity(tree.len());
        for node in tree {
            let mut take = |index: u32| std::mem::take(&mut built[index as usize]);
            let value = match node {
                Node::Null => Value::Null,
                Node::Boolean(value) => Value::Bool(value),
                Node::Integer(value) => Value::Int(value),
                Node::Float(value) => Value::Float(value),
                Node::Text(text) => Value::Text(text),
                Node::Bytes(bytes) => Value::Bytes(bytes),
                Node::List(items) => Value::List(items.into_iter().map(take).collect()),
                Node::Map(entries) => {
                    Value::Map(entries.into_iter().map(|(key, index)| (key, take(index))).collect())
                }
                Node::Tagged((tag, index)) => Value::Tagged(tag, Box::new(take(index))),
            };
            built.push(value);
        }
        built.pop()
    }
}

/// A missing key is null.
impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        static NULL: Value = Value::Null;
        self.get(key).unwrap_or(&NULL)
    }
}

macro_rules! value_from {
    ($($variant:ident: $($source:ty),*;)*) => {$($(
        impl From<$source> for Value {
            fn from(value: $source) -> Value {
                Value::$variant(value.into())
            }
        }
    )*)*};
}

value_from! {
    Bool: bool;
    Int: i8, i16, i32, i64, u8, u16, u32;
    Float: f32, f64;
    Text: &str, String, &String;
}

/// Lengths and indexes. They have 32 bits in WebAssembly.
impl From<usize> for Value {
    fn from(value: usize) -> Value {
        Value::Int(value as i64)
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Value {
        value.clone()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Value {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Value {
        items.into_iter().collect()
    }
}

impl<K: Into<String>, T: Into<Value>> From<BTreeMap<K, T>> for Value {
    fn from(map: BTreeMap<K, T>) -> Value {
        Value::Map(map.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

/// A file's content or a path. It is usually text, but need not be.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    /// As text, with anything that is not UTF-8 replaced.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl std::fmt::Display for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text())
    }
}

macro_rules! bytes_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Bytes {
            fn from(value: $source) -> Bytes {
                Bytes(AsRef::<[u8]>::as_ref(&value).to_vec())
            }
        }
    )*};
}

bytes_from!(&str, String, &String, &[u8], Vec<u8>, &Vec<u8>);

impl<const N: usize> From<&[u8; N]> for Bytes {
    fn from(value: &[u8; N]) -> Bytes {
        Bytes(value.to_vec())
    }
}

impl From<&Bytes> for Bytes {
    fn from(value: &Bytes) -> Bytes {
        value.clone()
    }
}

impl From<Bytes> for Value {
    fn from(Bytes(bytes): Bytes) -> Value {
        String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Text)
    }
}

//! From values to Rust's types, and from Rust's strings to lists.

use std::collections::BTreeMap;

use crate::{Bytes, Value};

/// A type that host data or a fact can be read as.
pub trait FromValue: Sized {
    /// The error says what is wrong, such as "must be text, not a list".
    fn from_value(value: Value) -> Result<Self, String>;
}

impl Value {
    /// Converts it, or fails the deploy at the caller's line.
    #[track_caller]
    pub fn to<T: FromValue>(&self) -> T {
        match T::from_value(self.clone()) {
            Ok(value) => value,
            Err(problem) => crate::fail(format!("a value {problem}")),
        }
    }

    /// Takes one field of a fact's result.
    pub(crate) fn field<T: FromValue>(&self, name: &str) -> Result<T, String> {
        T::from_value(self[name].clone())
            .map_err(|problem| format!("has `{name}`, which {problem}"))
    }
}

fn mismatch<T>(wanted: &str, found: &Value) -> Result<T, String> {
    let found = match found {
        Value::Null => "null".to_owned(),
        Value::Bool(value) => format!("the boolean {value}"),
        Value::Int(value) => format!("the integer {value}"),
        Value::Float(value) => format!("the number {value:?}"),
        Value::Text(_) => "text".to_owned(),
        Value::Bytes(_) => "bytes".to_owned(),
        Value::List(_) => "a list".to_owned(),
        Value::Map(_) => "a map".to_owned(),
        Value::Tagged(tag, inner) => match inner.as_ref() {
            Value::Text(why) if tag == "unavailable" => {
                return Err(format!("is unavailable: {why}"));
            }
            _ => format!("a `{tag}` value"),
        },
    };
    Err(format!("must be {wanted}, not {found}"))
}

macro_rules! from_value {
    ($($target:ty, $wanted:literal: $($pattern:pat => $result:expr),+;)*) => {$(
        impl FromValue for $target {
            fn from_value(value: Value) -> Result<$target, String> {
                match value {
                    $($pattern => Ok($result),)+
                    other => mismatch($wanted, &other),
                }
            }
        }
    )*};
}

from_value! {
    bool, "a boolean": Value::Bool(value) => value;
    f64, "a number": Value::Float(value) => value, Value::Int(value) => value as f64;
    String, "text": Value::Text(text) => text;
    Bytes, "text or bytes": Value::Text(text) => Bytes(text.into_bytes()), Value::Bytes(bytes) => Bytes(bytes);
}

macro_rules! integer_from_value {
    ($($target:ty),*) => {$(
        impl FromValue for $target {
            fn from_value(value: Value) -> Result<$target, String> {
                let Value::Int(number) = value else { return mismatch("an integer", &value) };
                <$target>::try_from(number).or_else(|_| mismatch(concat!("within the range of ", stringify!($target)), &value))
            }
        }
    )*};
}

integer_from_value!(i32, i64, u8, u16, u32, u64, usize);

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Value, String> {
        Ok(value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Option<T>, String> {
        if value == Value::Null { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Vec<T>, String> {
        let Value::List(items) = value else { return mismatch("a list", &value) };
        let item = |(number, item): (u32, Value)| {
            T::from_value(item).map_err(|problem| format!("has an item {number}, which {problem}"))
        };
        (1..).zip(items).map(item).collect()
    }
}

impl<T: FromValue> FromValue for BTreeMap<String, T> {
    fn from_value(value: Value) -> Result<BTreeMap<String, T>, String> {
        let Value::Map(entries) = value else { return mismatch("a map", &value) };
        let entry = |(key, value): (String, Value)| match T::from_value(value) {
            Ok(value) => Ok((key, value)),
            Err(problem) => Err(format!("has `{key}`, which {problem}")),
        };
        entries.into_iter().map(entry).collect()
    }
}

/// One string, or several.
pub trait Texts {
    #[doc(hidden)]
    fn into_value(self) -> Value;
}

macro_rules! texts {
    ($($source:ty),*) => {$(
        impl Texts for $source {
            fn into_value(self) -> Value {
                Value::Text(self.into())
            }
        }
    )*};
}

texts!(&str, String, &String);

impl<T: Into<String>> Texts for Vec<T> {
    fn into_value(self) -> Value {
        self.into_iter().map(Into::<String>::into).collect()
    }
}

impl<T: Into<String>, const N: usize> Texts for [T; N] {
    fn into_value(self) -> Value {
        Vec::from(self).into_value()
    }
}

impl<T: AsRef<str>> Texts for &[T] {
    fn into_value(self) -> Value {
        self.iter().map(AsRef::<str>::as_ref).collect()
    }
}

impl<T: AsRef<str>> Texts for &Vec<T> {
    fn into_value(self) -> Value {
        self.as_slice().into_value()
    }
}

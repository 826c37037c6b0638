//! [`Arg`] for Rust's own types.

use std::collections::BTreeMap;

use plan_core::{Map, Value};

use super::{Arg, Mismatch, Type};

impl Arg for bool {
    const TYPE: Type = Type::Bool;

    fn read(value: Value) -> Result<bool, Mismatch> {
        match value {
            Value::Bool(value) => Ok(value),
            other => Err(Mismatch::expected("a boolean", &other)),
        }
    }

    fn write(self) -> Value {
        Value::Bool(self)
    }
}

impl Arg for i64 {
    const TYPE: Type = Type::Int;

    fn read(value: Value) -> Result<i64, Mismatch> {
        match value {
            Value::Int(value) => Ok(value),
            Value::Float(value) if value as i64 as f64 == value => Ok(value as i64),
            other => Err(Mismatch::expected("an integer", &other)),
        }
    }

    fn write(self) -> Value {
        Value::Int(self)
    }
}

impl Arg for u32 {
    const TYPE: Type = Type::Int;

    fn read(value: Value) -> Result<u32, Mismatch> {
        let number = i64::read(value)?;
        let wanted = "an integer from 0 to 4294967295";
        u32::try_from(number).map_err(|_| Mismatch::expected(wanted, &Value::Int(number)))
    }

    fn write(self) -> Value {
        self.into()
    }
}

/// Text that can stand in a command, so it holds no NUL.
impl Arg for String {
    const TYPE: Type = Type::Text;

    fn read(value: Value) -> Result<String, Mismatch> {
        match value {
            Value::Text(text) if text.contains('\0') => {
                Err(Mismatch::new("must not hold a NUL character"))
            }
            Value::Text(text) => Ok(text),
            other => Err(Mismatch::expected("text", &other)),
        }
    }

    fn write(self) -> Value {
        Value::Text(self)
    }
}

impl Arg for Value {
    const TYPE: Type = Type::Any;

    fn read(value: Value) -> Result<Value, Mismatch> {
        Ok(value)
    }

    fn write(self) -> Value {
        self
    }
}

/// Keeps its written order.
impl Arg for Map {
    const TYPE: Type = Type::Map(&Type::Any);

    fn read(value: Value) -> Result<Map, Mismatch> {
        match value {
            Value::Map(map) => Ok(map),
            other => Err(Mismatch::expected("a map", &other)),
        }
    }

    fn write(self) -> Value {
        Value::Map(self)
    }
}

impl<T: Arg> Arg for Option<T> {
    const TYPE: Type = Type::Optional(&T::TYPE);

    fn read(value: Value) -> Result<Option<T>, Mismatch> {
        if value == Value::Null { Ok(None) } else { T::read(value).map(Some) }
    }

    fn write(self) -> Value {
        self.map(T::write).into()
    }
}

impl<T: Arg> Arg for Vec<T> {
    const TYPE: Type = Type::List(&T::TYPE);

    fn read(value: Value) -> Result<Vec<T>, Mismatch> {
        let Value::List(items) = value else { return Ok(vec![T::read(value)?]) };
        let item = |(number, item): (u32, Value)| {
            T::read(item).map_err(|inner| within(format!("item {number}"), inner))
        };
        (1..).zip(items).map(item).collect()
    }

    fn write(self) -> Value {
        self.into_iter().map(T::write).collect()
    }
}

/// Sorted, since its order means nothing and some languages' maps have none.
impl<T: Arg> Arg for BTreeMap<String, T> {
    const TYPE: Type = Type::Map(&T::TYPE);

    fn read(value: Value) -> Result<BTreeMap<String, T>, Mismatch> {
        let entry = |(key, value): (String, Value)| match T::read(value) {
            _ if key.contains('\0') => {
                Err(Mismatch::new("must not have a key with a NUL character"))
            }
            Ok(value) => Ok((key, value)),
            Err(inner) => Err(within(format!("`{key}`"), inner)),
        };
        Map::read(value)?.into_iter().map(entry).collect()
    }

    fn write(self) -> Value {
        Value::Map(self.into_iter().map(|(key, value)| (key, value.write())).collect())
    }
}

pub fn within(part: String, inner: Mismatch) -> Mismatch {
    Mismatch { problem: format!("is not valid: {part} {}", inner.problem), ..inner }
}

//! Types and defaults in words, for the reference and for `plan operations`.

use std::fmt;

use plan_core::Value;

use super::{Field, Type};

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Bool => f.write_str("boolean"),
            Type::Int => f.write_str("integer"),
            Type::Text => f.write_str("text"),
            Type::Path => f.write_str("path"),
            Type::Content => f.write_str("text or bytes"),
            Type::Composed => f.write_str("text, bytes or secret"),
            Type::Mode => f.write_str("mode"),
            Type::Seconds => f.write_str("seconds"),
            Type::Any => f.write_str("any"),
            Type::Optional(inner) => write!(f, "{inner} or null"),
            Type::List(inner) => write!(f, "list of {inner}"),
            Type::Map(inner) => write!(f, "map of {inner}"),
            Type::Record(shape) => f.write_str(shape.name),
        }
    }
}

impl Field {
    /// Without "or null", where that only means that it may be left out.
    pub fn described_type(&self) -> Type {
        match self.ty {
            Type::Optional(inner) if self.default.is_some() => *inner,
            ty => ty,
        }
    }

    /// `None` where there is no default, or it is empty.
    pub fn default_text(&self) -> Option<String> {
        literal(&self.default?())
    }
}

fn literal(value: &Value) -> Option<String> {
    match value {
        Value::Bool(value) => Some(value.to_string()),
        Value::Int(value) => Some(value.to_string()),
        Value::Float(value) => Some(value.to_string()),
        Value::Text(text) => Some(format!("{text:?}")),
        Value::List(items) if !items.is_empty() => Some(format!(
            "[{}]",
            items.iter().filter_map(literal).collect::<Vec<String>>().join(", ")
        )),
        _ => None,
    }
}

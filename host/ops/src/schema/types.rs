//! Types in words, as a module declares them and the reference gives them.

use std::fmt;

use plan_core::{Diagnostic, Map, Value, text};

use super::{Arg, Content, Field, GivenMode, HostPath, Mismatch, Seconds, Type, within};

const SCALARS: [Type; 9] = [
    Type::Bool,
    Type::Int,
    Type::Number,
    Type::Text,
    Type::Path,
    Type::Composed,
    Type::Mode,
    Type::Seconds,
    Type::Any,
];

/// It bounds how deep a type nests.
const LONGEST: usize = 500;

impl Type {
    pub(super) fn parse(words: &'static str) -> Result<Type, Diagnostic> {
        let after = |start: &str| words.strip_prefix(start).filter(|_| words.len() <= LONGEST);
        let inner = |words| Type::parse(words).map(|ty| &*Box::leak(Box::new(ty)));
        if let Some(rest) = after("list of ") {
            return inner(rest).map(Type::List);
        }
        if let Some(rest) = after("map of ") {
            return inner(rest).map(Type::Map);
        }
        if let Some(choices) = after("one of ") {
            return Ok(Type::Choice(Vec::from_iter(choices.split(", ")).leak()));
        }
        let names = SCALARS.map(|ty| format!("{ty:#}"));
        names.iter().position(|name| name == words).map(|at| SCALARS[at]).ok_or_else(|| {
            let names = names.iter().map(String::as_str);
            Diagnostic::new(format!("there is no type `{}`", text::shorten(words, 80)))
                .suggest(words, names.chain(["list of TYPE", "map of TYPE", "one of A, B"]))
        })
    }

    /// Brings a value into the one form of this type, as [`Arg`] does for a Rust type.
    pub(super) fn coerce(self, value: Value) -> Result<Value, Mismatch> {
        fn like<T: Arg>(value: Value) -> Result<Value, Mismatch> {
            T::read(value).map(T::write)
        }
        match (self, value) {
            (Type::Bool, value) => like::<bool>(value),
            (Type::Int, value) => like::<i64>(value),
            (Type::Text, value) => like::<String>(value),
            (Type::Path, value) => like::<HostPath>(value),
            (Type::Mode, value) => like::<GivenMode>(value),
            (Type::Seconds, value) => like::<Seconds>(value),
            (Type::Number, Value::Int(number)) => Ok(Value::Float(number as f64)),
            // A tagged value may hold a secret. The operation that it is passed on to will judge it.
            (Type::Number, value @ Value::Float(_))
            | (Type::Composed, value @ Value::Tagged(..))
            | (Type::Optional(_), value @ Value::Null)
            | (Type::Any | Type::Record(_), value) => Ok(value),
            (Type::Number, other) => Err(Mismatch::expected("a number", &other)),
            (Type::Content | Type::Composed, value) => like::<Content>(value),
            (Type::Optional(inner), value) => inner.coerce(value),
            (Type::Choice(all), Value::Text(one)) if all.contains(&&*one) => Ok(one.into()),
            (Type::Choice(_), other) => Err(Mismatch::expected(&self.to_string(), &other)),
            (Type::List(inner), Value::List(items)) => {
                let item = |(number, item): (u32, Value)| {
                    inner.coerce(item).map_err(|it| within(format!("item {number}"), it))
                };
                (1..).zip(items).map(item).collect()
            }
            (Type::List(inner), single) => Ok(Value::List(vec![inner.coerce(single)?])),
            (Type::Map(inner), value) => {
                let entry = |(key, item): (String, Value)| match inner.coerce(item) {
                    Ok(item) => Ok((key, item)),
                    Err(mismatch) => Err(within(format!("`{key}`"), mismatch)),
                };
                Map::read(value)?.into_iter().map(entry).collect::<Result<_, _>>().map(Value::Map)
            }
        }
    }
}

/// With `#`, as a module declares it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Bool => f.write_str("boolean"),
            Type::Int => f.write_str("integer"),
            Type::Number => f.write_str("number"),
            Type::Choice(choices) => write!(f, "one of {}", choices.join(", ")),
            Type::Composed if f.alternate() => f.write_str("content"),
            Type::Text => f.write_str("text"),
            Type::Path => f.write_str("path"),
            Type::Content => f.write_str("text or bytes"),
            Type::Composed => f.write_str("text, bytes or secret"),
            Type::Mode => f.write_str("mode"),
            Type::Seconds => f.write_str("seconds"),
            Type::Any => f.write_str("any"),
            Type::Optional(inner) => write!(f, "{inner} or null"),
            Type::List(inner) => f.write_str("list of ").and_then(|()| inner.fmt(f)),
            Type::Map(inner) => f.write_str("map of ").and_then(|()| inner.fmt(f)),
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
        literal(self.default.as_ref()?)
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

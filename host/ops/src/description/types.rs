//! The types of a module's arguments, in the words that the reference uses for a built-in's.

use std::fmt;

use plan_core::{Diagnostic, Map, Value, text};

use crate::HostPath;
use crate::schema::{Arg, Content, GivenMode, Mismatch, Seconds, within};

type Coerce = fn(Value) -> Result<Value, Mismatch>;

const SCALARS: &[(&str, Coerce)] = &[
    ("boolean", coerce::<bool>),
    ("integer", coerce::<i64>),
    ("number", number),
    ("text", coerce::<String>),
    ("path", coerce::<HostPath>),
    ("content", content),
    ("mode", coerce::<GivenMode>),
    ("seconds", coerce::<Seconds>),
    ("any", Ok),
];
/// It bounds how deep a type nests.
const LONGEST: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub enum ParameterType {
    /// Its place in the list of scalars.
    Scalar(usize),
    Choice(Vec<String>),
    List(Box<ParameterType>),
    Map(Box<ParameterType>),
}

impl ParameterType {
    pub(super) fn parse(words: &str) -> Result<ParameterType, Diagnostic> {
        let after = |start: &str| words.strip_prefix(start).filter(|_| words.len() <= LONGEST);
        if let Some(inner) = after("list of ") {
            return Ok(ParameterType::List(Box::new(ParameterType::parse(inner)?)));
        }
        if let Some(inner) = after("map of ") {
            return Ok(ParameterType::Map(Box::new(ParameterType::parse(inner)?)));
        }
        if let Some(choices) = after("one of ") {
            return Ok(ParameterType::Choice(choices.split(", ").map(str::to_owned).collect()));
        }
        let names = SCALARS.iter().map(|(name, _)| *name);
        names.clone().position(|name| name == words).map(ParameterType::Scalar).ok_or_else(|| {
            Diagnostic::new(format!("there is no type `{}`", text::shorten(words, 80)))
                .suggest(words, names.chain(["list of TYPE", "map of TYPE", "one of A, B"]))
        })
    }

    pub(super) fn coerce(&self, value: Value) -> Result<Value, Mismatch> {
        match (self, value) {
            (ParameterType::Scalar(index), value) => SCALARS[*index].1(value),
            (ParameterType::Choice(all), Value::Text(one)) if all.contains(&one) => Ok(one.into()),
            (ParameterType::Choice(_), other) => Err(Mismatch::expected(&self.to_string(), &other)),
            (ParameterType::List(inner), Value::List(items)) => {
                let item = |(number, item): (u32, Value)| {
                    inner.coerce(item).map_err(|it| within(format!("item {number}"), it))
                };
                (1..).zip(items).map(item).collect()
            }
            (ParameterType::List(inner), single) => Ok(Value::List(vec![inner.coerce(single)?])),
            (ParameterType::Map(inner), value) => {
                let entry = |(key, item): (String, Value)| match inner.coerce(item) {
                    Ok(item) => Ok((key, item)),
                    Err(mismatch) => Err(within(format!("`{key}`"), mismatch)),
                };
                Map::read(value)?.into_iter().map(entry).collect::<Result<_, _>>().map(Value::Map)
            }
        }
    }
}

impl fmt::Display for ParameterType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ParameterType::Scalar(index) => f.write_str(SCALARS[*index].0),
            ParameterType::Choice(choices) => write!(f, "one of {}", choices.join(", ")),
            ParameterType::List(inner) => write!(f, "list of {inner}"),
            ParameterType::Map(inner) => write!(f, "map of {inner}"),
        }
    }
}

fn coerce<T: Arg>(value: Value) -> Result<Value, Mismatch> {
    T::read(value).map(T::write)
}

fn number(value: Value) -> Result<Value, Mismatch> {
    match value {
        Value::Int(number) => Ok(Value::Float(number as f64)),
        Value::Float(_) => Ok(value),
        other => Err(Mismatch::expected("a number", &other)),
    }
}

/// A tagged value may hold a secret. The operation that it is passed on to will judge it.
fn content(value: Value) -> Result<Value, Mismatch> {
    if matches!(value, Value::Tagged(..)) { Ok(value) } else { coerce::<Content>(value) }
}

//! Writes values into text as Python does.

use std::fmt::Write;
use std::sync::LazyLock;

use minijinja::value::{Value, ValueKind};
use minijinja::{Error, ErrorKind, State, filters};
use regex::Regex;

use super::host::Host;
use super::{Unavailable, too_deep};
use crate::NESTING;

/// Python's `str`.
pub fn write(output: &mut impl Write, state: &State, value: &Value) -> Result<(), Error> {
    match value.as_str() {
        Some(text) => Ok(output.write_str(text)?),
        // Only the engine can tell an `if` without `else`, which is empty, from a missing name.
        None if value.is_undefined() => filters::string(state, value).map(drop),
        None => repr(output, value, 0),
    }
}

pub fn string(state: &State, value: &Value) -> Result<String, Error> {
    let mut text = String::new();
    write(&mut text, state, value).map(|()| text)
}

pub fn repr(output: &mut impl Write, value: &Value, depth: usize) -> Result<(), Error> {
    let comma = |index| if index == 0 { "" } else { ", " };
    match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        _ if depth > NESTING => return Err(too_deep()),
        // Quoting would hide the mark from the search in the output.
        _ if value.as_str().is_some_and(|it| it.contains(Unavailable::MARK)) => {
            write!(output, "{value}")?
        }
        ValueKind::String => quoted(output, value.as_str().unwrap_or_default())?,
        ValueKind::Number if !value.is_integer() => float(output, value.clone().try_into()?)?,
        ValueKind::Seq | ValueKind::Iterable => {
            output.write_char('[')?;
            for (index, item) in value.try_iter()?.enumerate() {
                output.write_str(comma(index))?;
                repr(output, &item, depth + 1)?;
            }
            output.write_char(']')?;
        }
        ValueKind::Map if value.downcast_object_ref::<Host>().is_none() => {
            let pairs = value.as_object().and_then(|map| map.try_iter_pairs());
            output.write_char('{')?;
            for (index, (key, item)) in pairs.into_iter().flatten().enumerate() {
                output.write_str(comma(index))?;
                repr(output, &key, depth + 1)?;
                output.write_str(": ")?;
                repr(output, &item, depth + 1)?;
            }
            output.write_char('}')?;
        }
        _ => write!(output, "{value}")?,
    }
    Ok(())
}

/// Rust turns to an exponent where Python does, but gives it no sign and no second digit.
fn float(output: &mut impl Write, number: f64) -> std::fmt::Result {
    let text = format!("{number:?}").to_lowercase();
    match text.split_once('e').and_then(|(digits, it)| Some((digits, it.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => write!(output, "{digits}e{exponent:+03}"),
        None => output.write_str(&text),
    }
}

fn quoted(output: &mut impl Write, text: &str) -> std::fmt::Result {
    static UNPRINTABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{Other}\p{Separator}]").expect("it is a valid pattern"));
    let is_printable = |c: char| match c.is_ascii() {
        true => !c.is_ascii_control(),
        false => !UNPRINTABLE.is_match(c.encode_utf8(&mut [0; 4])),
    };
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    output.write_char(quote)?;
    for c in text.chars() {
        match c as u32 {
            _ if c == quote || "\\\n\r\t".contains(c) => write!(output, "{}", c.escape_default()),
            _ if is_printable(c) => output.write_char(c),
            code @ ..=0xff => write!(output, "\\x{code:02x}"),
            code @ ..=0xffff => write!(output, "\\u{code:04x}"),
            code => write!(output, "\\U{code:08x}"),
        }?;
    }
    output.write_char(quote)
}

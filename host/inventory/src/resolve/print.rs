//! Writes values into text as Python would, since that is what Ansible's users get.

use std::fmt::Write;

use minijinja::value::{Value as Jinja, ValueKind};
use minijinja::{Error, ErrorKind};

use crate::limits;

pub fn text(output: &mut impl Write, value: &Jinja) -> Result<(), Error> {
    match value.as_str() {
        Some(text) => Ok(output.write_str(text)?),
        None => literal(output, value, 0),
    }
}

fn literal(output: &mut impl Write, value: &Jinja, depth: usize) -> Result<(), Error> {
    let (open, close) = match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        _ if depth > limits::NESTING => return Err(too_deep()),
        ValueKind::String => return quoted(output, value.as_str().unwrap_or_default()),
        ValueKind::None => return Ok(output.write_str("None")?),
        ValueKind::Seq | ValueKind::Iterable => ('[', ']'),
        ValueKind::Map => ('{', '}'),
        _ => return Ok(write!(output, "{value}")?),
    };
    output.write_char(open)?;
    for (index, item) in value.try_iter()?.enumerate() {
        output.write_str(if index == 0 { "" } else { ", " })?;
        literal(output, &item, depth + 1)?;
        if value.kind() == ValueKind::Map {
            output.write_str(": ")?;
            literal(output, &value.get_item(&item)?, depth + 1)?;
        }
    }
    Ok(output.write_char(close)?)
}

fn quoted(output: &mut impl Write, text: &str) -> Result<(), Error> {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    output.write_char(quote)?;
    for c in text.chars() {
        if c == quote || matches!(c, '\\' | '\n' | '\r' | '\t') {
            write!(output, "{}", c.escape_default())?;
        } else {
            output.write_char(c)?;
        }
    }
    Ok(output.write_char(quote)?)
}

pub fn too_deep() -> Error {
    let detail = format!("lists and maps nest more than {} deep", limits::NESTING);
    Error::new(ErrorKind::InvalidOperation, detail)
}

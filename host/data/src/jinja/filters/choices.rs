//! Filters that choose between values, or say what one is.

use minijinja::value::ValueKind;
use minijinja::{ErrorKind, Value};

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::{invalid, values};

pub const FILTERS: &[Definition] = &[
    ("bool", "", boolean),
    ("default d", "default_value boolean ?", default),
    ("mandatory", "msg ?", mandatory),
    ("ternary", "true_val false_val none_val ?", ternary),
    ("type_debug", "?", type_name),
];

fn boolean(call: &Call) -> Outcome {
    let word = call.text()?.to_ascii_lowercase();
    Ok((matches!(&*word, "true" | "yes" | "on" | "1") || *call.input == Value::from(1)).into())
}

fn default(call: &Call) -> Outcome {
    values::defined(call.state, &call.given("boolean").unwrap_or(false.into()))?;
    let is_missing =
        call.input.is_undefined() || call.flag("boolean", false) && !call.input.is_true();
    Ok(if is_missing {
        call.given("default_value").unwrap_or("".into())
    } else {
        call.input.clone()
    })
}

fn mandatory(call: &Call) -> Outcome {
    if !call.input.is_undefined() {
        return Ok(call.input.clone());
    }
    Err(call.word("msg")?.map_or(ErrorKind::UndefinedError.into(), invalid))
}

fn ternary(call: &Call) -> Outcome {
    values::defined(call.state, call.input)?;
    let (yes, no) = (call.required("true_val")?, call.required("false_val")?);
    let if_null = call.get("none_val").filter(|_| call.input.is_none());
    Ok(if_null.unwrap_or(if call.input.is_true() { yes } else { no }))
}

fn type_name(call: &Call) -> Outcome {
    Ok(Value::from(match call.input.kind() {
        ValueKind::Undefined => "UndefinedMarker",
        ValueKind::None => "NoneType",
        ValueKind::Bool => "bool",
        ValueKind::Number if call.input.is_integer() => "int",
        ValueKind::Number => "float",
        ValueKind::String => "str",
        ValueKind::Bytes => "bytes",
        ValueKind::Seq | ValueKind::Iterable => "list",
        ValueKind::Map => "dict",
        _ => call.text().map(|_| "object")?,
    }))
}

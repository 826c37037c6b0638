//! Tests of what a value is.

use minijinja::value::ValueKind;
use minijinja::{Error, Value, tests};

use super::dates::Time;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::values::{self, is_list, is_map};
use crate::scalars;

pub const TESTS: &[Definition] = &[
    ("abs is_abs", "", |call| Ok(call.text()?.starts_with('/').into())),
    ("all", "", |call| Ok(truths(call)?.into_iter().all(|it| it).into())),
    ("any", "", |call| Ok(truths(call)?.into_iter().any(|it| it).into())),
    ("callable", "?", callable),
    ("contains", "value", |call| {
        let sought = call.known(&call.required("value")?)?;
        let all = if is_map(call.input) { call.input.clone() } else { call.known(call.input)? };
        tests::is_in(call.state, &sought, &all).map(Value::from)
    }),
    ("falsy", "convert_bool", |call| Ok((!truth(call)?).into())),
    ("iterable sequence", "?", |call| {
        let is_text = matches!(call.input.kind(), ValueKind::String | ValueKind::Bytes);
        Ok((is_text || is_list(call.input) || is_map(call.input)).into())
    }),
    ("nan isnan", "", |call| Ok(f64::try_from(call.input.clone()).is_ok_and(f64::is_nan).into())),
    ("number", "?", |call| {
        Ok(matches!(call.input.kind(), ValueKind::Number | ValueKind::Bool).into())
    }),
    ("truthy", "convert_bool", |call| truth(call).map(Value::from)),
];

fn truths(call: &Call) -> Result<Vec<bool>, Error> {
    call.items()?
        .iter()
        .map(|item| values::defined(call.state, item).map(|()| item.is_true()))
        .collect()
}

fn truth(call: &Call) -> Result<bool, Error> {
    let word = if call.flag("convert_bool", false) { scalars::truth(&call.text()?) } else { None };
    Ok(word.unwrap_or(call.input.is_true()))
}

/// The engine has no kind for functions and macros.
fn callable(call: &Call) -> Outcome {
    Ok(Value::from(match call.input.kind() {
        ValueKind::Plain => {
            call.text().is_ok() && call.input.downcast_object_ref::<Time>().is_none()
        }
        ValueKind::Map => {
            call.input.get_attr("caller")?.kind() == ValueKind::Bool
                && call.input.to_string().starts_with("<macro ")
        }
        _ => false,
    }))
}

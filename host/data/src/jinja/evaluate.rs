//! Evaluates a variable's text as Ansible does.

use std::borrow::Cow;

use minijinja::{Environment, Error};
use plan_core::Value;

use super::convert::from_jinja;
use super::{Metered, Spend};

/// Text that is one expression and nothing else keeps the expression's type.
pub fn evaluate(
    environment: &Environment,
    source: &str,
    variables: minijinja::Value,
    spend: Spend,
) -> Result<Value, Error> {
    let source = literal_backslashes(source);
    // Not `compile_expression`, which panics on a stray `}}`.
    let assignment = sole_expression(&source).map(|inner| format!("{{% set __it = ({inner}) %}}"));
    if let Some(Ok(template)) = assignment.as_ref().map(|it| environment.template_from_str(it)) {
        let value = template.render_captured(variables)?.state().lookup("__it");
        return from_jinja(&value.unwrap_or_default(), spend, 0);
    }
    let mut output = Metered { spend, bytes: Vec::new() };
    environment.template_from_str(&source)?.render_captured_to(variables, &mut output)?;
    Ok(Value::text_or_bytes(output.bytes))
}

pub fn sole_expression(source: &str) -> Option<&str> {
    let inner = source.strip_prefix("{{")?.strip_suffix("}}")?;
    let inner = inner.strip_prefix('-').unwrap_or(inner);
    Some(inner.strip_suffix('-').unwrap_or(inner)).filter(|inner| !inner.trim().is_empty())
}

/// In Ansible a backslash between `{{` and `}}` stands for itself, as `'\1'` relies on.
fn literal_backslashes(source: &str) -> Cow<'_, str> {
    if !source.contains('\\') {
        return Cow::Borrowed(source);
    }
    let escape = |piece: &str| match piece.split_once("{{") {
        Some((text, code)) => format!("{text}{{{{{}", code.replace('\\', r"\\")),
        None => piece.to_owned(),
    };
    source.split_inclusive("}}").map(escape).collect()
}

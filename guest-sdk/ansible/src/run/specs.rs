//! A role's argument specs.

use minijinja::value::{Value, ValueKind};

use crate::stop::{Result, Stop};
use crate::template::{secrets, to_text, trouble};
use crate::vars::{self, Scope, raw};

fn field(spec: &Value, name: &str) -> Option<Value> {
    raw::entries(spec).into_iter().find(|it| it.0 == name && !it.1.is_none()).map(|it| it.1)
}

/// Ansible converts what it can, so only the rest is wrong.
fn fits(value: &Value, kind: &str) -> bool {
    let text = to_text(value).unwrap_or_default();
    match kind {
        _ if secrets::is(value) => true,
        "bool" => plan_data::scalars::truth(&text).is_some(),
        "int" => {
            value.kind() == ValueKind::Bool
                || text.trim().parse::<f64>().is_ok_and(|it| it.fract() == 0.0)
        }
        "float" => text.trim().parse::<f64>().is_ok(),
        "dict" => {
            vars::is_map(value)
                || value.as_str().is_some_and(|it| it.contains('=') || it.starts_with('{'))
        }
        "list" => !vars::is_map(value),
        _ => true,
    }
}

fn check_one(
    name: &str,
    value: Option<Value>,
    spec: &Value,
    scope: &Scope,
    problems: &mut Vec<String>,
) -> Result<()> {
    let text = |key| field(spec, key).map(|it| it.to_string()).unwrap_or_default();
    let Some(value) = value.filter(|it| !it.is_none() && !it.is_undefined()) else {
        problems.extend(
            field(spec, "required").filter(Value::is_true).map(|_| format!("`{name}` is required")),
        );
        return Ok(());
    };
    if !fits(&value, &text("type")) {
        problems.push(format!("`{name}` must be of the type {}", text("type")));
        return Ok(());
    }
    let choices = field(spec, "choices")
        .map(|it| raw::resolve(&it, scope))
        .transpose()?
        .map(|it| vars::one_or_many(&it));
    for item in if text("type") == "list" { vars::one_or_many(&value) } else { vec![value] } {
        let is_chosen =
            |it: &Value| *it == item || it.to_string() == item.to_string() || secrets::is(&item);
        if let Some(choices) = choices.as_ref().filter(|all| !all.iter().any(is_chosen)) {
            problems.push(format!(
                "`{name}` must be one of {}",
                Vec::from_iter(choices.iter().map(Value::to_string)).join(", ")
            ));
        }
        if !fits(&item, &text("elements")) {
            problems
                .push(format!("each item of `{name}` must be of the type {}", text("elements")));
        }
        for (key, spec) in
            field(spec, "options").iter().filter(|_| vars::is_map(&item)).flat_map(raw::entries)
        {
            check_one(&format!("{name}.{key}"), item.get_attr(&key).ok(), &spec, scope, problems)?;
        }
    }
    Ok(())
}

/// A variable that only the apply can tell is taken to be right.
pub fn check(options: &Value, scope: &Scope) -> Result<()> {
    let mut problems = Vec::new();
    let options = if raw::source(options).is_some() {
        raw::resolve(options, scope)?
    } else {
        options.clone()
    };
    for (name, spec) in raw::entries(&options) {
        match trouble::watch(|| check_one(&name, scope.get(&name)?, &spec, scope, &mut problems)) {
            Err(Stop::Unknown | Stop::Undefined(_)) => {}
            checked => checked?,
        }
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Stop::failed(format!("the role's arguments are not valid\n{}", problems.join("\n"))))
    }
}

//! The filters that `rewrite` puts in the place of operators.

use minijinja::value::{Rest, Value, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, tests};
use plan_data::jinja::{percent_format, to_text};

use super::{PIECES, mutable, secrets, trouble};
use crate::modules::short_name;
use crate::stop::Stop;
use crate::vars::{self, is_list, is_map};

type Result<T> = std::result::Result<T, Error>;

pub fn add(environment: &mut Environment<'static>) {
    environment.add_filter("_known", known);
    environment.add_filter("_plain", plain);
    environment.add_filter("_keep", keep);
    environment.add_filter("_item", item);
    environment.add_filter("_method", method);
    environment.add_filter("_filter", filter);
    environment.add_test("_test", test);
    environment.add_filter("_compare", compare);
    environment.add_filter("_size", size);
    environment.add_filter("_percent", percent);
    environment.add_filter("_concat", |state: &State, left: Value, right: Value| {
        Ok(to_text(state, &left)? + &to_text(state, &right)?)
    });
    environment.add_filter("_mutable", |value: Value| mutable::of(&value));
}

fn failure(message: String) -> Error {
    trouble::raise(Stop::failed(message))
}

/// An `if` without `else` is empty text. Any other undefined value is an error.
fn known(state: &State, value: Value) -> Result<Value> {
    if value.is_undefined() { to_text(state, &value).map(Value::from) } else { Ok(value) }
}

fn plain(state: &State, value: Value) -> Result<Value> {
    secrets::refuse([&value], "this")?;
    known(state, value)
}

fn keep(state: &State, value: Value) -> Result<&'static str> {
    let value = known(state, value)?;
    PIECES.with_borrow_mut(|pieces| pieces.push(value));
    Ok("")
}

/// An item of what is undefined is undefined, so that `a.b.c | default(…)` works.
fn item(value: Value, key: Value) -> Result<Value> {
    if value.is_undefined() || key.is_undefined() {
        return Ok(Value::UNDEFINED);
    }
    secrets::refuse([&value, &key], "taking an item")?;
    trouble::miss(String::new());
    let mut found = value.get_item(&key)?;
    // The keys of YAML's maps are read as text.
    if found.is_undefined() && is_map(&value) && key.as_str().is_none() {
        found = value.get_item(&key.to_string().into())?;
    }
    if found.is_undefined() && trouble::undefined().problem().is_none_or(|it| it.message.is_empty())
    {
        trouble::miss(format!("the {} has no `{key}`", kind_of(&value)));
    }
    Ok(found)
}

fn kind_of(value: &Value) -> &'static str {
    match value.kind() {
        ValueKind::Map => "map",
        ValueKind::Seq | ValueKind::Iterable => "list",
        ValueKind::String => "text",
        ValueKind::Number | ValueKind::Bool => "number",
        _ => "empty value",
    }
}

fn method(state: &State, value: Value, name: &str, arguments: Rest<Value>) -> Result<Value> {
    if value.is_undefined() {
        return Ok(value);
    }
    if name == "strip" && arguments.is_empty() && secrets::is(&value) {
        return secrets::filter(state, &value, "trim", &[]);
    }
    let passes_on = matches!(name, "format" | "get") || mutable::METHODS.contains(&name);
    secrets::refuse(
        [&value].into_iter().chain(arguments.iter().filter(|_| !passes_on)),
        &format!("`{name}`"),
    )?;
    match name {
        "get" => secrets::refuse(arguments.first(), "`get`")?,
        "count" | "index" | "remove" | "sort" => {
            secrets::refuse_inside([&value], &format!("`{name}`"))?
        }
        _ => {}
    }
    value.call_method(state, name, &arguments)
}

/// These take the name of a test or a filter, at this position.
fn names_another(filter: &str) -> Option<(usize, &'static str)> {
    match filter {
        "map" => Some((0, "_filter")),
        "select" | "reject" => Some((0, "_test")),
        "selectattr" | "rejectattr" => Some((1, "_test")),
        _ => None,
    }
}

fn filter(
    state: &State,
    value: Value,
    name: &str,
    Rest(mut arguments): Rest<Value>,
) -> Result<Value> {
    let name = short_name(name);
    let chooses = matches!(name, "default" | "d" | "ternary" | "mandatory");
    let value = match value {
        _ if chooses => value,
        // As in Ansible, a `default` further on may still catch it.
        _ if value.is_undefined() && to_text(state, &value).is_err() => return Ok(value),
        _ => known(state, value)?,
    };
    // What is written out has no item that is `omit`.
    let value = if name.starts_with("to_") {
        vars::raw::settle(&value).map_err(trouble::raise)?
    } else {
        value
    };
    if !chooses {
        let inserted = match name {
            "format" | "join" => 0,
            "replace" => 1,
            _ => arguments.len(),
        };
        secrets::refuse(arguments.iter().take(inserted), &format!("an argument of `{name}`"))?;
        if secrets::concern(&value, name) {
            return secrets::filter(state, &value, name, &arguments);
        }
        secrets::refuse_comparing(name, &value, &arguments)?;
    }
    if let Some((at, hook)) = names_another(name)
        .filter(|(at, _)| arguments.get(*at).is_some_and(|it| it.as_str().is_some()))
    {
        arguments.insert(at, hook.into());
    }
    arguments.insert(0, value);
    state.apply_filter(name, &arguments).map_err(|error| named(error, "filter", name))
}

fn named(error: Error, kind: &str, name: &str) -> Error {
    match error.kind() {
        ErrorKind::UnknownFilter | ErrorKind::UnknownTest => {
            trouble::raise(Stop::unsupported(format!("the {kind} `{name}`")))
        }
        ErrorKind::UndefinedError => error,
        other => failure(format!(
            "the {kind} `{name}` failed: {}",
            error.detail().unwrap_or(&other.to_string())
        )),
    }
}

fn test(state: &State, value: Value, name: &str, Rest(mut arguments): Rest<Value>) -> Result<bool> {
    let name = short_name(name);
    let operator = match name {
        "defined" => return Ok(!value.is_undefined()),
        "undefined" => return Ok(value.is_undefined()),
        "eq" | "equalto" | "==" => "==",
        "ne" | "!=" => "!=",
        _ => name,
    };
    let value = known(state, value)?;
    if let ("==" | "!=" | "in", [other]) = (operator, &arguments[..]) {
        return compare(state, value, operator, other.clone());
    }
    if let ("contains", [item]) = (name, &arguments[..])
        && is_list(&value)
    {
        return compare(state, item.clone(), "in", value);
    }
    if name.ends_with("subset") || name.ends_with("superset") {
        secrets::refuse_inside(
            [&value].into_iter().chain(&arguments),
            &format!("the test `{name}`"),
        )?;
    }
    let asks_for_type = [
        "boolean", "float", "integer", "iterable", "mapping", "none", "number", "sequence",
        "string",
    ]
    .contains(&name);
    if !(asks_for_type || matches!(name, "truthy" | "falsy") && arguments.is_empty()) {
        secrets::refuse([&value].into_iter().chain(&arguments), &format!("the test `{name}`"))?;
    }
    arguments.insert(0, value);
    state.perform_test(name, &arguments).map_err(|error| named(error, "test", name))
}

fn compare(state: &State, left: Value, operator: &str, right: Value) -> Result<bool> {
    let right = known(state, right)?;
    let is_number = |it: &Value| matches!(it.kind(), ValueKind::Number | ValueKind::Bool);
    match operator {
        "==" | "!=" => Ok(secrets::are_equal(&left, &right)? == (operator == "==")),
        "in" | "not in" if is_list(&right) => {
            let found = vars::items(&right)
                .map(|it| secrets::are_equal(&left, &it))
                .find(|it| !matches!(it, Ok(false)));
            Ok(found.transpose()?.is_some() == (operator == "in"))
        }
        _ if let Err(error) = secrets::refuse([&left, &right], &format!("`{operator}`")) => {
            Err(error)
        }
        "in" | "not in" => Ok(tests::is_in(state, &left, &right)? == (operator == "in")),
        _ if left.kind() != right.kind()
            && !(is_number(&left) && is_number(&right) || is_list(&left) && is_list(&right)) =>
        {
            Err(failure(format!(
                "`{operator}` cannot compare a {} with a {}",
                kind_of(&left),
                kind_of(&right)
            )))
        }
        "<" => Ok(left < right),
        "<=" => Ok(left <= right),
        ">" => Ok(left > right),
        _ => Ok(left >= right),
    }
}

/// The length, where it matters only whether that is 0. No secret is empty.
fn size(state: &State, value: Value) -> Result<Value> {
    if secrets::is(&value) {
        Ok(1.into())
    } else {
        filter(state, value, "length", Rest(Vec::new()))
    }
}

fn percent(state: &State, left: Value, right: Value) -> Result<Value> {
    let right = known(state, right)?;
    if let Some(format) = left.as_str() {
        return percent_format(state, format, &right).map(Value::from);
    }
    match (f64::try_from(left.clone())?, f64::try_from(right.clone())?) {
        (_, 0.0) => Err(failure("`%` cannot divide by zero".to_owned())),
        _ if let Some((a, b)) = left
            .as_i64()
            .zip(right.as_i64())
            .filter(|_| left.is_integer() && right.is_integer()) =>
        {
            Ok(((a % b + b) % b).into())
        }
        (a, b) => Ok((a - b * (a / b).floor()).into()),
    }
}

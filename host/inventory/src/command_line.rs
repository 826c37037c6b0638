//! Data that is typed on the command line.

use plan_core::{Result, Value};
use plan_data::{Place, scalars, yaml};

use crate::keys;
use crate::vars::{Setting, Vars};

/// The variables of `--data KEY=VALUE`.
pub fn data(arguments: &[String]) -> Result<Vars> {
    let place = Place::named("--data");
    let mut vars = Vars::default();
    for argument in arguments {
        let pair = argument.split_once('=').filter(|(key, _)| !key.trim().is_empty());
        let (key, typed) = pair.ok_or_else(|| place.diagnostic("`--data` needs KEY=VALUE"))?;
        let key = key.trim();
        let value = match typed {
            _ if keys::is_password(key) => Value::from(typed),
            "true" | "True" => Value::Bool(true),
            "false" | "False" => Value::Bool(false),
            "null" => Value::Null,
            _ => scalars::number(typed)
                .or_else(|| json_value(key, typed, &place))
                .unwrap_or_else(|| scalars::text_or_template(typed.to_owned())),
        };
        // Of two names for one setting the later wins, so a repeated key moves to the end.
        vars.shift_remove(key);
        vars.insert(key.to_owned(), Setting::new(value, &place));
    }
    Ok(vars)
}

/// A list, a map or quoted text, if that is what was typed.
fn json_value(key: &str, typed: &str, place: &Place) -> Option<Value> {
    let ends = [('[', ']'), ('{', '}'), ('"', '"')];
    let enclosed =
        ends.iter().any(|&(open, close)| typed.starts_with(open) && typed.ends_with(close));
    if !enclosed || typed.starts_with("{%") {
        return None;
    }
    Some(yaml::parse(typed, place, crate::is_password, &mut Vec::new()).ok()??.value(key))
}

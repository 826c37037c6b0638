//! Finds the name that an undefined one was meant to be.

use std::ops::Range;

use minijinja::Value;
use plan_core::text;

/// Of `host.data.prot` the engine points only to the last two parts.
pub fn whole_name(source: &str, range: Range<usize>) -> Option<&str> {
    let before = source.get(..range.start)?;
    let start = match source.get(range.clone())?.starts_with(['.', '[']) {
        true => {
            before.trim_end_matches(|c: char| c.is_alphanumeric() || "_.[]'\"".contains(c)).len()
        }
        false => range.start,
    };
    source.get(start..range.end)
}

/// `culprit` is source such as `host.data.prot` or `db["prot"]`.
pub fn meant(culprit: &str, variables: &Value) -> Option<String> {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let path: Vec<&str> = culprit.split(|c| !is_in_name(c)).filter(|it| !it.is_empty()).collect();
    // Another host, as in a loop, most likely has the keys that this one has.
    let (mut parent, path) = match path.iter().position(|name| *name == "data") {
        Some(at) if at > 0 && child(variables, path[0]).is_none() => {
            (child(variables, "host")?, &path[at..])
        }
        _ => (variables.clone(), &path[..]),
    };
    for name in path {
        match child(&parent, name) {
            Some(found) => parent = found,
            None => {
                let keys: Vec<Value> = parent.as_object()?.try_iter()?.collect();
                return text::closest(name, keys.iter().filter_map(Value::as_str))
                    .map(str::to_owned);
            }
        }
    }
    None
}

fn child(parent: &Value, name: &str) -> Option<Value> {
    parent.get_attr(name).ok().filter(|value| !value.is_undefined())
}

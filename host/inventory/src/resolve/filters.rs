//! The filters that inventories commonly use, where the engine lacks them or differs.

use indexmap::IndexMap;
use minijinja::value::{Kwargs, Rest, Value as Jinja, ValueKind, from_args};
use minijinja::{Environment, Error, ErrorKind};
use regex::{Captures, Regex};

use super::print;
use crate::{limits, vars};

pub fn add_to(environment: &mut Environment) {
    environment.add_filter("basename", |path: &str| split_path(path).1.to_owned());
    environment.add_filter("bool", boolean);
    environment.add_filter("combine", combine);
    environment.add_filter("dirname", |path: &str| split_path(path).0.to_owned());
    environment.add_filter("extract", extract);
    environment.add_filter("join", join);
    environment.add_filter("mandatory", defined);
    environment.add_filter("regex_replace", regex_replace);
    environment.add_filter("string", string);
    environment.add_filter("ternary", ternary);
}

fn invalid(detail: &'static str) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail)
}

fn defined(value: Jinja) -> Result<Jinja, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

fn split_path(path: &str) -> (&str, &str) {
    match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        parts => parts.unwrap_or(("", path)),
    }
}

fn boolean(value: Jinja) -> Result<bool, Error> {
    Ok(vars::truth(&defined(value)?.to_string()).unwrap_or(false))
}

fn string(value: Jinja) -> Result<String, Error> {
    let mut text = String::new();
    print::text(&mut text, &value).map(|()| text)
}

/// The engine's own `join` would pass over an undefined item, such as a host's missing address.
fn join(items: Jinja, separator: Option<&str>) -> Result<String, Error> {
    let items: Result<Vec<String>, Error> = defined(items)?.try_iter()?.map(string).collect();
    Ok(items?.join(separator.unwrap_or_default()))
}

fn ternary(test: Jinja, if_true: Jinja, if_false: Jinja) -> Result<Jinja, Error> {
    Ok(if defined(test)?.is_true() { if_true } else { if_false })
}

fn extract(key: Jinja, container: Jinja, more_keys: Option<Jinja>) -> Result<Jinja, Error> {
    let item = container.get_item(&key)?;
    match more_keys {
        None => Ok(item),
        Some(keys) if keys.kind() == ValueKind::Seq => {
            keys.try_iter()?.try_fold(item, |item, key| item.get_item(&key))
        }
        Some(key) => item.get_item(&key),
    }
}

fn combine(arguments: Rest<Jinja>) -> Result<Jinja, Error> {
    let (maps, options): (&[Jinja], Kwargs) = from_args(&arguments)?;
    let recursive = options.get::<Option<bool>>("recursive")?.unwrap_or(false);
    options.assert_all_used()?;
    merge(maps, if recursive { limits::NESTING } else { 0 })
}

fn merge(maps: &[Jinja], levels: usize) -> Result<Jinja, Error> {
    let is_map = |value: &Jinja| value.kind() == ValueKind::Map;
    let mut merged = IndexMap::<String, Jinja>::new();
    for map in maps {
        if !is_map(&defined(map.clone())?) {
            return Err(invalid("`combine` needs maps"));
        }
        for key in map.try_iter()? {
            let (mut value, key) = (map.get_item(&key)?, key.to_string());
            if let Some(earlier) = merged.get(&key).filter(|earlier| is_map(earlier))
                && levels > 0
                && is_map(&value)
            {
                value = merge(&[earlier.clone(), value], levels - 1)?;
            }
            merged.insert(key, value);
        }
    }
    Ok(merged.into_iter().collect())
}

fn regex_replace(text: Jinja, pattern: &str, replacement: Option<&str>) -> Result<String, Error> {
    let pattern = Regex::new(pattern).map_err(|_| invalid("`regex_replace` got a bad pattern"))?;
    let replace = |groups: &Captures| substitute(replacement.unwrap_or_default(), groups);
    Ok(pattern.replace_all(&defined(text)?.to_string(), replace).into_owned())
}

/// Fills in Python's `\1` and `\g<name>`.
fn substitute(mut replacement: &str, groups: &Captures) -> String {
    let mut result = String::new();
    while let Some((before, after)) = replacement.split_once('\\') {
        result.push_str(before);
        let named = after.strip_prefix("g<").and_then(|rest| rest.split_once('>'));
        let (name, rest) = named.unwrap_or_else(|| after.split_at(after.ceil_char_boundary(1)));
        let group = name.parse().map_or_else(|_| groups.name(name), |index| groups.get(index));
        match name {
            _ if named.is_some() || name.starts_with(|c: char| c.is_ascii_digit()) => {
                result.push_str(group.map_or("", |group| group.as_str()));
            }
            "n" => result.push('\n'),
            "t" => result.push('\t'),
            "\\" => result.push('\\'),
            other => result.extend(["\\", other]),
        }
        replacement = rest;
    }
    result + replacement
}

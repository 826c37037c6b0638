//! The filters that Ansible adds to Jinja2's.

use indexmap::IndexMap;
use minijinja::value::{Kwargs, Rest, Value as Jinja, ValueKind, from_args};
use minijinja::{Environment, Error, ErrorKind, State};
use regex::{Captures, Regex};

use super::invalid;
use super::secrets::known_text;
use crate::NESTING;

pub fn add(environment: &mut Environment) {
    environment.add_filter("basename", basename);
    environment.add_filter("bool", boolean);
    environment.add_filter("combine", combine);
    environment.add_filter("dirname", dirname);
    environment.add_filter("extract", extract);
    environment.add_filter("mandatory", defined);
    environment.add_filter("regex_replace", regex_replace);
    environment.add_filter("ternary", ternary);
}

fn defined(value: Jinja) -> Result<Jinja, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

fn basename(state: &State, path: &Jinja) -> Result<String, Error> {
    Ok(known_text(state, path)?.rsplit('/').next().unwrap_or_default().to_owned())
}

fn dirname(state: &State, path: &Jinja) -> Result<String, Error> {
    let path = known_text(state, path)?;
    let folder = path.trim_end_matches(|c| c != '/');
    Ok(Some(folder.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(folder).to_owned())
}

fn boolean(state: &State, value: &Jinja) -> Result<bool, Error> {
    let word = known_text(state, value)?.to_ascii_lowercase();
    Ok(matches!(&*word, "true" | "yes" | "on" | "1") || *value == Jinja::from(1))
}

fn ternary(test: Jinja, yes: Jinja, no: Jinja, if_null: Option<Jinja>) -> Result<Jinja, Error> {
    let test = defined(test)?;
    Ok(if_null.filter(|_| test.is_none()).unwrap_or(if test.is_true() { yes } else { no }))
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
    merge(maps, if recursive { NESTING } else { 0 })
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

fn regex_replace(
    state: &State,
    text: &Jinja,
    pattern: &Jinja,
    replacement: Option<&str>,
) -> Result<String, Error> {
    let pattern = Regex::new(&known_text(state, pattern)?)
        .map_err(|_| invalid("`regex_replace` got a bad pattern"))?;
    let replace = |groups: &Captures| substitute(replacement.unwrap_or_default(), groups);
    Ok(pattern.replace_all(&known_text(state, text)?, replace).into_owned())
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

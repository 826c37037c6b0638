//! Filters that make, merge and take apart maps.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use minijinja::{Error, ErrorKind, Value};

use crate::NESTING;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::too_deep;
use crate::jinja::values::{Set, bounded_count, is_list, is_map};

pub const FILTERS: &[Definition] = &[
    ("combine", "* recursive list_merge", combine),
    ("dict2items", "key_name value_name", to_items),
    ("extract", "container morekeys", extract),
    ("items2dict", "key_name value_name", from_items),
];
pub const MERGE_BY: Definition = ("lists_mergeby", "* recursive list_merge", merge_by);
pub const DICT: Definition = ("dict", "* ** ?", dict);

const LIST_MERGES: [&str; 6] = ["replace", "keep", "append", "prepend", "append_rp", "prepend_rp"];

fn dict(call: &Call) -> Outcome {
    let pair = |item: &Value| match &call.items_of(item)?[..] {
        [key, value] => Ok((key.clone(), value.clone())),
        _ => Err(call.error("needs pairs of a key and a value")),
    };
    let pairs = match call.rest() {
        [] => Vec::new(),
        [map] if is_map(map) => call.pairs_of(map)?,
        [list] => call.items_of(list)?.iter().map(pair).collect::<Result<_, _>>()?,
        _ => return Err(call.error("got too many arguments")),
    };
    Ok(pairs.into_iter().chain(call.named().map(|(name, value)| (name.into(), value))).collect())
}

fn field_names(call: &Call) -> [Value; 2] {
    [call.get("key_name").unwrap_or("key".into()), call.get("value_name").unwrap_or("value".into())]
}

fn to_items(call: &Call) -> Outcome {
    let item = |(key, value)| field_names(call).into_iter().zip([key, value]).collect::<Value>();
    Ok(call.pairs_of(call.input)?.into_iter().map(item).collect())
}

fn field(call: &Call, item: &Value, name: &Value) -> Outcome {
    let found = item.get_item(name).ok().filter(|it| !it.is_undefined());
    found.ok_or_else(|| call.error(&format!("needs `{name}` in each item")))
}

fn from_items(call: &Call) -> Outcome {
    let [key, value] = field_names(call);
    call.items()?.iter().map(|it| Ok((field(call, it, &key)?, field(call, it, &value)?))).collect()
}

fn extract(call: &Call) -> Outcome {
    let more = match call.get("morekeys") {
        Some(keys) if is_list(&keys) => call.items_of(&keys)?,
        key => key.into_iter().collect(),
    };
    [call.input].into_iter().chain(&more).try_fold(call.required("container")?, |item, key| {
        Ok(item.get_item(&call.known(key)?).unwrap_or_default())
    })
}

fn list_merge(call: &Call) -> Result<String, Error> {
    let known =
        Some(call.word_or("list_merge", "replace")?).filter(|it| LIST_MERGES.contains(&&**it));
    known.ok_or_else(|| call.error(&format!("merges lists by {}", LIST_MERGES.join(", "))))
}

fn merge(call: &Call, earlier: &Value, later: &Value, depth: usize) -> Outcome {
    if depth > NESTING {
        return Err(too_deep());
    }
    // Ansible appends nothing to a map that is equal to the other.
    if !matches!(&*list_merge(call)?, "replace" | "keep") && is_map(later) && earlier == later {
        return Ok(later.clone());
    }
    let mut merged: IndexMap<Value, Value> = call.pairs_of(earlier)?.into_iter().collect();
    for (key, new) in call.pairs_of(later)? {
        let value = match merged.get(&key) {
            Some(old) if is_map(old) && is_map(&new) && call.flag("recursive", false) => {
                merge(call, old, &new, depth + 1)?
            }
            Some(old) if is_list(old) && is_list(&new) => merge_lists(call, old, &new)?,
            _ => new,
        };
        merged.insert(key, value);
    }
    Ok(merged.into_iter().collect())
}

fn merge_lists(call: &Call, old: &Value, new: &Value) -> Outcome {
    let how = list_merge(call)?;
    match &*how {
        "replace" => return Ok(new.clone()),
        "keep" => return Ok(old.clone()),
        _ => {}
    }
    let (mut kept, added) = (call.items_of(old)?, call.items_of(new)?);
    if how.ends_with("_rp") {
        call.known(old)?;
        let present: Set = call.known(new)?.try_iter()?.collect();
        kept.retain(|item| !present.contains(item));
    }
    bounded_count(kept.len() + added.len())?;
    Ok(if how.starts_with("append") { [kept, added] } else { [added, kept] }.concat().into())
}

/// The values, with the items of each list in its place.
fn spread<'a>(call: &Call, values: impl Iterator<Item = &'a Value>) -> Result<Vec<Value>, Error> {
    let items = |it: &Value| if is_list(it) { call.items_of(it) } else { Ok(vec![it.clone()]) };
    Ok(values.map(items).collect::<Result<Vec<_>, _>>()?.concat())
}

fn combine(call: &Call) -> Outcome {
    list_merge(call)?;
    let mut merged = Value::from_iter(Vec::<(Value, Value)>::new());
    for map in spread(call, [call.input].into_iter().chain(call.rest()))? {
        if map.is_undefined() {
            return Err(ErrorKind::UndefinedError.into());
        } else if !map.is_none() {
            merged = merge(call, &merged, &map, 0)?;
        }
    }
    Ok(merged)
}

fn merge_by(call: &Call) -> Outcome {
    list_merge(call)?;
    let Some((name, lists)) = call.rest().split_last().filter(|(name, _)| name.as_str().is_some())
    else {
        return Err(call.error("needs the name of a key last"));
    };
    let mut merged = BTreeMap::<Value, Value>::new();
    for item in spread(call, spread(call, [call.input].into_iter().chain(lists))?.iter())? {
        call.pairs_of(&item)?;
        if let Ok(key) = field(call, &item, name) {
            let key = call.known(&key)?;
            let item =
                merged.get(&key).map_or(Ok(item.clone()), |old| merge(call, old, &item, 0))?;
            merged.insert(key, item);
        }
    }
    Ok(merged.into_values().collect())
}

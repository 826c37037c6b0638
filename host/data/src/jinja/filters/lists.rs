//! Filters that walk, pick from and rearrange lists.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, Value, filters};

use crate::NESTING;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::too_deep;
use crate::jinja::values::{attribute, bounded_count, is_list, is_map};

pub const FILTERS: &[Definition] = &[
    ("batch", "linecount fill_with", batch),
    ("first", "", |call| filters::first(&readable(call)?)),
    ("flatten", "levels skip_nulls", flatten),
    ("last", "", |call| Ok(call.items()?.pop().unwrap_or_default())),
    ("length count", "", |call| filters::length(&readable(call)?).map(Value::from)),
    ("list", "", |call| call.items().map(Value::from)),
    ("map", "* ** ?", map),
    ("product", "* repeat", product),
    ("reverse", "", reverse),
    ("select reject selectattr rejectattr", "* **", select),
    ("slice", "slices fill_with", slice),
    ("subelements", "subelements skip_missing", subelements),
    ("zip", "* strict", zip),
    ("zip_longest", "* fillvalue", zip),
];

/// A list may hold secrets, but the letters of text must be known.
fn readable(call: &Call) -> Outcome {
    if is_list(call.input) || is_map(call.input) {
        Ok(call.input.clone())
    } else {
        call.known(call.input)
    }
}

fn reverse(call: &Call) -> Outcome {
    match call.input.kind() {
        ValueKind::String | ValueKind::Bytes => filters::reverse(&readable(call)?),
        _ => Ok(call.items()?.into_iter().rev().collect()),
    }
}

fn batch(call: &Call) -> Outcome {
    let count = call.size("linecount", 0)?;
    bounded_count(count)?;
    filters::batch(call.state, call.items()?.into(), count, call.get("fill_with"))
}

fn slice(call: &Call) -> Outcome {
    let count = call.size("slices", 0)?;
    bounded_count(count)?;
    filters::slice(call.state, call.items()?.into(), count, call.get("fill_with"))
}

fn flatten(call: &Call) -> Outcome {
    let (levels, skips_nulls) = (call.size("levels", usize::MAX)?, call.flag("skip_nulls", true));
    let (mut flat, mut open) = (Vec::new(), vec![call.items()?.into_iter()]);
    while let Some(list) = open.last_mut() {
        match list.next() {
            None => drop(open.pop()),
            Some(item)
                if skips_nulls
                    && (item.is_none() || matches!(item.as_str(), Some("None" | "null"))) => {}
            Some(item) if !is_list(&item) || open.len() > levels => flat.push(item),
            Some(_) if open.len() > NESTING => return Err(too_deep()),
            Some(item) => open.push(call.items_of(&item)?.into_iter()),
        }
        bounded_count(flat.len())?;
    }
    Ok(flat.into())
}

/// The arguments for the filter or test that a call names.
fn handed_on(call: &Call, item: Value, positional: &[Value]) -> Vec<Value> {
    let named = call.named().next().map(|_| Value::from(call.named().collect::<Kwargs>()));
    [item].into_iter().chain(positional.iter().cloned()).chain(named).collect()
}

fn name_of<'a>(call: &Call, name: &'a Value) -> Result<&'a str, Error> {
    name.as_str().ok_or_else(|| call.error("needs the name of a filter or test as text"))
}

fn map(call: &Call) -> Outcome {
    let items = call.items()?.into_iter();
    if let [filter, arguments @ ..] = call.rest() {
        let filter = name_of(call, filter)?;
        return items
            .map(|item| call.state.apply_filter(filter, &handed_on(call, item, arguments)))
            .collect();
    }
    if let Some((name, _)) =
        call.named().find(|(name, _)| !matches!(*name, "attribute" | "default"))
    {
        return Err(call.error(&format!("has no argument `{name}`")));
    }
    let (path, default) = (call.required("attribute")?, call.given("default").unwrap_or_default());
    let found = items.map(|item| attribute(&item, &path));
    Ok(found.map(|it| if it.is_undefined() { default.clone() } else { it }).collect())
}

fn select(call: &Call) -> Outcome {
    let (path, test) = match call.rest() {
        all if !call.name.ends_with("attr") => (None, all),
        [path, test @ ..] => (Some(path), test),
        [] => return Err(call.error("needs an attribute")),
    };
    // The engine's own comparisons would take a mark for the text. A map is asked for its keys.
    let comparable = |it: &Value| if is_map(it) { Ok(()) } else { call.known(it).map(drop) };
    test.iter().try_for_each(comparable)?;
    let mut chosen = Vec::new();
    for item in call.items()? {
        let subject = path.map_or_else(|| item.clone(), |path| attribute(&item, path));
        let holds = match test {
            [] => subject.is_true(),
            [test, arguments @ ..] => {
                if !arguments.is_empty() && !subject.is_undefined() {
                    comparable(&subject)?;
                }
                call.state
                    .perform_test(name_of(call, test)?, &handed_on(call, subject, arguments))?
            }
        };
        chosen.extend((holds == call.name.starts_with("select")).then_some(item));
    }
    Ok(chosen.into())
}

fn all_lists(call: &Call) -> Result<Vec<Vec<Value>>, Error> {
    [call.input].into_iter().chain(call.rest()).map(|list| call.items_of(list)).collect()
}

fn product(call: &Call) -> Outcome {
    let lists = all_lists(call)?;
    let width = lists.len().saturating_mul(call.size("repeat", 1)?);
    bounded_count(width)?;
    let columns: Vec<&Vec<Value>> = lists.iter().cycle().take(width).collect();
    let count = columns.iter().fold(1, |count: usize, list| count.saturating_mul(list.len()));
    bounded_count(count.saturating_mul(width))?;
    let row = |number: usize| {
        let mut period = count;
        let pick = |list: &&Vec<Value>| {
            period /= list.len();
            list[number / period % list.len()].clone()
        };
        columns.iter().map(pick).collect::<Value>()
    };
    Ok((0..count).map(row).collect())
}

fn zip(call: &Call) -> Outcome {
    let (lists, fill) = (all_lists(call)?, call.given("fillvalue").unwrap_or(().into()));
    let (shortest, longest) = (lists.iter().map(Vec::len).min(), lists.iter().map(Vec::len).max());
    if call.flag("strict", false) && shortest != longest {
        return Err(call.error("got lists of different lengths"));
    }
    let count = if call.name == "zip" { shortest } else { longest }.unwrap_or(0);
    let row =
        |at| lists.iter().map(|list| list.get(at).unwrap_or(&fill)).cloned().collect::<Value>();
    Ok((0..count).map(row).collect())
}

fn subelements(call: &Call) -> Outcome {
    let parents = match is_map(call.input) {
        true => call.pairs_of(call.input)?.into_iter().map(|(_, value)| value).collect(),
        false => call.items()?,
    };
    let path = call.required("subelements")?;
    let keys = path
        .as_str()
        .map_or_else(|| call.items_of(&path), |it| Ok(it.split('.').map(Value::from).collect()))?;
    let mut pairs = Vec::new();
    for parent in parents {
        let children =
            keys.iter().fold(parent.clone(), |it, key| it.get_item(key).unwrap_or_default());
        if is_list(&children) {
            pairs
                .extend(children.try_iter()?.map(|child| Value::from(vec![parent.clone(), child])));
            bounded_count(pairs.len())?;
        } else if !children.is_undefined() || !call.flag("skip_missing", false) {
            return Err(call.error(&format!("needs a list at `{path}` in each item")));
        }
    }
    Ok(pairs.into())
}

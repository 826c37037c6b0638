//! The lookups that only arrange their terms.

use minijinja::Value;

use super::Lookup;
use crate::stop::{Result, Stop};
use crate::template::{ENVIRONMENT, trouble};
use crate::vars::{self, is_list, is_map};
use plan_data::words;

pub fn flattened(terms: &[Value], levels: usize) -> Vec<Value> {
    let spread = |term: &Value| match levels.checked_sub(1).filter(|_| is_list(term)) {
        Some(levels) => flattened(&vars::one_or_many(term), levels),
        None => vec![term.clone()],
    };
    terms.iter().flat_map(spread).collect()
}

fn defined(lookup: &Lookup) -> Result<()> {
    if lookup.terms.iter().any(Value::is_undefined) { Err(trouble::undefined()) } else { Ok(()) }
}

pub fn indexed_items(lookup: &Lookup) -> Result<Vec<Value>> {
    Ok(flattened(&lookup.terms, 1)
        .into_iter()
        .enumerate()
        .map(|(index, it)| vec![index.into(), it].into())
        .collect())
}

pub fn dict(lookup: &Lookup) -> Result<Vec<Value>> {
    defined(lookup)?;
    if !lookup.terms.iter().all(is_map) {
        return Err(Stop::failed("the lookup `dict` needs a map"));
    }
    Ok(lookup
        .terms
        .iter()
        .flat_map(vars::entries)
        .map(|(key, it)| vars::map([("key", key.into()), ("value", it)]))
        .collect())
}

pub fn nested(lookup: &Lookup) -> Result<Vec<Value>> {
    defined(lookup)?;
    let extend = |rows: Vec<Vec<Value>>, term: &Value| {
        let items = vars::one_or_many(term);
        rows.iter()
            .flat_map(|row| items.iter().map(move |it| [&row[..], &vars::one_or_many(it)].concat()))
            .collect()
    };
    Ok(lookup.terms.iter().fold(vec![Vec::new()], extend).into_iter().map(Value::from).collect())
}

pub fn together(lookup: &Lookup) -> Result<Vec<Value>> {
    defined(lookup)?;
    let lists = Vec::from_iter(lookup.terms.iter().map(vars::one_or_many));
    let row = |index: usize| {
        flattened(
            &Vec::from_iter(lists.iter().map(|it| it.get(index).cloned().unwrap_or(().into()))),
            1,
        )
        .into()
    };
    Ok((0..lists.iter().map(Vec::len).max().unwrap_or(0)).map(row).collect())
}

pub fn subelements(lookup: &Lookup) -> Result<Vec<Value>> {
    defined(lookup)?;
    let [owners, key, flags @ ..] = &lookup.terms[..] else {
        return Err(Stop::failed("the lookup `subelements` needs a list and a key"));
    };
    let is_set = |map: &Value, name| map.get_attr(name).is_ok_and(|it| it.is_true());
    let (key, skips) =
        (key.to_string(), flags.first().is_some_and(|it| is_set(it, "skip_missing")));
    let owners = if is_map(owners) {
        vars::entries(owners).map(|it| it.1).collect()
    } else {
        vars::one_or_many(owners)
    };
    let mut pairs = Vec::new();
    for owner in owners.iter().filter(|it| !is_set(it, "skipped")) {
        match key.split('.').fold(owner.clone(), |map, key| map.get_attr(key).unwrap_or_default()) {
            list if is_list(&list) => {
                pairs.extend(vars::items(&list).map(|it| Value::from(vec![owner.clone(), it])))
            }
            missing if missing.is_undefined() && skips => {}
            _ => return Err(Stop::failed(format!("an item has no list `{key}`"))),
        }
    }
    Ok(pairs)
}

/// `start=1 end=5 stride=2 format=web%02d`, or `1-5/2:web%02d`.
pub fn sequence(lookup: &Lookup) -> Result<Vec<Value>> {
    let terms = Some(lookup.texts()?).filter(|it| !it.is_empty()).unwrap_or(vec![String::new()]);
    let mut all = Vec::new();
    for term in terms {
        let (mut pairs, short) = words::parse(&term, false);
        let (short, format) = short.split_once(':').unwrap_or((&short, ""));
        let (short, stride) = short.split_once('/').unwrap_or((short, ""));
        let (start, end) = short.split_once('-').unwrap_or(("", short));
        let parts = [("start", start), ("end", end), ("stride", stride), ("format", format)];
        pairs.extend(
            parts
                .into_iter()
                .filter(|it| !it.1.is_empty())
                .map(|(key, it)| (key.to_owned(), it.to_owned())),
        );
        pairs.extend(lookup.options.iter().map(|(key, it)| (key.clone(), it.to_string())));
        let get = |key: &str| pairs.iter().find(|it| it.0 == key).map(|it| it.1.as_str());
        let wrong = || Stop::failed(format!("`{term}` is not a sequence"));
        let number = |key| get(key).map(|it| it.parse::<i64>().map_err(|_| wrong())).transpose();
        let (start, stride) = (number("start")?.unwrap_or(1), number("stride")?.unwrap_or(1));
        let count = match (number("count")?, number("end")?) {
            (Some(count), None) => count,
            (None, Some(end)) if stride != 0 && (end - start) * stride >= 0 => {
                (end - start) / stride + 1
            }
            _ => return Err(wrong()),
        };
        for index in 0..count {
            let text = plan_data::jinja::percent_format(
                &ENVIRONMENT.empty_state(),
                get("format").unwrap_or("%d"),
                &(start + index * stride).into(),
            );
            all.push(text.map_err(trouble::explain)?.into());
        }
    }
    Ok(all)
}

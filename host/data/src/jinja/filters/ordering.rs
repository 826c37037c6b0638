//! Filters that compare items, or one attribute of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Error, Value};

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::values::{Set, attribute};

pub const FILTERS: &[Definition] = &[
    ("dictsort", "case_sensitive by reverse", dictsort),
    ("groupby", "attribute default case_sensitive", groupby),
    ("max min", "case_sensitive attribute", extreme),
    ("sort", "reverse case_sensitive attribute", |call| Ok(sorted(call, keyed(call)?))),
    ("unique", "case_sensitive attribute", |call| {
        let mut seen = Set::default();
        Ok(keyed(call)?
            .into_iter()
            .filter_map(|(key, item)| seen.insert(key).then_some(item))
            .collect())
    }),
];

fn key(call: &Call, value: &Value) -> Outcome {
    let value = call.known(value)?;
    let folded =
        value.as_str().filter(|_| !call.flag("case_sensitive", false)).map(str::to_lowercase);
    Ok(folded.map_or(value, Value::from))
}

/// Each item after what it is compared by.
fn keyed(call: &Call) -> Result<Vec<(Value, Value)>, Error> {
    let (items, path) = (call.items()?, call.get("attribute"));
    let key_of = |item: &Value| match (&path, path.as_ref().and_then(Value::as_str)) {
        // Python has nothing to compare it with, and so does not miss its attribute.
        _ if items.len() == 1 => Ok(Value::from(())),
        (_, Some(paths)) if paths.contains(',') => {
            paths.split(',').map(|path| key(call, &attribute(item, &path.trim().into()))).collect()
        }
        (Some(path), _) => key(call, &attribute(item, path)),
        (None, _) => key(call, item),
    };
    items.iter().map(|item| Ok((key_of(item)?, item.clone()))).collect()
}

fn sorted(call: &Call, mut keyed: Vec<(Value, Value)>) -> Value {
    let is_reversed = call.flag("reverse", false);
    keyed.sort_by(|(a, _), (b, _)| if is_reversed { b.cmp(a) } else { a.cmp(b) });
    keyed.into_iter().map(|(_, item)| item).collect()
}

fn dictsort(call: &Call) -> Outcome {
    let by = call.word_or("by", "key")?;
    let at = ["key", "value"].iter().position(|it| *it == by);
    let at = at.ok_or_else(|| call.error("sorts by `key` or by `value`"))?;
    let pairs = call.pairs_of(call.input)?.into_iter().map(|(key, value)| vec![key, value]);
    let keyed = pairs.map(|pair| Ok((key(call, &pair[at])?, pair.into())));
    Ok(sorted(call, keyed.collect::<Result<_, Error>>()?))
}

/// Of equal items, the first.
fn extreme(call: &Call) -> Outcome {
    let is_max = call.name == "max";
    let best =
        keyed(call)?.into_iter().min_by(|(a, _), (b, _)| if is_max { b.cmp(a) } else { a.cmp(b) });
    Ok(best.map(|(_, item)| item).unwrap_or_default())
}

fn groupby(call: &Call) -> Outcome {
    let (path, default) = (call.required("attribute")?, call.get("default").unwrap_or_default());
    let mut groups = BTreeMap::<Value, (Value, Vec<Value>)>::new();
    for item in call.items()? {
        let name = Some(attribute(&item, &path))
            .filter(|it| !it.is_undefined())
            .unwrap_or(default.clone());
        groups.entry(key(call, &name)?).or_insert((name, Vec::new())).1.push(item);
    }
    Ok(groups
        .into_values()
        .map(|(name, items)| Value::from_object(Group([name, items.into()])))
        .collect())
}

/// A pair whose parts also have names.
#[derive(Debug)]
struct Group([Value; 2]);

impl Object for Group {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let named = ["grouper", "list"].iter().position(|name| key.as_str() == Some(name));
        self.0.get(named.or_else(|| key.as_usize())?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(2)
    }
}

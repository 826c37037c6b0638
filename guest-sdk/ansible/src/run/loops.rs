//! `loop`, `with_…` and `loop_control`.

use minijinja::Value;

use super::Context;
use crate::playbook::task::{Action, Task};
use crate::stop::{Result, Stop};
use crate::template::lookups::Lookup;
use crate::template::trouble;
use crate::vars::{self, raw};

/// The variables of one turn of a loop.
pub type Item = Vec<(String, Value)>;

pub fn control(task: &Task, key: &str) -> Option<Value> {
    raw::entries(task.keywords.get("loop_control")?)
        .into_iter()
        .find(|it| it.0 == key)
        .map(|it| it.1)
}

/// `None` if it has no loop.
pub fn items(task: &Task, action: &Action, context: &Context) -> Result<Option<Vec<Item>>> {
    let Some((lookup, terms)) = &action.items else { return Ok(None) };
    let known = ["loop_var", "index_var", "label", "pause", "extended", "extended_allitems"];
    if let Some((key, _)) = task
        .keywords
        .get("loop_control")
        .into_iter()
        .flat_map(raw::entries)
        .find(|it| !known.contains(&&*it.0))
    {
        return Err(Stop::unsupported(format!("`{key}` in `loop_control`")));
    }
    let values = trouble::watch(|| match (lookup, raw::bind(terms, &context.scope)) {
        (Some(name), Err(Stop::Undefined(_))) if name == "first_found" => Ok(Vec::new()),
        (Some(name), terms) => {
            let folder = if action.module.contains("template") {
                "templates"
            } else if action.module.contains("var") {
                "vars"
            } else {
                "files"
            };
            let terms = vars::one_or_many(&terms?)
                .into_iter()
                .filter(|it| !it.is_none() || name != "items")
                .collect();
            Lookup { name, terms, options: Default::default(), scope: &context.scope, folder }.run()
        }
        (None, Ok(list)) if vars::is_list(&list) => Ok(vars::items(&list).collect()),
        (None, other) => other.and(Err(Stop::failed("`loop` needs a list"))),
    })?;
    if values.iter().any(Value::is_undefined) {
        return Err(trouble::undefined());
    }
    let values = Vec::from_iter(values.into_iter().filter(|it| !crate::template::is_omit(it)));
    let setting = |key| context.resolve(control(task, key).as_ref());
    let name = setting("loop_var")?.map_or("item".to_owned(), |it| it.to_string());
    let (index_name, all) = (
        setting("index_var")?,
        setting("extended")?.filter(Value::is_true).map(|_| Value::from(values.clone())),
    );
    let item = |(index, value): (usize, &Value)| {
        let mut item = vec![
            (name.clone(), value.clone()),
            ("ansible_loop_var".to_owned(), name.as_str().into()),
        ];
        item.extend(index_name.iter().flat_map(|it| {
            [(it.to_string(), index.into()), ("ansible_index_var".to_owned(), it.clone())]
        }));
        item.extend(
            all.iter().map(|all| ("ansible_loop".to_owned(), extended(index, &values, all))),
        );
        item
    };
    Ok(Some(values.iter().enumerate().map(item).collect()))
}

fn extended(index: usize, values: &[Value], all: &Value) -> Value {
    let left = values.len() - index;
    let neighbours = [
        ("previtem", index.checked_sub(1).and_then(|it| values.get(it))),
        ("nextitem", values.get(index + 1)),
    ];
    let counts = [
        ("index", index + 1),
        ("index0", index),
        ("revindex", left),
        ("revindex0", left - 1),
        ("length", values.len()),
    ];
    let others =
        [("first", (index == 0).into()), ("last", (left == 1).into()), ("allitems", all.clone())];
    vars::map(
        counts
            .map(|(name, it)| (name, it.into()))
            .into_iter()
            .chain(others)
            .chain(neighbours.into_iter().filter_map(|(name, it)| Some((name, it?.clone())))),
    )
}

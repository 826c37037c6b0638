//! `lookup`, `query` and the `with_…` of a task.

mod controller;
mod lists;

use indexmap::IndexMap;
use minijinja::value::{Rest, Value};
use minijinja::{Environment, Error, State};

pub use self::controller::{expand_home, start_time};
use super::{to_text, trouble};
use crate::modules::short_name;
use crate::stop::{Result, Stop};
use crate::vars::{self, Scope, raw};

pub struct Lookup<'a> {
    pub name: &'a str,
    pub terms: Vec<Value>,
    pub options: IndexMap<String, Value>,
    pub scope: &'a Scope,
    /// Where `first_found` looks too: for a loop, `files`, `templates` or `vars`.
    pub folder: &'a str,
}

type Run = fn(&Lookup) -> Result<Vec<Value>>;

impl Lookup<'_> {
    pub fn run(&self) -> Result<Vec<Value>> {
        let (run, options): (Run, &str) = match self.name {
            "list" => (|it| Ok(it.terms.clone()), ""),
            "items" => (|it| Ok(lists::flattened(&it.terms, 1)), ""),
            "flattened" => (|it| Ok(lists::flattened(&it.terms, usize::MAX)), ""),
            "indexed_items" => (lists::indexed_items, ""),
            "dict" => (lists::dict, ""),
            "nested" | "cartesian" => (lists::nested, ""),
            "together" => (lists::together, ""),
            "subelements" => (lists::subelements, ""),
            "sequence" => (lists::sequence, "start end count stride format"),
            "inventory_hostnames" => (
                |it| {
                    Ok(crate::engine::hosts_matching(&it.texts()?.join(":"))
                        .into_iter()
                        .map(Value::from)
                        .collect())
                },
                "",
            ),
            "vars" => (variables, "default"),
            "varnames" => (variable_names, ""),
            "env" => (controller::env, "default"),
            "file" | "unvault" => (controller::file, "lstrip rstrip"),
            "fileglob" => (controller::fileglob, ""),
            "first_found" => (controller::first_found, "files paths skip"),
            "template" => (
                controller::template,
                "template_vars convert_data variable_start_string variable_end_string trim_blocks lstrip_blocks",
            ),
            "password" => (controller::password, "length chars"),
            "pipe" | "lines" => (controller::pipe, ""),
            "url" => (controller::url, "split_lines"),
            "collection_version" => {
                (controller::collection_version, "result_not_found result_no_version")
            }
            name => return Err(Stop::unsupported(format!("the lookup `{name}`"))),
        };
        match self.options.keys().find(|key| !options.split(' ').any(|it| it == *key)) {
            Some(key) => {
                Err(Stop::unsupported(format!("the option `{key}` of the lookup `{}`", self.name)))
            }
            None => trouble::watch(|| run(self)),
        }
    }

    fn texts(&self) -> Result<Vec<String>> {
        let text = |term: &Value| match to_text(&raw::settle(term)?)? {
            text if super::secrets::is_in(&text) => {
                Err(Stop::invalid(format!("the lookup `{}` cannot take a secret", self.name)))
            }
            text => Ok(text),
        };
        lists::flattened(&self.terms, 1).iter().map(text).collect()
    }

    fn is(&self, option: &str, default: bool) -> bool {
        self.options
            .get(option)
            .map_or(default, |it| plan_data::scalars::truth(&it.to_string()) == Some(true))
    }
}

fn variables(lookup: &Lookup) -> Result<Vec<Value>> {
    let find = |name: String| {
        let found = lookup.scope.get(&name)?.or(lookup.options.get("default").cloned());
        found.ok_or_else(|| Stop::undefined(format!("the variable `{name}` is undefined")))
    };
    lookup.texts()?.into_iter().map(find).collect()
}

fn variable_names(lookup: &Lookup) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for pattern in lookup.texts()? {
        let pattern = plan_data::jinja::python_regex(&pattern).map_err(trouble::explain)?;
        found.extend(
            lookup
                .scope
                .names()
                .into_iter()
                .filter(|name| pattern.is_match(name).unwrap_or(false))
                .map(Value::from),
        );
    }
    Ok(found)
}

pub(super) fn scope_of(state: &State) -> Scope {
    let scope =
        state.lookup(Scope::ITSELF).and_then(|it| it.downcast_object_ref::<Scope>().cloned());
    scope.expect("every template is rendered with a scope")
}

fn call(
    state: &State,
    name: &str,
    arguments: Vec<Value>,
    wants_list: bool,
) -> Result<Value, Error> {
    let (named, terms): (Vec<Value>, Vec<Value>) =
        arguments.into_iter().partition(Value::is_kwargs);
    let mut options = IndexMap::from_iter(named.iter().flat_map(vars::entries));
    let wants_list = options.shift_remove("wantlist").is_some_and(|it| it.is_true()) || wants_list;
    let is_strict = options.shift_remove("errors").is_none_or(|it| it.as_str() == Some("strict"));
    let found = match (Lookup {
        name: short_name(name),
        terms,
        options,
        scope: &scope_of(state),
        folder: ".",
    })
    .run()
    {
        Err(Stop::Failed(_)) if !is_strict && wants_list => Vec::new(),
        Err(Stop::Failed(_)) if !is_strict => return Ok(().into()),
        Err(stop @ Stop::Undefined(_)) => return Ok(trouble::value_of(Err(stop))),
        found => found.map_err(trouble::raise)?,
    };
    Ok(match &found[..] {
        _ if wants_list || found.is_empty() => found.into(),
        [only] => only.clone(),
        _ => Option::<Vec<&str>>::from_iter(found.iter().map(Value::as_str))
            .map_or(found.clone().into(), |all| all.join(",").into()),
    })
}

pub fn add(environment: &mut Environment<'static>) {
    for (function, wants_list) in [("lookup", false), ("query", true), ("q", true)] {
        environment.add_function(
            function,
            move |state: &State, name: &str, Rest(arguments): Rest<Value>| {
                call(state, name, arguments, wants_list)
            },
        );
    }
    controller::add(environment);
}

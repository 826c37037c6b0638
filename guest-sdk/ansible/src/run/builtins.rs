//! The modules that act on variables, or take expressions.

use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::Value;

use super::Runner;
use super::action::Turn;
use super::context::texts;
use super::outcome::Outcome;
use crate::engine::{self, Level};
use crate::playbook::document::Document;
use crate::playbook::task::FREE_FORM;
use crate::project;
use crate::stop::{Result, Stop};
use crate::template::{self, to_text, trouble};
use crate::vars::store::{self, Layer};
use crate::vars::{self, Variables, facts, raw};

pub const NAMES: [&str; 7] = [
    "assert",
    "debug",
    "gather_facts",
    "include_vars",
    "set_fact",
    "setup",
    "validate_argument_spec",
];

/// As they are written, if it has no others than these.
pub fn only(turn: Turn, known: &str) -> Result<IndexMap<String, Value>> {
    let arguments = turn.written_arguments()?;
    match arguments.keys().find(|name| !known.split(' ').any(|it| it == *name)) {
        Some(name) => {
            Err(Stop::unsupported(format!("the argument `{name}` of `{}`", turn.action.module)))
        }
        None => Ok(arguments),
    }
}

impl Runner {
    pub(super) fn builtin(&mut self, name: &str, turn: Turn) -> Result<Outcome> {
        match name {
            "assert" => assert(turn),
            "debug" => debug(turn),
            "set_fact" => Ok(self.assign(Layer::Set, facts_to_set(turn)?)),
            "include_vars" => Ok(self.assign(Layer::Included, included_variables(turn)?)),
            "validate_argument_spec" => {
                let specs = only(turn, "argument_spec validate_args_context")?
                    .shift_remove("argument_spec")
                    .unwrap_or_default();
                super::specs::check(&specs, &turn.context.scope).map(|()| Outcome::of(Vec::new()))
            }
            _ => setup(turn),
        }
    }

    fn assign(&mut self, layer: Layer, variables: Variables) -> Outcome {
        for (name, value) in variables.iter() {
            let overwritten = store::set(layer, name, value.clone());
            self.state.assignments.extend(
                (self.state.guarded_depth > 0).then_some((self.state.attempts.len(), overwritten)),
            );
        }
        let bound = raw::bind(
            &raw::map(Arc::unwrap_or_clone(variables)),
            &vars::Scope::of_play(project::parent(&project::SETTINGS.playbook)),
        );
        Outcome::of(Vec::from_iter(bound.map(|it| ("ansible_facts", it))))
    }
}

/// For a task that is left for the apply: which variables are no longer known.
pub fn foresee(turn: Turn) {
    let (layer, names) = match turn.action.module.as_str() {
        "set_fact" => {
            (Layer::Set, turn.written_arguments().map(|it| Vec::from_iter(it.into_keys())))
        }
        "include_vars" => {
            (Layer::Included, included_variables(turn).map(|it| Vec::from_iter(it.keys().cloned())))
        }
        "setup" | "gather_facts" => return turn.context.host().into_iter().for_each(facts::gather),
        _ => return,
    };
    match names {
        Ok(names) => names.iter().for_each(|name| drop(store::foresee(layer, name, None))),
        Err(_) => store::go_blind(),
    }
}

fn facts_to_set(turn: Turn) -> Result<Variables> {
    if turn.context.is("delegate_facts")? {
        return Err(Stop::unsupported("`delegate_facts`"));
    }
    let mut all = IndexMap::new();
    for (name, written) in turn.written_arguments()?.into_iter().filter(|it| it.0 != "cacheable") {
        if !plan_core::shell::is_variable_name(&name) {
            return Err(Stop::failed(format!("`{name}` is not a valid name for a variable")));
        }
        all.extend(
            Some((name, raw::resolve(&written, &turn.context.scope)?))
                .filter(|it| !template::is_omit(&it.1)),
        );
    }
    Ok(Arc::new(all))
}

fn included_variables(turn: Turn) -> Result<Variables> {
    let arguments = only(
        turn,
        &format!(
            "{FREE_FORM} file dir name depth files_matching ignore_files extensions ignore_unknown_extensions"
        ),
    )?;
    let (scope, get) =
        (&turn.context.scope, |name: &str| turn.context.resolve(arguments.get(name)));
    let list =
        |name: &str| arguments.get(name).map_or(Ok(Vec::new()), |it| texts(it, scope, false));
    let files = match (get("file")?.or(get(FREE_FORM)?), get("dir")?) {
        (Some(file), None) => vec![scope.find("vars", to_text(&file)?.trim())?],
        (None, Some(folder)) => {
            let folder = scope.find("vars", &to_text(&folder)?)?;
            let depth = turn
                .context
                .number(arguments.get("depth"), "depth")?
                .filter(|it| *it > 0.0)
                .map_or(usize::MAX, |it| it as usize);
            let patterns = |name, ending: &str| -> Result<Vec<_>> {
                list(name)?
                    .iter()
                    .map(|it| {
                        plan_data::jinja::python_regex(&format!("{it}{ending}"))
                            .map_err(trouble::explain)
                    })
                    .collect()
            };
            let (wanted, ignored, endings) = (
                patterns("files_matching", "")?,
                patterns("ignore_files", "$")?,
                list("extensions")?,
            );
            let is_taken = |path: &String| {
                let (name, ending) =
                    (project::file_name(path), path.rsplit('.').next().unwrap_or_default());
                let has_ending = if endings.is_empty() {
                    ["yml", "yaml", "json"].contains(&ending)
                } else {
                    endings.iter().any(|it| it == ending)
                };
                has_ending
                    && path[folder.len()..].matches('/').count() <= depth
                    && wanted.iter().all(|it| it.is_match(name).unwrap_or(false))
                    && !ignored.iter().any(|it| it.is_match(name).unwrap_or(false))
            };
            let mut files =
                Vec::from_iter(project::files_below(&folder).into_iter().filter(is_taken));
            files.sort_by(|a, b| project::parent(a).cmp(project::parent(b)));
            files
        }
        _ => return Err(Stop::failed("`include_vars` needs either `file` or `dir`")),
    };
    let mut all = IndexMap::new();
    for file in files {
        all.extend(Arc::unwrap_or_clone(Document::read(&file)?.variables()?));
    }
    Ok(match get("name")? {
        Some(name) => vars::variables([(to_text(&name)?, raw::map(all))]),
        None => Arc::new(all),
    })
}

fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default(), str::to_owned)
}

fn debug(turn: Turn) -> Result<Outcome> {
    let (arguments, Turn { context, .. }) = (only(turn, "msg var verbosity")?, turn);
    if context.number(arguments.get("verbosity"), "verbosity")?.is_some_and(|it| it > 0.0) {
        return Ok(Outcome::skipped());
    }
    let (message, returned) = match context.resolve(arguments.get("var"))? {
        Some(name) => match template::expression(&to_text(&name)?, &context.scope)
            .and_then(|it| raw::settle(&it))
        {
            Err(Stop::Undefined(_)) => (format!("{name} is undefined"), Vec::new()),
            value => (format!("{name}: {}", shown(&value?)), Vec::new()),
        },
        None => {
            let message = arguments
                .get("msg")
                .map_or(Ok("Hello world!".into()), |it| raw::resolve(it, &context.scope))?;
            (shown(&message), vec![("msg", message)])
        }
    };
    if !context.is_concealed() {
        engine::log(Level::Info, &message, &context.path);
    }
    Ok(Outcome::of(returned))
}

fn assert(turn: Turn) -> Result<Outcome> {
    let (arguments, Turn { context, .. }) =
        (only(turn, "that msg fail_msg success_msg quiet")?, turn);
    let that = arguments.get("that").ok_or_else(|| Stop::failed("`assert` needs `that`"))?;
    let given = raw::source(that)
        .and_then(plan_data::jinja::sole_expression)
        .and_then(|_| raw::resolve(that, &context.scope).ok());
    for claim in raw::items(given.as_ref().filter(|it| vars::is_list(it)).unwrap_or(that)) {
        if !template::holds(&claim, &context.scope)? {
            let claim = raw::source(&claim).map_or(claim.to_string(), |it| it.trim().to_owned());
            let message = context.resolve(arguments.get("fail_msg").or(arguments.get("msg")))?;
            let mut outcome = Outcome::failure(
                &message.as_ref().map_or(format!("the assertion `{claim}` does not hold"), shown),
            );
            outcome.values.push(("assertion", claim.into()));
            return Ok(outcome);
        }
    }
    Ok(Outcome::of(vec![("msg", "All assertions passed".into())]))
}

/// Each fact is read when it is used, so there is nothing for a `filter` to spare.
fn setup(turn: Turn) -> Result<Outcome> {
    only(turn, "filter gather_subset gather_timeout parallel")?;
    if turn.context.is("delegate_facts")? {
        return Ok(Outcome::of(Vec::new()));
    }
    let reader = turn.context.host()?;
    let facts = facts::gather_again(&reader)?;
    facts.iter().for_each(|(name, value)| drop(store::set(Layer::Facts, name, value.clone())));
    if !vars::is_live() {
        facts::gather(reader);
    }
    Ok(Outcome::of(vec![(
        "ansible_facts",
        vars::map(
            facts
                .into_iter()
                .map(|(name, it)| (format!("ansible_{}", name.trim_start_matches("ansible_")), it)),
        ),
    )]))
}

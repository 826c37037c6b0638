//! The keywords of plays, roles, blocks and tasks.

use indexmap::IndexMap;
use minijinja::Value;
use plan_data::yaml::{Kind, Pair};

use super::document::Document;
use crate::stop::{Place, Result, Stop};
use crate::vars::Variables;

/// These pass from a play, a role or a block to the tasks in it, which may set their own.
pub const INHERITED: &str = "any_errors_fatal become become_exe become_flags become_method become_user check_mode \
    collections connection debugger delegate_facts delegate_to diff ignore_errors ignore_unreachable no_log notify \
    port remote_user run_once throttle timeout";
/// These add up.
pub const ADDED: &str = "environment module_defaults name tags vars when";
pub const OF_TASKS: &str = "action args async changed_when delay failed_when listen local_action loop loop_control \
    poll register retries until";
pub const OF_PLAYS: &str = "fact_path force_handlers gather_facts gather_subset gather_timeout handlers hosts \
    max_fail_percentage order post_tasks pre_tasks roles serial strategy tasks vars_files vars_prompt";

pub fn is_among(lists: &[&str], key: &str) -> bool {
    lists.iter().flat_map(|list| list.split_whitespace()).any(|it| it == key)
}

/// A `when`, a `failed_when` or the like.
#[derive(Clone, Debug)]
pub struct Test {
    /// An expression, or a value that is true or false.
    pub source: Value,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct Keywords {
    pub values: IndexMap<String, Value>,
    pub vars: Variables,
    pub when: Vec<Test>,
}

impl Keywords {
    pub fn read<'a>(
        document: &Document,
        pairs: impl IntoIterator<Item = &'a Pair>,
    ) -> Result<Keywords> {
        let mut keywords = Keywords::default();
        for pair in pairs.into_iter().filter(|pair| !pair.node.is_null()) {
            match pair.key.as_str() {
                "vars" => keywords.vars = document.variables_at(&pair.node)?,
                "when" => keywords.when = tests(document, pair),
                _ => drop(keywords.values.insert(pair.key.clone(), document.value(&pair.node))),
            }
        }
        Ok(keywords)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values.get(key)
    }
}

/// All must hold.
pub fn tests(document: &Document, pair: &Pair) -> Vec<Test> {
    let test = |node: &std::rc::Rc<plan_data::yaml::Node>| {
        let value = document.value(node);
        // Braces in an expression are not for the YAML reader to judge.
        let source = match &node.kind {
            Kind::Scalar { typed, .. } if value.as_object().is_some() => typed.as_str().into(),
            _ => value,
        };
        Test { source, place: document.place(node) }
    };
    pair.items().iter().filter(|it| !it.is_null()).map(test).collect()
}

pub fn unknown(document: &Document, pair: &Pair, owner: &str, lists: &[&str]) -> Stop {
    let stop = Stop::invalid(format!("{owner} has no keyword `{}`", pair.key))
        .at(&document.place_of_key(pair));
    let near =
        plan_core::text::closest(&pair.key, lists.iter().flat_map(|list| list.split_whitespace()));
    near.into_iter().fold(stop, |stop, near| stop.hint(format!("did you mean `{near}`?")))
}

//! The filters and tests that Ansible adds, and those of Jinja2 that MiniJinja lacks or does otherwise.

mod addresses;
mod choices;
mod comment;
mod dates;
pub mod encodings;
mod hashes;
mod json;
mod lists;
mod maps;
mod numbers;
mod ordering;
mod paths;
mod predicates;
mod prose;
mod random;
mod regexes;
mod sets;
mod sizes;
pub mod text;
mod urls;
mod versions;
mod yaml;

use minijinja::value::Rest;
use minijinja::{Environment, State, Value};

use super::Dialect;
use super::call::{Definition, run};

const BUILTIN: &str = "ansible.builtin";

/// Each table, with the collection whose name may stand before its filters in Ansible.
const FILTERS: &[(&[Definition], &str)] = &[
    (addresses::FILTERS, "ansible.utils"),
    (choices::FILTERS, BUILTIN),
    (comment::FILTERS, BUILTIN),
    (dates::FILTERS, BUILTIN),
    (encodings::FILTERS, BUILTIN),
    (hashes::FILTERS, BUILTIN),
    (json::FILTERS, BUILTIN),
    (&[json::QUERY, maps::MERGE_BY], "community.general"),
    (lists::FILTERS, BUILTIN),
    (maps::FILTERS, BUILTIN),
    (numbers::FILTERS, BUILTIN),
    (ordering::FILTERS, BUILTIN),
    (paths::FILTERS, BUILTIN),
    (prose::FILTERS, BUILTIN),
    (random::FILTERS, BUILTIN),
    (regexes::FILTERS, BUILTIN),
    (sets::FILTERS, BUILTIN),
    (sizes::FILTERS, BUILTIN),
    (text::FILTERS, BUILTIN),
    (urls::FILTERS, BUILTIN),
    (yaml::FILTERS, BUILTIN),
];
/// These take the place of others in the Ansible dialect.
const IN_ANSIBLE: &[(&[Definition], &str)] =
    &[(encodings::AS_IN_ANSIBLE, BUILTIN), (&[text::REPLACE_KNOWN], BUILTIN)];
const TESTS: &[&[Definition]] =
    &[predicates::TESTS, regexes::TESTS, sets::TESTS, urls::TESTS, versions::TESTS];

pub fn add(environment: &mut Environment<'static>, dialect: Dialect) {
    let is_ansible = dialect == Dialect::Ansible;
    let overrides = if is_ansible { IN_ANSIBLE } else { &[] };
    for &(table, collection) in FILTERS.iter().chain(overrides) {
        for (full_name, name, filter) in named(table, is_ansible.then_some(collection)) {
            environment.add_filter(
                full_name,
                move |state: &State, input: &Value, rest: Rest<Value>| {
                    run(filter, name, state, input, &rest)
                },
            );
        }
    }
    for table in TESTS {
        for (full_name, name, test) in named(table, is_ansible.then_some(BUILTIN)) {
            environment.add_test(
                full_name,
                move |state: &State, input: &Value, rest: Rest<Value>| {
                    run(test, name, state, input, &rest).map(|it| it.is_true())
                },
            );
        }
    }
    environment.add_function("dict", |state: &State, rest: Rest<Value>| {
        run(&maps::DICT, "dict", state, &().into(), &rest)
    });
}

/// Each way to write each name, with the short one.
fn named(
    table: &'static [Definition],
    collection: Option<&str>,
) -> Vec<(String, &'static str, &'static Definition)> {
    let mut all = Vec::new();
    for definition in table {
        for name in definition.0.split(' ') {
            all.push((name.to_owned(), name, definition));
            all.extend(collection.map(|it| (format!("{it}.{name}"), name, definition)));
        }
    }
    all
}

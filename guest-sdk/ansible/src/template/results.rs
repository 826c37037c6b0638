//! The tests of a task's result.

use minijinja::{Environment, Error, Value};

use super::trouble;
use crate::stop::Stop;
use crate::vars;

fn has(result: &Value, key: &str) -> Result<bool, Error> {
    if !vars::is_map(result) {
        return Err(trouble::raise(Stop::failed(format!(
            "only a task's result can be tested for `{key}`"
        ))));
    }
    Ok(result.get_attr(key)?.is_true())
}

pub fn add(environment: &mut Environment<'static>) {
    let tests = [
        ("changed change", "changed", true),
        ("failed failure", "failed", true),
        ("succeeded success successful", "failed", false),
        ("skipped skip", "skipped", true),
        ("unreachable", "unreachable", true),
        ("reachable", "unreachable", false),
    ];
    for (names, key, wanted) in tests {
        for name in names.split(' ') {
            environment.add_test(name, move |result: Value| Ok(has(&result, key)? == wanted));
        }
    }
}

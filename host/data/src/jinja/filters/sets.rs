//! Lists as sets. Items keep their order, which in Ansible changes from run to run.

use minijinja::{Error, Value};

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::values::Set;

pub const FILTERS: &[Definition] = &[
    ("difference", "b", |call| combine(call, |_, in_second| !in_second)),
    ("intersect", "b", |call| combine(call, |in_first, in_second| in_first && in_second)),
    ("symmetric_difference", "b", |call| {
        combine(call, |in_first, in_second| in_first != in_second)
    }),
    ("union", "b", |call| combine(call, |_, _| true)),
];
pub const TESTS: &[Definition] = &[
    ("subset issubset", "b", |call| {
        Ok((!combine(call, |_, in_second| !in_second)?.is_true()).into())
    }),
    ("superset issuperset", "b", |call| {
        Ok((!combine(call, |in_first, _| !in_first)?.is_true()).into())
    }),
];

fn members(call: &Call, list: &Value) -> Result<Vec<Value>, Error> {
    call.items_of(list)?.iter().map(|item| call.known(item)).collect()
}

fn combine(call: &Call, keeps: fn(bool, bool) -> bool) -> Outcome {
    let lists = [members(call, call.input)?, members(call, &call.required("b")?)?];
    let [first, second] = lists.clone().map(Set::from_iter);
    let mut seen = Set::default();
    let kept =
        lists.into_iter().flatten().filter(|it| keeps(first.contains(it), second.contains(it)));
    Ok(kept.filter(|item| seen.insert(item.clone())).collect())
}

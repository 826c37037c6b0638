//! The hosts of a row, by what the plan says of them.

use std::hash::Hash;

use indexmap::IndexMap;
use plan_core::{Forecast, Member};
use plan_engine::Plan;

use super::group;

pub fn names<'a>(
    plan: &'a Plan,
    members: &[Member],
    is_wanted: impl Fn(Member) -> bool,
) -> Vec<&'a str> {
    members.iter().filter(|&&it| is_wanted(it)).map(|&it| plan.host_name(it)).collect()
}

/// Each of the members' reasons or diffs once, with the hosts that have it.
pub fn sharing<'a, T: Eq + Hash>(
    plan: &'a Plan,
    members: &[Member],
    part: fn(&Forecast) -> &[T],
) -> IndexMap<&'a T, Vec<&'a str>> {
    let of = |&it| part(plan.forecast(it)).iter().map(move |item| (item, plan.host_name(it)));
    group(members.iter().flat_map(of))
}

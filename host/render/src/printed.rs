//! What a step's commands printed.

use plan_core::{Member, Privacy, Value, Variant};
use plan_engine::{Applied, Plan, Printed};
use plan_ops::registry;
use serde::Serialize;

use super::group;
use super::json::as_json;
use crate::output::Output;

#[derive(Serialize)]
pub struct Report<'a> {
    hosts: Vec<&'a str>,
    status: i32,
    #[serde(serialize_with = "as_json")]
    stdout: Value,
    #[serde(serialize_with = "as_json")]
    stderr: Value,
    stdout_cut: bool,
    stderr_cut: bool,
}

/// Hosts with the same output share a report.
pub fn of<'a>(
    plan: &'a Plan,
    applied: &Applied,
    variant: &Variant,
    output: Output,
) -> Vec<Report<'a>> {
    let printed = |&member: &Member| {
        let printed = applied.hosts[member.host as usize].outputs.get(&plan.step(member).id())?;
        Some((&**printed, plan.host_name(member)))
    };
    let groups = group(variant.members.iter().filter_map(printed));
    let is_withheld = !groups.is_empty()
        && (variant.record.is_set("conceal") || !output.diff_private && is_private(plan, variant));
    let shown = |bytes: &[u8]| match is_withheld {
        true => Value::tagged("withheld", true),
        false => Value::text_or_bytes(bytes.to_vec()),
    };
    let report = |(printed, hosts): (&Printed, _)| Report {
        hosts,
        status: printed.status,
        stdout: shown(&printed.stdout),
        stderr: shown(&printed.stderr),
        stdout_cut: printed.is_cut[0],
        stderr_cut: printed.is_cut[1],
    };
    groups.into_iter().map(report).collect()
}

/// A script may print its own text, as with `set -x`, and a command the file that it is about.
fn is_private(plan: &Plan, variant: &Variant) -> bool {
    let parts = registry::commands(&variant.record, &*plan.store, false);
    !parts.is_ok_and(|parts| parts.iter().all(|part| part.text.is_some()))
        || variant.members.iter().any(|&member| plan.forecast(member).privacy != Privacy::Public)
}

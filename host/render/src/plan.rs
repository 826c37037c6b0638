//! The plan as a table, with reasons and diffs under each row.

use std::iter::once;

use plan_core::text;
use plan_core::{Member, Row, Value, Variant, Verdict};
use plan_engine::{HostPlan, Plan};

use super::details::{Details, INDENT};
use super::layout::{self, Line};
use super::outline::Outline;
use super::privacy::Arguments;
use super::table::{Table, host_cell, host_list, indent};
use super::{
    as_lines, diagnostics, hosts, json, labels, leftovers, plain, privileges, stops, targets,
};
use crate::output::Output;

pub(crate) const VERDICTS: [Verdict; 3] =
    [Verdict::Change, Verdict::Conditional, Verdict::Unchanged];

pub(crate) fn lines<'a>(outline: &Outline<'a>, output: Output) -> Vec<Line<'a>> {
    layout::lines(outline, output.verbose, |_, member| {
        output.show_unchanged || outline.plan.forecast(member).is_pending()
    })
}

pub fn table(plan: &Plan, output: Output) -> String {
    let titles = ["Operation", "Change", "Conditional Change", "Unchanged"];
    let columns = if output.show_unchanged { 3 } else { 2 };
    let mut table = Table::of_hosts(&titles[..=columns], plan.hosts.len(), output.verbose);
    let shown = output.verbose.then(|| Arguments::new(plan, output));
    let (outline, mut details) = (Outline::of(plan), Details::new(plan, output));
    for line in lines(&outline, output) {
        let depth = line.depth;
        let Some((index, row)) = table.unless_heading(line) else { continue };
        let members = row.members_in_inventory_order();
        let pending: Vec<Member> =
            members.iter().copied().filter(|&member| plan.forecast(member).is_pending()).collect();
        let explained = if output.show_unchanged { &members } else { &pending };
        let repeats = outline.schedule.is_some() && details.repeats(index, explained);
        let label = indent(depth) + &labels::of_row(&outline, &row, repeats.then_some("as above"));
        let cell = |&verdict: &Verdict| {
            let hosts = hosts::names(plan, &members, |it| plan.forecast(it).verdict == verdict);
            host_cell(&hosts, plan.hosts.len(), output.verbose)
        };
        table.row(once(label).chain(VERDICTS[..columns].iter().map(cell)).collect());
        table.lines(shown.iter().flat_map(|shown| arguments(plan, &row, shown, depth)));
        if !repeats {
            table.lines(details.reasons(explained, depth));
            table.lines(details.diffs(index, &pending, depth));
        }
    }
    let verdict = match plan.has_changes() || plan.has_failures() {
        true => "",
        // It keeps nothing of their values, so only its hosts can tell whether one has changed.
        false if plan.saved_as.is_some() && !plan.secrets().is_empty() => {
            "Nothing was to change when this plan was saved, with the secrets of that time.\n"
        }
        false => "No changes.\n",
    };
    let rows = if table.has_rows() { table.render() } else { String::new() };
    super::for_review(rows + &leftovers::lists(plan, output.verbose), output)
        + &as_lines(stops::rules(&outline, plain))
        + verdict
}

fn arguments(plan: &Plan, row: &Row, shown: &Arguments<'_>, depth: usize) -> Vec<String> {
    let line = |variant: &Variant| {
        let (call, mut line) = (shown.of(variant), indent(depth) + INDENT);
        if row.variants.len() > 1 {
            line +=
                &format!("{}: ", host_list(&hosts::names(plan, &variant.members, |_| true), true));
        }
        line += &format!("{} {}", call.kind, json::compact(&Value::Map(call.args)));
        if !call.options.is_empty() {
            line += &format!(" {}", json::compact(&Value::Map(call.options)));
        }
        line
    };
    row.variants.iter().filter(|variant| variant.record.marker().is_none()).map(line).collect()
}

/// Logs, warnings, errors and totals, for stderr.
pub fn footer(plan: &Plan, output: Output) -> String {
    let hosts =
        plan.hosts.iter().map(|it| (it.name.as_str(), &it.messages[..], it.failure.as_deref()));
    diagnostics::of_hosts(hosts, output.verbose)
        + &as_lines(privileges::of_own_steps(plan, output.verbose, plain))
        + &as_lines(privileges::of_delegated_steps(plan, output.verbose, plain))
        + &totals(plan)
        + "\n"
}

/// It counts the hosts that only have steps delegated to them too, and names those that were not selected.
pub fn question(plan: &Plan) -> String {
    let targets = targets::changing(plan);
    let changes = |host: &&HostPlan| host.has_pending() || targets.contains(&*host.name);
    let hosts = text::count(plan.hosts.iter().filter(changes).count(), "host");
    match &targets::outside(plan)[..] {
        [] => format!("Apply this to {hosts}?"),
        outside => format!(
            "Apply this to {hosts}, and to {} outside the selection?",
            host_list(outside, false)
        ),
    }
}

/// It holds no name, so every format can take it as it is.
pub fn totals(plan: &Plan) -> String {
    let (mut counts, mut left_out, mut routine) = ([0; 3], 0, 0);
    for host in &plan.hosts {
        for (step, forecast) in host.steps.iter().zip(host.forecasts.iter()) {
            match step.is_left_out() {
                true => left_out += 1,
                false if forecast.is_routine() => routine += 1,
                false => counts[forecast.verdict as usize] += usize::from(step.is_work()),
            }
        }
    }
    let count = |verdict: Verdict| counts[verdict as usize];
    format!(
        "Plan for {}{}{}: {} to change, {} conditional, {} unchanged{}{}.",
        text::count(plan.hosts.len(), "host"),
        match targets::outside(plan).len() {
            0 => String::new(),
            outside => format!(" and {outside} outside the selection"),
        },
        if plan.offline { ", offline" } else { "" },
        count(Verdict::Change),
        count(Verdict::Conditional),
        count(Verdict::Unchanged),
        if routine > 0 { format!(", {routine} routine") } else { String::new() },
        end_of_totals(left_out, plan.unplanned()),
    )
}

pub(crate) fn end_of_totals(left_out: usize, failed_hosts: usize) -> String {
    let mut text = String::new();
    text.extend((left_out > 0).then(|| format!(", {left_out} left out")));
    text.extend(
        (failed_hosts > 0).then(|| format!("; {} failed", text::count(failed_hosts, "host"))),
    );
    text
}

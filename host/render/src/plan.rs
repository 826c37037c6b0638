//! The plan as a table, with reasons and diffs under each row.

use std::collections::BTreeSet;
use std::iter::once;

use plan_core::grants::Origin;
use plan_core::text::{self, printable};
use plan_core::{Diff, DiffBody, Forecast, Member, Pace, Row, Value, Variant, Verdict};
use plan_engine::Plan;

use super::privacy::Arguments;
use super::table::{Table, host_cell, host_list, label};
use super::{
    BOLD, CYAN, GREEN, RED, diagnostics, hosts, json, paint, privileges, rollout, sections,
};
use crate::output::Output;

const INDENT: &str = "    ";
/// Without `--verbose`. A grave reason is shown all the same.
const MOST_LINES: usize = 12;

pub fn table(plan: &Plan, output: Output) -> String {
    let titles = ["Operation", "Change", "Conditional Change", "Unchanged"];
    let verdicts = [Verdict::Change, Verdict::Conditional, Verdict::Unchanged];
    let columns = if output.show_unchanged { 3 } else { 2 };
    let mut table = Table::of_hosts(&titles[..=columns], plan.hosts.len(), output.verbose);
    let shown = output.verbose.then(|| Arguments::new(plan, output));
    let label = row_labels(plan);
    for (heading, row) in sections::rows(plan) {
        let members = row.members_in_inventory_order();
        let pending: Vec<Member> =
            members.iter().copied().filter(|&member| plan.forecast(member).is_pending()).collect();
        table.heading(heading);
        if output.show_unchanged || !pending.is_empty() {
            let cell = |&verdict: &Verdict| {
                let hosts = hosts::names(plan, &members, |it| plan.forecast(it).verdict == verdict);
                host_cell(&hosts, plan.hosts.len(), output.verbose)
            };
            table.row(once(label(row)).chain(verdicts[..columns].iter().map(cell)).collect());
            table.lines(shown.iter().flat_map(|shown| arguments(plan, row, shown)));
            let explained = if output.show_unchanged { &members } else { &pending };
            table.lines(reasons(plan, explained, output.verbose));
            if output.shows_diffs() {
                for (diff, hosts) in hosts::sharing(plan, &pending, Forecast::diffs) {
                    table.lines(diff_lines(diff, &host_list(&hosts, output.verbose)));
                }
            }
        }
    }
    let verdict = match plan.has_pending() || plan.has_failures() {
        true => "",
        // It keeps nothing of their values, so only its hosts can tell whether one has changed.
        false if plan.saved_as.is_some() && !plan.secrets().is_empty() => {
            "Nothing was to change when this plan was saved, with the secrets of that time.\n"
        }
        false => "No changes.\n",
    };
    let rows = if table.has_rows() { table.render() } else { String::new() };
    super::for_review(rows, output) + &rollout::table(plan, output.verbose) + verdict
}

/// As [`row_label`], for many rows. Steps are far quicker to read host by host than row by row.
fn row_labels(plan: &Plan) -> impl Fn(&Row) -> String {
    let mut steps = plan.hosts.iter().flat_map(|host| &host.steps);
    let has_modules = steps.any(|step| step.origin.is_some());
    move |row| match has_modules {
        true => row_label(plan, row),
        false => label_from(row, std::iter::empty()),
    }
}

pub fn row_label(plan: &Plan, row: &Row) -> String {
    label_from(row, row.members().filter_map(|member| plan.step(member).origin.as_deref()))
}

/// The module comes first, where no name that it chose can push it out of sight.
fn label_from<'a>(row: &Row, origins: impl Iterator<Item = &'a Origin>) -> String {
    let modules: BTreeSet<String> = origins.map(Origin::label).collect();
    let whose =
        modules.iter().map(|module| format!("[{}] ", printable(module))).collect::<String>();
    let variants = (row.variants.len() > 1).then(|| format!("{} variants", row.variants.len()));
    let paces = [(Pace::Once, "once"), (Pace::Serial, "one host at a time")]
        .into_iter()
        .filter(|(pace, _)| row.variants.iter().any(|it| it.record.pace() == *pace))
        .map(|(_, words)| words.to_owned());
    match variants.into_iter().chain(paces).collect::<Vec<String>>().join(", ") {
        remarks if remarks.is_empty() => whose + &label(row.record().label()),
        remarks => format!("{whose}{} ({remarks})", label(row.record().label())),
    }
}

fn arguments(plan: &Plan, row: &Row, shown: &Arguments<'_>) -> Vec<String> {
    let line = |variant: &Variant| {
        let (call, mut line) = (shown.of(variant), INDENT.to_owned());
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
    row.variants.iter().map(line).collect()
}

/// Each reason once, with its hosts where those are not all of the row's.
fn reasons(plan: &Plan, members: &[Member], verbose: bool) -> Vec<String> {
    let (mut lines, mut left_out) = (Vec::new(), 0);
    for (reason, hosts) in hosts::sharing(plan, members, Forecast::reasons) {
        if lines.len() >= MOST_LINES && !verbose && !reason.is_grave() {
            left_out += 1;
            continue;
        }
        let words = super::reasons::reason(reason);
        lines.push(match hosts.len() == members.len() {
            true => format!("{INDENT}{}", printable(&words)),
            false => format!("{INDENT}{}: {}", host_list(&hosts, verbose), printable(&words)),
        });
    }
    if left_out > 0 {
        lines.push(format!("{INDENT}and {left_out} more, which --verbose shows"));
    }
    lines
}

/// Not indented, so that `patch` and highlighters can read it.
fn diff_lines(diff: &Diff, hosts: &str) -> Vec<String> {
    let path = printable(&diff.path);
    let not_shown = |why: &str| vec![format!("{INDENT}{path} differs on {hosts}: {why}")];
    let hunks = match &diff.body {
        DiffBody::Hunks(hunks) if hunks.is_empty() => return Vec::new(),
        DiffBody::Hunks(hunks) => hunks,
        DiffBody::Binary => return not_shown("it is binary"),
        DiffBody::TooLarge => return not_shown("it is too large to compare"),
        DiffBody::Secret => {
            return not_shown("it holds a secret, so only the step's `show_diff` shows how");
        }
        DiffBody::Withheld => return not_shown("it is private, so only --diff-private shows how"),
    };
    let line = |line: &str| {
        let text = super::printable_with_tabs(line);
        match line.as_bytes().first() {
            Some(b'+') => paint(GREEN, &text),
            Some(b'-') => paint(RED, &text),
            Some(b'@') => paint(CYAN, &text),
            _ => text,
        }
    };
    let header = [format!("--- {path}\ton {hosts}"), format!("+++ {path}\tplanned")]
        .map(|line| paint(BOLD, &line));
    header.into_iter().chain(hunks.split_terminator('\n').map(line)).collect()
}

/// Logs, warnings, errors and totals, for stderr.
pub fn footer(plan: &Plan, output: Output) -> String {
    let hosts =
        plan.hosts.iter().map(|it| (it.name.as_str(), &it.messages[..], it.failure.as_deref()));
    diagnostics::of_hosts(hosts, output.verbose)
        + &privileges::lines(plan, output.verbose)
        + &totals(plan)
        + "\n"
}

pub fn totals(plan: &Plan) -> String {
    let failed = plan.hosts.iter().filter(|host| host.failure.is_some()).count();
    let mut counts = [0; 3];
    for host in &plan.hosts {
        for (step, forecast) in host.steps.iter().zip(host.forecasts.iter()) {
            counts[forecast.verdict as usize] += usize::from(!step.record.is_section());
        }
    }
    let count = |verdict: Verdict| counts[verdict as usize];
    format!(
        "Plan for {}{}: {} to change, {} conditional, {} unchanged{}.",
        text::count(plan.hosts.len(), "host"),
        if plan.offline { ", offline" } else { "" },
        count(Verdict::Change),
        count(Verdict::Conditional),
        count(Verdict::Unchanged),
        if failed > 0 {
            format!("; {} failed", text::count(failed, "host"))
        } else {
            String::new()
        },
    )
}

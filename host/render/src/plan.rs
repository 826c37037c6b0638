//! The plan as a table, with reasons and diffs under each row.

use std::collections::BTreeSet;

use plan_core::grants::Origin;
use plan_core::text::{self, printable};
use plan_core::{Diff, DiffBody, Member, Pace, Row, Value, Verdict};
use plan_engine::Plan;

use super::privacy::Arguments;
use super::table::{Table, host_cell, host_list, label};
use super::{
    BOLD, CYAN, GREEN, RED, diagnostics, group, json, paint, privileges, rollout, sections,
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
        let members = in_inventory_order(row);
        let pending: Vec<Member> =
            members.iter().copied().filter(|&member| plan.forecast(member).is_pending()).collect();
        table.heading(heading);
        if output.show_unchanged || !pending.is_empty() {
            let cell = |verdict: &Verdict| {
                let hosts =
                    members.iter().filter(|&&member| plan.forecast(member).verdict == *verdict);
                host_cell(
                    &hosts.map(|&member| plan.host_name(member)).collect::<Vec<&str>>(),
                    plan.hosts.len(),
                    output.verbose,
                )
            };
            table.row(
                std::iter::once(label(row)).chain(verdicts[..columns].iter().map(cell)).collect(),
            );
            let arguments = shown.iter().flat_map(|shown| arguments(plan, row, shown));
            let diffs =
                output.shows_diffs().then(|| diffs(plan, &pending, output)).into_iter().flatten();
            let explained = if output.show_unchanged { &members } else { &pending };
            arguments
                .chain(reasons(plan, explained, output.verbose))
                .chain(diffs)
                .for_each(|line| table.line(line));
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

pub fn in_inventory_order(row: &Row) -> Vec<Member> {
    let mut members: Vec<Member> = row.members().collect();
    members.sort_by_key(|member| member.host);
    members
}

/// As [`row_label`], for many rows. Entries are far quicker to read host by host than row by row.
fn row_labels(plan: &Plan) -> impl Fn(&Row) -> String {
    let mut entries = plan.hosts.iter().flat_map(|host| &host.entries);
    let has_modules = entries.any(|entry| entry.origin.is_some());
    move |row| match has_modules {
        true => row_label(plan, row),
        false => label_from(row, std::iter::empty()),
    }
}

pub fn row_label(plan: &Plan, row: &Row) -> String {
    label_from(row, row.members().filter_map(|member| plan.entry(member).origin.as_deref()))
}

/// The module comes first, where no name that it chose can push it out of sight.
fn label_from<'a>(row: &Row, origins: impl Iterator<Item = &'a Origin>) -> String {
    let modules: BTreeSet<String> = origins.map(Origin::label).collect();
    let whose =
        modules.iter().map(|module| format!("[{}] ", printable(module))).collect::<String>();
    let variants = (row.steps.len() > 1).then(|| format!("{} variants", row.steps.len()));
    let paces = [(Pace::Once, "once"), (Pace::Serial, "one host at a time")]
        .into_iter()
        .filter(|(pace, _)| row.steps.iter().any(|step| step.record.pace() == *pace))
        .map(|(_, words)| words.to_owned());
    match variants.into_iter().chain(paces).collect::<Vec<String>>().join(", ") {
        remarks if remarks.is_empty() => whose + &label(row.record().label()),
        remarks => format!("{whose}{} ({remarks})", label(row.record().label())),
    }
}

fn arguments<'a>(
    plan: &'a Plan,
    row: &'a Row,
    shown: &'a Arguments<'a>,
) -> impl Iterator<Item = String> + 'a {
    row.steps.iter().map(|step| {
        let call = shown.of(step);
        let options = if call.options.is_empty() {
            String::new()
        } else {
            format!(" {}", json::compact(&Value::Map(call.options)))
        };
        let hosts: Vec<&str> = step.members.iter().map(|&member| plan.host_name(member)).collect();
        let whose = if row.steps.len() > 1 {
            format!("{}: ", host_list(&hosts, true))
        } else {
            String::new()
        };
        format!("{INDENT}{whose}{} {}{options}", call.kind, json::compact(&Value::Map(call.args)))
    })
}

/// Each reason once, with its hosts where those are not all of the row's.
fn reasons(plan: &Plan, members: &[Member], verbose: bool) -> Vec<String> {
    let each = members.iter().flat_map(|&member| {
        plan.forecast(member).reasons().iter().map(move |reason| (reason, plan.host_name(member)))
    });
    let (mut lines, mut left_out) = (Vec::new(), 0);
    for (reason, hosts) in group(each) {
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
    lines.extend(
        (left_out > 0).then(|| format!("{INDENT}and {left_out} more, which --verbose shows")),
    );
    lines
}

fn diffs(plan: &Plan, pending: &[Member], output: Output) -> Vec<String> {
    let each = pending.iter().flat_map(|&member| {
        plan.forecast(member).diffs().iter().map(move |diff| (diff, plan.host_name(member)))
    });
    group(each)
        .into_iter()
        .flat_map(|(diff, hosts)| diff_lines(diff, &host_list(&hosts, output.verbose)))
        .collect()
}

/// Not indented, so that `patch` and highlighters can read it.
fn diff_lines(diff: &Diff, hosts: &str) -> Vec<String> {
    let path = printable(&diff.path);
    let hunks = match &diff.body {
        DiffBody::Hunks(hunks) if hunks.is_empty() => return Vec::new(),
        DiffBody::Hunks(hunks) => hunks,
        DiffBody::Binary => {
            return vec![format!("{INDENT}{path} differs on {hosts}: it is binary")];
        }
        DiffBody::TooLarge => {
            return vec![format!("{INDENT}{path} differs on {hosts}: it is too large to compare")];
        }
        DiffBody::Secret => {
            return vec![format!(
                "{INDENT}{path} differs on {hosts}: it holds a secret, so only the step's `show_diff` shows how"
            )];
        }
        DiffBody::Withheld => {
            return vec![format!(
                "{INDENT}{path} differs on {hosts}: it is private, so only --diff-private shows how"
            )];
        }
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
    let messages = plan
        .hosts
        .iter()
        .flat_map(|host| host.messages.iter().map(|message| (message, host.name.as_str())));
    let failures =
        plan.hosts.iter().filter_map(|host| Some((host.failure.as_deref()?, host.name.as_str())));
    diagnostics::messages(messages, output.verbose)
        + &diagnostics::failures(failures, output.verbose)
        + &privileges::lines(plan, output.verbose)
        + &totals(plan)
        + "\n"
}

pub fn totals(plan: &Plan) -> String {
    let failed = plan.hosts.iter().filter(|host| host.failure.is_some()).count();
    let mut counts = [0; 3];
    for host in &plan.hosts {
        for (_, forecast) in host
            .entries
            .iter()
            .zip(host.forecasts.iter())
            .filter(|(entry, _)| !entry.record.is_section())
        {
            counts[forecast.verdict as usize] += 1;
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

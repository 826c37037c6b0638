//! What an apply did.

use plan_core::text::{self, printable};
use plan_core::{Member, Reason, Row};
use plan_engine::{Applied, Plan, StepResult};

use super::plan::row_label;
use super::table::{Table, host_cell, host_list};
use super::{diagnostics, group, hosts, sections};
use crate::output::Output;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Changed,
    Unchanged,
    Failed,
    NotRun,
}

pub fn result(plan: &Plan, applied: &Applied, member: Member) -> StepResult {
    applied.hosts[member.host as usize].of(plan.step(member).id())
}

pub fn column(plan: &Plan, applied: &Applied, member: Member) -> Column {
    result(plan, applied, member).into()
}

impl From<StepResult> for Column {
    fn from(result: StepResult) -> Column {
        match result {
            StepResult::Changed => Column::Changed,
            StepResult::Unchanged | StepResult::Skipped => Column::Unchanged,
            StepResult::Failed | StepResult::Ignored => Column::Failed,
            StepResult::NotRun => Column::NotRun,
        }
    }
}

pub fn unplanned<'a>(plan: &Plan, applied: &'a Applied, member: Member) -> Option<&'a Vec<Reason>> {
    applied.hosts[member.host as usize].unplanned.get(&plan.step(member).id())
}

pub fn table(plan: &Plan, applied: &Applied, output: Output) -> String {
    let titles = ["Operation", "Changed", "Unchanged", "Failed", "Not run"];
    let mut table = Table::of_hosts(&titles, plan.hosts.len(), output.verbose);
    for (heading, row) in sections::rows(plan) {
        let is_notable = |member: Member| {
            plan.forecast(member).is_pending() || column(plan, applied, member) != Column::Unchanged
        };
        table.heading(heading);
        if row.members().any(is_notable) || output.show_unchanged && plan.has_pending() {
            add_row(&mut table, plan, applied, row, output.verbose);
        }
    }
    if table.has_rows() { format!("\n{}", table.render()) } else { String::new() }
}

fn add_row(table: &mut Table, plan: &Plan, applied: &Applied, row: &Row, verbose: bool) {
    let members = row.members_in_inventory_order();
    let cell = |wanted: Column| {
        let hosts = hosts::names(plan, &members, |it| column(plan, applied, it) == wanted);
        host_cell(&hosts, plan.hosts.len(), verbose)
    };
    let cells = [Column::Changed, Column::Unchanged, Column::Failed, Column::NotRun].map(cell);
    table.row(std::iter::once(row_label(plan, row)).chain(cells).collect());
    let surprises = members
        .iter()
        .filter_map(|&member| Some((unplanned(plan, applied, member)?, plan.host_name(member))));
    for (reasons, hosts) in group(surprises) {
        let reasons = text::list(&Vec::from_iter(reasons.iter().map(super::reasons::reason)), 5);
        let hosts = host_list(&hosts, verbose);
        table.lines([format!("    not in the plan, on {hosts}: {}", printable(&reasons))]);
    }
}

/// Warnings, errors and totals, for stderr.
pub fn footer(plan: &Plan, applied: &Applied, output: Output) -> String {
    let hosts = plan.hosts.iter().zip(&applied.hosts);
    let hosts = hosts.map(|(host, it)| (host.name.as_str(), &it.messages[..], it.failure.as_ref()));
    let text = diagnostics::of_hosts(hosts, output.verbose);
    if plan.has_pending() { text + &totals(plan, applied) + "\n" } else { text }
}

pub fn totals(plan: &Plan, applied: &Applied) -> String {
    let (mut counts, mut failed) = ([0; 4], 0);
    for (host, result) in plan.hosts.iter().zip(&applied.hosts) {
        failed += usize::from(host.failure.is_some() || result.failure.is_some());
        for step in host.steps.iter().filter(|step| !step.record.is_section()) {
            counts[Column::from(result.of(step.id())) as usize] += 1;
        }
    }
    let count = |column: Column| counts[column as usize];
    format!(
        "{}: {} changed, {} unchanged, {} failed, {} not run{}.",
        match applied {
            Applied { interrupted: true, .. } => "Interrupted",
            Applied { halted: true, .. } => match plan.rollout.max_failures {
                Some(_) => "Stopped after too many failures",
                None => "Stopped after a failed batch",
            },
            _ => "Applied",
        },
        count(Column::Changed),
        count(Column::Unchanged),
        count(Column::Failed),
        count(Column::NotRun),
        if failed > 0 {
            format!("; {} failed", text::count(failed, "host"))
        } else {
            String::new()
        },
    )
}

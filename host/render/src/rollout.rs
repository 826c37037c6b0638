//! The batches of a plan, and when its apply stops.

use plan_core::text;
use plan_engine::Plan;

use super::table::{Table, host_cell};

/// Without `--verbose`.
const MOST_BATCHES: usize = 10;

/// Empty where no batches were asked for.
pub fn batches(plan: &Plan) -> Vec<Vec<&str>> {
    let names = |batch: Vec<usize>| batch.into_iter().map(|at| &*plan.hosts[at].name).collect();
    match plan.rollout.batch_sizes.is_empty() {
        true => Vec::new(),
        false => plan.batches().into_iter().map(names).collect(),
    }
}

pub fn table(plan: &Plan, verbose: bool) -> String {
    let (batches, mut table) = (batches(plan), Table::new(&["Batch", "Hosts"]));
    let shown = if verbose { usize::MAX } else { MOST_BATCHES };
    for (number, hosts) in (1..).zip(batches.iter().take(shown)) {
        table.row(vec![format!("{number}"), host_cell(hosts, plan.hosts.len(), verbose)]);
    }
    if batches.len() > shown {
        table.lines([format!("and {} more, which --verbose shows", batches.len() - shown)]);
    }
    let rule = match plan.rollout.max_failures.filter(|_| plan.has_pending()) {
        Some(most) => {
            format!("Apply stops once more than {} failed.\n", text::count(most, "host"))
        }
        None if plan.possible_batches() < batches.len() => format!(
            "No batch after batch {} will start: a host of it could not be planned.\n\
             To go on without that host, pass --exclude or --max-failures.\n",
            plan.possible_batches()
        ),
        None if batches.len() > 1 => "A failure holds back the later batches.\n".to_owned(),
        None => String::new(),
    };
    if table.has_rows() { format!("\n{}{rule}", table.render()) } else { rule }
}

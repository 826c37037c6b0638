//! The rows that are shown, each with the heading that stands above it.

use std::collections::HashMap;

use plan_core::{Row, StepId};
use plan_engine::Plan;

/// A section's heading comes with the first row that has a step of it.
pub fn rows(plan: &Plan) -> impl Iterator<Item = (Option<&str>, &Row)> {
    // By each host's name for it: the row of a section whose first step is yet to come.
    let mut unopened: HashMap<StepId, usize> = HashMap::new();
    plan.rows.iter().enumerate().filter_map(move |(index, row)| {
        let steps = row.members().map(|member| plan.step(member));
        if row.record().is_section() {
            unopened.extend(steps.map(|section| (section.id(), index)));
            return None;
        }
        let opened = match unopened.is_empty() {
            true => None,
            false => steps.filter_map(|step| unopened.remove(&step.parent()?)).max(),
        };
        Some((opened.map(|section| plan.rows[section].record().label()), row))
    })
}

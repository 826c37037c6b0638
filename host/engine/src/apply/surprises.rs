//! What a step did that the plan did not show. A command that ran before it is the usual cause.

use std::collections::HashSet;

use plan_core::Verdict;
use plan_ops::HostPath;
use plan_ops::archive::covers_members;
use plan_ops::simulate::Prediction;

use super::start::changes;
use crate::HostPlan;

#[derive(Default)]
pub struct Surprises {
    /// The paths that this run has changed, which no longer look as the plan found them.
    changed: HashSet<HostPath>,
}

impl Surprises {
    /// For a step that has just made its changes. `None` if it did what was shown.
    pub fn find(
        &mut self,
        host: &HostPlan,
        position: usize,
        done: &Prediction,
    ) -> Option<Vec<String>> {
        let (planned, reasons) = (&host.forecasts[position], done.forecast.reasons());
        let first_seen: Vec<_> =
            done.basis().iter().filter(|(path, _)| self.changed.insert(path.clone())).collect();
        if planned.verdict != Verdict::Change {
            return (planned.verdict == Verdict::Unchanged).then(|| reasons.to_vec());
        }
        if planned.reasons().iter().any(|reason| covers_members(reason)) {
            return None;
        }
        let shown: HashSet<&String> = planned.reasons().iter().collect();
        let mut extra: Vec<String> =
            changes(&done.forecast).filter(|reason| !shown.contains(reason)).cloned().collect();
        if extra.is_empty() {
            let is_altered = |(path, now): &&&(HostPath, _)| {
                host.basis.get(path).is_some_and(|then| then.rules_out(now))
            };
            extra.extend(
                first_seen
                    .iter()
                    .filter(is_altered)
                    .map(|(path, _)| format!("{path} was no longer as the plan found it")),
            );
        }
        Some(extra).filter(|extra| !extra.is_empty())
    }
}

//! How the steps of one host ended.

use std::collections::BTreeMap;

use plan_core::{Reason, StepId};
use rustc_hash::FxHashMap;

use super::{Failure, HostPlan, Message};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum StepResult {
    Changed,
    Unchanged,
    /// Its condition did not hold.
    Skipped,
    Failed,
    /// It failed, and has `ignore_errors`.
    Ignored,
    #[default]
    NotRun,
}

#[derive(Default)]
pub struct HostResult {
    /// Of the steps that had their turn.
    pub(crate) ended: FxHashMap<StepId, StepResult>,
    /// Of all others, so that a host with nothing to do takes no room.
    pub(crate) others: StepResult,
    /// The changes that the plan did not show, with their reasons.
    pub unplanned: BTreeMap<StepId, Vec<Reason>>,
    pub failure: Option<Failure>,
    pub messages: Vec<Message>,
}

impl HostResult {
    pub fn of(&self, step: StepId) -> StepResult {
        self.ended.get(&step).copied().unwrap_or(self.others)
    }

    pub(crate) fn has_steps_left(&self, host: &HostPlan) -> bool {
        self.others == StepResult::NotRun && self.ended.len() < host.steps.len()
    }

    pub(crate) fn was_held_back(&self, host: &HostPlan) -> bool {
        self.failure.is_none() && self.has_steps_left(host)
    }
}

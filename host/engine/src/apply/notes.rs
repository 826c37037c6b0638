//! When to note that a step is owed, and when to take the note back.

use std::collections::{BTreeMap, BTreeSet};

use plan_core::{Leaf, Outcome, Test, Truth};

use crate::HostPlan;
use crate::host_state::Owed;

/// How each step before some point has ended. `None` from that point on.
pub type Past<'a> = &'a dyn Fn(usize) -> Option<Outcome>;

pub struct Notes<'a> {
    host: &'a HostPlan,
    pub owed: Owed,
    /// For each step, the later ones that it can make owed.
    dependants: BTreeMap<usize, Vec<usize>>,
    /// The steps whose note this run has written, and not yet removed.
    pub written: BTreeSet<usize>,
    /// Steps that failed after they had changed something, or may have.
    pub half_done: BTreeSet<usize>,
}

impl<'a> Notes<'a> {
    pub fn new(host: &'a HostPlan, owed: Owed) -> Notes<'a> {
        let mut dependants: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for &position in owed.names.keys() {
            for trigger in host.entries[position].triggers(&host.entries) {
                dependants.entry(trigger.step).or_default().push(position);
            }
        }
        Notes { host, owed, dependants, written: BTreeSet::new(), half_done: BTreeSet::new() }
    }

    pub fn has_dependants(&self, position: usize) -> bool {
        self.dependants.contains_key(&position)
    }

    /// The steps to note before the step at `position` runs. `past` has how that one will end too.
    pub fn due_before(&self, position: usize, past: Past<'_>) -> Vec<usize> {
        let is_new = |waiting: &usize| {
            !self.written.contains(waiting) && !self.owed.inherited.contains_key(waiting)
        };
        let waiting = self.dependants.get(&position).into_iter().flatten().copied();
        waiting.filter(is_new).filter(|&waiting| self.is_owed(waiting, past)).collect()
    }

    /// The notes that are settled once the step at `position` has succeeded, or has been skipped.
    pub fn settled_by(&self, position: usize, is_written: bool, past: Past<'_>) -> Vec<String> {
        let ran = past(position) != Some(Outcome::SKIPPED);
        let own = self
            .owed
            .names
            .get(&position)
            .filter(|_| is_written && (ran || !self.is_owed(position, past)));
        let inherited = self.owed.inherited.get(&position).filter(|_| ran);
        own.into_iter().chain(inherited.into_iter().flatten()).cloned().collect()
    }

    /// The notes of this run whose change never happened.
    pub fn withdrawn(&self, outcomes: &[Outcome]) -> Vec<String> {
        let idle = self
            .written
            .iter()
            .filter(|&&position| !self.is_owed(position, &|at| outcomes.get(at).copied()));
        idle.map(|position| self.owed.names[position].clone()).collect()
    }

    /// One of its triggers has happened, and the others do not rule it out. Its other tests say
    /// when it may run, not whether it is owed.
    fn is_owed(&self, position: usize, past: Past<'_>) -> bool {
        let (entries, entry) = (&self.host.entries, &self.host.entries[position]);
        let truth = |leaf: Leaf| match past(leaf.step) {
            _ if !leaf.is_trigger(entries) => Truth::Unknown,
            _ if leaf.test == Test::Changed && self.half_done.contains(&leaf.step) => Truth::Yes,
            // A check that failed is owed itself, and may yet succeed.
            Some(Outcome::FAILED) if leaf.test == Test::Succeeded => Truth::Unknown,
            Some(outcome) => outcome.test(leaf.test),
            None if leaf.test == Test::Changed && !self.host.forecasts[leaf.step].is_pending() => {
                Truth::No
            }
            None => Truth::Unknown,
        };
        entry.triggers(entries).any(|leaf| truth(leaf) == Truth::Yes)
            && entry
                .when
                .as_ref()
                .is_some_and(|condition| condition.evaluate_leaves(&truth) != Truth::No)
    }
}

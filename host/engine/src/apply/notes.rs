//! When to note that a step is owed, and when to take the note back.

use std::collections::{BTreeMap, BTreeSet};

use plan_core::{Entry, Outcome, Truth};

use crate::host_state::Owed;

#[derive(Default)]
pub struct Notes {
    pub owed: Owed,
    /// For each step, the later ones that wait on its change.
    dependants: BTreeMap<usize, Vec<usize>>,
    /// The steps whose note this run has written, and not yet removed.
    pub written: BTreeSet<usize>,
    /// Steps that failed after they had changed something, or may have.
    pub half_done: BTreeSet<usize>,
}

impl Notes {
    pub fn new(entries: &[Entry], owed: Owed) -> Notes {
        let mut dependants: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for &position in owed.names.keys() {
            for trigger in entries[position].when.iter().flat_map(|condition| condition.triggers())
            {
                dependants.entry(trigger).or_default().push(position);
            }
        }
        Notes { owed, dependants, ..Notes::default() }
    }

    /// The steps to note before the step at `position` changes anything. `outcome` is of the steps
    /// up to and including it.
    pub fn due_before(
        &self,
        position: usize,
        entries: &[Entry],
        outcome: &dyn Fn(usize) -> Outcome,
    ) -> Vec<usize> {
        let later = Outcome::CHANGED.or(Outcome::FAILED);
        let may_run = |waiting: &usize| {
            let condition = entries[*waiting].when.as_ref();
            condition.is_some_and(|condition| {
                condition.evaluate(&|at| if at <= position { outcome(at) } else { later })
                    != Truth::No
            })
        };
        let is_new = |waiting: &usize| {
            !self.written.contains(waiting) && !self.owed.inherited.contains_key(waiting)
        };
        self.dependants
            .get(&position)
            .into_iter()
            .flatten()
            .copied()
            .filter(is_new)
            .filter(may_run)
            .collect()
    }

    /// The notes that are settled once the step at `position` has succeeded, or has been skipped.
    pub fn settled_by(
        &self,
        position: usize,
        ran: bool,
        is_written: bool,
        entries: &[Entry],
    ) -> Vec<String> {
        let own = self
            .owed
            .names
            .get(&position)
            .filter(|_| is_written && (ran || !self.follows_half_done(position, entries)));
        let inherited = self.owed.inherited.get(&position).filter(|_| ran);
        own.into_iter().chain(inherited.into_iter().flatten()).cloned().collect()
    }

    /// The notes of this run whose change never happened.
    pub fn withdrawn(&self, entries: &[Entry], outcomes: &[Outcome]) -> Vec<String> {
        let happened = |trigger: usize| {
            outcomes.get(trigger).is_some_and(|outcome| outcome.changed == Truth::Yes)
        };
        let is_idle = |&&position: &&usize| {
            !triggers(&entries[position]).any(happened)
                && !self.follows_half_done(position, entries)
        };
        self.written
            .iter()
            .filter(is_idle)
            .map(|position| self.owed.names[position].clone())
            .collect()
    }

    fn follows_half_done(&self, position: usize, entries: &[Entry]) -> bool {
        triggers(&entries[position]).any(|trigger| self.half_done.contains(&trigger))
    }
}

fn triggers(entry: &Entry) -> impl Iterator<Item = usize> {
    entry.when.iter().flat_map(|condition| condition.triggers())
}

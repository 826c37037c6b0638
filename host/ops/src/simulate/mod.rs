//! Checks a host's steps in order against its model. The plan and apply both use this one check.

mod blocks;
mod cancel;
mod discretion;
mod fact;
mod hard_links;
mod history;
mod made_up;
mod memo;
mod pass;
mod privacy;
mod rivals;
mod running;
mod stale;
pub mod way_in;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use plan_core::{Diagnostic, Forecast, Outcome, Privilege, Prospect, Step, Truth};

use self::blocks::Changing;
pub use self::discretion::concealed_failure;
pub use self::fact::{FactRead, read_fact, read_facts_in_model};
pub use self::made_up::{Effects, MadeUpHost};
pub use self::memo::Memo;
pub use self::pass::condition_holds;
pub use self::running::RunningCheck;
pub use self::stale::PendingChanges;
use crate::HostPath;
use crate::action::Action;
use crate::model::{Context, Fingerprint, PathState, Trace};
use crate::probe::Questions;

pub struct Input<'a> {
    pub context: Context<'a>,
    /// The host's whole sequence.
    pub steps: &'a [Step],
    /// The positions to check.
    pub range: Range<usize>,
    /// How the steps before `range` ended.
    pub past: &'a [Outcome],
    /// Steps that an earlier run left owed.
    pub owed: &'a BTreeSet<usize>,
    /// Steps already known to cancel out, with others that `range` no longer covers.
    pub cancelled: &'a BTreeSet<usize>,
}

#[derive(Clone)]
pub struct Prediction {
    pub forecast: Forecast,
    pub outcome: Outcome,
    pub privilege: Privilege,
    /// The step will fail. Unless it ignores errors, it is the last one that was checked.
    pub error: Option<Box<Diagnostic>>,
    pub prospect: Prospect,
    /// The part of that which it owes to the blocks around it.
    surroundings: Prospect,
    pub(crate) trace: Arc<Trace>,
}

impl Prediction {
    /// For a step that has nothing to do on this host.
    pub fn idle(outcome: Outcome) -> Prediction {
        Prediction {
            forecast: Forecast::default(),
            outcome,
            privilege: Privilege::LOGIN,
            error: None,
            prospect: Prospect::SURE,
            surroundings: Prospect::SURE,
            trace: Arc::default(),
        }
    }

    /// Here, or on another host in its stead.
    pub fn may_act(&self) -> bool {
        self.forecast.is_pending() || self.outcome.changed != Truth::No
    }

    /// As [`Prediction::may_act`], without what is routine or only looks.
    pub fn may_change(&self) -> bool {
        self.outcome.changed != Truth::No || self.trace.is_opaque()
    }

    pub fn actions(&self) -> &[Action] {
        &self.trace.actions
    }

    /// The state of the paths that it changes, as it found them.
    pub fn preconditions(&self) -> &[(HostPath, Fingerprint)] {
        &self.trace.preconditions
    }

    /// Its error is that it may not do what it asks.
    pub fn is_refused(&self) -> bool {
        self.trace.refused
    }

    /// Once its actions have run, it must be checked again and find nothing to do.
    pub fn needs_confirming(&self) -> bool {
        self.trace.needs_confirming
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.trace.warnings
    }

    /// The path that it is about.
    pub fn subject(&self) -> Option<&HostPath> {
        self.trace.subjects.last()
    }
}

#[derive(Default)]
pub struct Simulation {
    /// One for each position of the range, up to a step that fails.
    pub predictions: Vec<Prediction>,
    /// The position of the step that fails the host.
    pub failed: Option<usize>,
    pub warnings: Vec<Diagnostic>,
    /// The files that steps put secrets in.
    pub sealed: BTreeSet<HostPath>,
}

impl Simulation {
    /// The state of the host that the pending changes depend on.
    pub fn preconditions(&self) -> BTreeMap<HostPath, Fingerprint> {
        let mut preconditions: BTreeMap<HostPath, Fingerprint> = BTreeMap::new();
        let pending = self.predictions.iter().filter(|prediction| prediction.forecast.is_pending());
        for (path, fingerprint) in pending.flat_map(|prediction| &prediction.trace.preconditions) {
            // The first step to touch a path saw its state, but maybe only a later one its content.
            let first = preconditions.entry(path.clone()).or_insert_with(|| fingerprint.clone());
            if first.content.is_empty() && first.state != PathState::Absent {
                first.content.clone_from(&fingerprint.content);
            }
        }
        preconditions
    }
}

/// Either the verdicts, or the probes that must be answered before they can be had.
pub fn simulate(input: &Input<'_>) -> Result<Simulation, Questions> {
    simulate_with(input, None)
}

/// `memo` is for offline inputs, which must differ in nothing but their steps.
pub fn simulate_with(
    input: &Input<'_>,
    mut memo: Option<&mut Memo>,
) -> Result<Simulation, Questions> {
    let mut changing = Changing::new();
    loop {
        let simulation = simulate_given(input, &changing, memo.take())?;
        let found = blocks::find_changes(input, &simulation.predictions, &changing);
        if found == changing {
            return Ok(simulation);
        }
        changing = found;
    }
}

fn simulate_given(
    input: &Input<'_>,
    changing: &Changing,
    memo: Option<&mut Memo>,
) -> Result<Simulation, Questions> {
    let mut cancelled = input.cancelled.clone();
    let mut simulation = pass::run(input, &cancelled, changing, memo)?;
    // Taken from the first pass, since a step that is cancelled discards nothing.
    let discards = pass::discards(input, &simulation.predictions);
    let is_refused = rivals::refuse(input, &mut simulation);
    loop {
        let before = cancelled.len();
        if !is_refused {
            cancelled.extend(cancel::find(input, &simulation.predictions)?);
        }
        if cancelled.len() == before {
            simulation.warnings.extend(discards);
            privacy::conclude(input, &mut simulation);
            return Ok(simulation);
        }
        simulation = pass::run(input, &cancelled, changing, None)?;
    }
}

//! Answers `will-change`, from a check that goes on where the last question left it.

use std::collections::BTreeSet;
use std::ops::Range;

use plan_core::{Diagnostic, Pace, Privilege, Step};
use plan_ops::grants;
use plan_ops::model::{Context, Diffs};
use plan_ops::probe::{Answers, Questions};
use plan_ops::simulate::{Prediction, RunningCheck};

use super::caller::Within;
use super::evaluate::Evaluation;
use crate::Store;
use crate::check::{offline, whole};
use crate::host_state::{StateReader, StepIndex, way_to_root};

#[derive(Default)]
pub struct Guesser {
    check: RunningCheck,
    /// How many steps there were at the last question.
    known: usize,
    /// The first step that surely becomes root, whose notes are then read too.
    to_root: Option<Step>,
    owed: BTreeSet<usize>,
    /// Steps of one call whose subjects its module may read, as of this many revisions.
    readable: (Range<usize>, usize),
}

impl Evaluation {
    pub(super) async fn guess(&mut self, step: u32) -> Result<bool, Diagnostic> {
        let positions = self.caller.handle(step.into(), "will-change")?.positions();
        let single = (positions.len() == 1).then(|| self.host.steps[positions.start].id());
        if let Some(&guess) = single.and_then(|id| self.host.guesses.get(&id)) {
            return Ok(guess);
        }
        if self.host.steps.len() > self.guesser.known {
            self.catch_up().await?;
        }
        // The answers to enough patterns would spell out a file.
        if let Some(within) = &self.caller.module
            && !self.guesser.may_read(within, positions.end)
        {
            return Ok(true);
        }
        let predictions = self.guesser.check.predictions().get(positions);
        let is_pending = |step: &Prediction| step.forecast.is_pending();
        let guess = predictions.is_none_or(|all| all.iter().any(is_pending));
        self.host.guesses.extend(single.map(|id| (id, guess)));
        Ok(guess)
    }

    async fn catch_up(&mut self) -> Result<(), Diagnostic> {
        let (guesser, steps) = (&mut self.guesser, &mut self.host.steps);
        if steps[guesser.known..].iter().any(|step| step.record.pace() == Pace::Once) {
            self.run.election.settle(self.id, steps).await;
        }
        let store = &*self.run.library.store;
        let Some(session) = self.session.as_deref_mut() else {
            guesser.check(&Answers::offline(), store, &Privilege::LOGIN, steps).map_err(offline)?;
            guesser.known = steps.len();
            return Ok(());
        };
        // What a step does depends on the host's dialect, even where it asks the host nothing.
        if !session.answers.is_replay() {
            session.shell().await?;
        }
        let (site, host) = (&self.run.request.site, &self.host.name);
        let privilege = session.access.privilege();
        if guesser.may_owe_otherwise(steps, &privilege) {
            let reader = StateReader::new(site, host, &session.access, guesser.to_root.as_slice());
            let first = |answers: &Answers| guesser.check(answers, store, &privilege, steps).err();
            let notes = reader.fetch(session, first).await?.notes;
            if !notes.is_empty() {
                let index = StepIndex::new(&site.name, host, steps, privilege.clone());
                guesser.owed = index.owed(&notes).positions(steps);
            }
        }
        session.settle(|answers| guesser.check(answers, store, &privilege, steps)).await?;
        guesser.known = steps.len();
        Ok(())
    }
}

impl Guesser {
    /// Whether the new steps can change which steps are owed. That matters only to a step with a
    /// condition.
    fn may_owe_otherwise(&mut self, steps: &[Step], usual: &Privilege) -> bool {
        let (new, has_condition) = (&steps[self.known..], |step: &Step| step.when.is_some());
        if self.to_root.is_none() {
            let is_root = |step: &&Step| way_to_root([*step].into_iter(), usual).is_some();
            self.to_root = new.iter().find(is_root).cloned();
            if self.to_root.is_some() {
                return steps.iter().any(has_condition);
            }
        }
        new.iter().any(has_condition)
    }

    fn check(
        &mut self,
        answers: &Answers,
        blobs: &Store,
        privilege: &Privilege,
        steps: &[Step],
    ) -> Result<(), Questions> {
        let context = Context { answers, blobs, privilege, diffs: Diffs::None };
        self.check.advance(&whole(context, steps, &self.owed))
    }

    /// Whether the module may read what the steps of its call are about, up to `end`.
    fn may_read(&mut self, within: &Within, end: usize) -> bool {
        let (known, revisions) = &self.readable;
        let holds = known.start == within.first_step && *revisions == self.check.revisions();
        let start = if holds { known.end.min(end) } else { within.first_step };
        let Some(steps) = self.check.predictions().get(start..end) else { return true };
        let mut subjects = steps.iter().filter_map(Prediction::subject);
        let may_read = subjects.all(|path| grants::may_read(&within.origin, path));
        if may_read {
            self.readable = (within.first_step..end, self.check.revisions());
        }
        may_read
    }

    /// Another module runs now, with other grants.
    pub(super) fn forget_readable(&mut self) {
        self.readable = Default::default();
    }
}

//! The usual way through a turn: read the host if need be, run, and book.

use std::sync::Arc;

use plan_core::{Marker, Outcome, Prospect, Truth, block_end};
use plan_ops::model::Context;
use plan_ops::probe::Questions;
use plan_ops::simulate::{Input, Prediction, simulate};
use plan_ops::{action, backend};

use super::window::{Window, read_ahead};
use super::{Next, Notice, Ran, Reading, Request, Runner, State, Stopped, Task, Work};
use crate::check::whole;
use crate::{Message, Printed, StepResult};

impl Runner<'_> {
    pub(super) fn reading(&self) -> Reading {
        let (next, step, known) = (self.next(), self.step(), self.sequence.end());
        let end = match step.record.marker() {
            _ if step.is_delegated() => next + 1,
            Some(Marker::Block | Marker::Rollout) => {
                block_end(&self.sequence.steps[..known], next).map_or(known, |end| end + 1)
            }
            _ => read_ahead(&self.sequence.forecasts[..known], next),
        };
        Reading {
            confirms: false,
            positions: next..end,
            owed: self.notes.owed.positions(&self.sequence.steps),
            cancelled: self.window.cancelled_from(next),
            is_interruptible: true,
            is_delegated: step.is_delegated(),
        }
    }

    /// The answer to [`Request::Read`], or what the host must be asked for it.
    pub fn predict(
        &self,
        reading: &Reading,
        context: Context<'_>,
    ) -> Result<Vec<Prediction>, Questions> {
        if reading.confirms {
            return self.predict_after_run(reading, context);
        }
        let Reading { positions, owed, cancelled, is_delegated, .. } = reading;
        let (steps, past) = (&*self.sequence.steps, &self.sequence.outcomes);
        let simulation = match is_delegated {
            true => simulate(&whole(
                context,
                &[self.step().on_behalf(Prospect::SURE)],
                &Default::default(),
            )),
            false => {
                simulate(&Input { context, steps, range: positions.clone(), past, owed, cancelled })
            }
        };
        Ok(simulation?.predictions)
    }

    pub(super) fn see(&mut self, predictions: Vec<Prediction>) {
        for (position, prediction) in
            (self.next()..).zip(&predictions).filter(|(_, it)| it.error.is_none())
        {
            if position == self.next() || !self.sequence.steps[position].is_delegated() {
                self.sequence.foresee(position, &prediction.forecast);
            }
        }
        self.window = Window::new(self.next(), predictions);
    }

    /// Takes at least one step further. The window must have the next one.
    pub(super) fn run(&mut self) -> Next {
        let step = self.window.at(self.next());
        if let Some(error) = step.error.clone() {
            return if step.is_refused() {
                self.halt(*error)
            } else {
                self.ask_again_or_fail(*error)
            };
        }
        let (mut tasks, end) = self.gather(self.end_within_span());
        if let Some(arm) = self.guard(&tasks) {
            return arm;
        }
        self.add_later_notes(&mut tasks, end);
        if tasks.is_empty() {
            self.account(&[], end);
            return Next::Proceed;
        }
        let changes = tasks.iter().filter(|task| task.action().is_some());
        let paths = changes.filter_map(|task| self.window.at(task.position).subject());
        Next::Ask(State::Running { end }, Request::Run { paths: paths.cloned().collect(), tasks })
    }

    pub(super) fn on_ran(&mut self, ran: Ran, end: usize) -> Next {
        let Ran { tasks, outputs, stopped, follows_another } = ran;
        if !outputs.is_empty() {
            if self.outputs.0 != end - 1 {
                self.outputs = (end - 1, Vec::new());
            }
            self.outputs.1.extend(outputs);
        }
        let Some((index, why)) = stopped else {
            if self.window.at(end - 1).needs_confirming() {
                self.account(&tasks, end - 1);
                return self.confirm();
            }
            self.account(&tasks, end);
            return Next::Proceed;
        };
        self.account(&tasks[..index], tasks[index].position);
        match why {
            Stopped::Interrupted => Next::Proceed,
            Stopped::Failed(backend::Failure::Drift(_)) if follows_another => {
                (self.window.stale, self.retry) = (true, None);
                Next::Proceed
            }
            Stopped::Failed(failure) => self.recover(&tasks[index], failure),
            Stopped::Lost(error) => self.on_lost(error),
        }
    }

    /// How a step of the window ends if its tasks succeed, and its commands count as changes.
    pub(super) fn expected(&self, position: usize) -> Outcome {
        let prediction = self.window.at(position);
        match (prediction.actions(), prediction.outcome) {
            ([], outcome) if self.is_idle => outcome,
            ([], Outcome::SKIPPED) => Outcome::SKIPPED,
            ([], Outcome::CHANGED) if self.sequence.steps[position].shared_outcome().is_some() => {
                Outcome::CHANGED
            }
            ([], _) => Outcome::UNCHANGED,
            _ if prediction.forecast.is_routine() => Outcome::UNCHANGED,
            _ => Outcome::CHANGED,
        }
    }

    pub(super) fn account_notes(&mut self, tasks: &[Task]) {
        for task in tasks {
            match &task.work {
                Work::AddNote(waiting, _) => _ = self.notes.written.insert(*waiting),
                Work::NoteForLater(name, _) => _ = self.later_notes.written.insert(name.clone()),
                Work::RemoveNotes(_) => {
                    _ = self.notes.written.remove(&self.sequence.steps[task.position].id())
                }
                Work::Action(..) | Work::Bulk(_) => self.window.changed = true,
                Work::Journal(_) => {}
            }
        }
    }

    /// Books the tasks that succeeded, which finish every step before `end`.
    pub(super) fn account(&mut self, tasks: &[Task], end: usize) {
        self.account_notes(tasks);
        for position in self.next()..end {
            let (mut outcome, done) = (self.expected(position), self.window.at(position));
            let outputs = if self.outputs.0 == position { &self.outputs.1[..] } else { &[] };
            let has_acted = !done.actions().is_empty();
            if has_acted
                && !self.was_changed_by_try
                && !action::has_changed(done.actions(), outputs)
            {
                outcome = Outcome::UNCHANGED;
            }
            if has_acted && outcome == Outcome::CHANGED && position < self.sequence.planned {
                let (step, planned) = (&self.host.steps[position], &self.host.forecasts[position]);
                let paths = Some(&self.host.preconditions).filter(|_| !step.is_delegated());
                self.result
                    .unplanned
                    .extend(self.surprises.find(paths, planned, done).map(|it| (step.id(), it)));
            }
            // A step that was conditional may have had too little to go on, while planning.
            let warnings = done.warnings().iter().cloned().map(Message::warning);
            self.result.messages.extend(warnings.filter(|it| !self.host.messages.contains(it)));
            self.sequence.foresee(position, &done.forecast);
            // With no guard and no condition, it runs again next time.
            let may_not_run_again =
                has_acted && !done.forecast.is_routine() && !done.forecast.reasons().is_empty();
            self.window.stale |= done.forecast.runs_command;
            let result = match outcome {
                _ if self.is_shared || self.step().shared_outcome().is_some() => {
                    StepResult::Skipped
                }
                Outcome { changed: Truth::Yes, .. } => StepResult::Changed,
                Outcome::SKIPPED => StepResult::Skipped,
                _ => StepResult::Unchanged,
            };
            if may_not_run_again {
                self.keep_output(position);
            }
            self.notes.half_done.remove(&self.step().id());
            self.conclude(outcome, result);
        }
    }

    /// The next step has had its turn.
    pub(super) fn conclude(&mut self, outcome: Outcome, result: StepResult) {
        self.end_step(outcome, result, false);
    }

    pub(super) fn end_step(&mut self, outcome: Outcome, result: StepResult, is_passed_over: bool) {
        let (position, has_changed) = (self.next(), outcome.changed == Truth::Yes);
        let step = &self.sequence.steps[position];
        self.result
            .messages
            .extend(self.host.wrong_guess(step, has_changed).filter(|_| !is_passed_over));
        self.result.messages.extend(self.blocks.pass(step, is_passed_over));
        self.result.ended.insert(step.id(), result);
        let outputs = std::mem::take(&mut self.outputs.1);
        match self.outputs.0 == position {
            true => self
                .result
                .outputs
                .extend(Printed::of(&outputs).map(|it| (step.id(), Arc::new(it)))),
            false => self.outputs.1 = outputs,
        }
        if self.sequence.is_in_later && (has_changed || self.notes.half_done.contains(&step.id())) {
            self.notes.half_done.insert(self.host.steps[self.sequence.next_planned()].id());
        }
        self.notices.push(Notice::StepEnded(position, result));
        self.sequence.conclude(outcome);
        (self.retry, self.was_changed_by_try, self.is_shared, self.is_idle) = Default::default();
    }
}

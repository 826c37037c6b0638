//! The usual way through the steps: wait for a turn, read the host if need be, run, and book.

use plan_core::{Outcome, Pace, Step};
use plan_ops::backend;
use plan_ops::model::Context;
use plan_ops::probe::Questions;
use plan_ops::simulate::{Input, Prediction, simulate};

use super::window::{Window, read_ahead};
use super::{Next, Notice, Ran, Reading, Request, Runner, State, Stopped, Task, Work};
use crate::{Message, StepResult};

impl Runner<'_> {
    pub(super) fn advance(&mut self, end: usize, after_others: bool) -> Next {
        (self.goal, self.window.waited) = (end, after_others);
        Next::Proceed
    }

    /// Asks for whatever the next step needs first.
    pub(super) fn proceed(&mut self) -> Next {
        let next = self.next();
        if self.situation.is_stopping {
            self.notices.push(Notice::Ended);
            Next::Rest(State::Idle)
        } else if next >= self.goal {
            Next::Rest(State::Idle)
        } else if next >= self.turn_end {
            Next::Ask(State::AwaitingTurn, Request::AwaitTurn(next))
        } else if self.retry.is_none() && self.window.get(next, false).is_none() {
            Next::Ask(State::Reading, Request::Read(self.reading()))
        } else {
            self.run()
        }
    }

    /// A turn is for one step with `serial` or `run_once`, or for the run of steps up to such a one.
    pub(super) fn on_turn(&mut self) -> Next {
        let is_paced = |step: &Step| step.record.pace() != Pace::Together;
        let paced = self.host.steps[self.next()..self.goal].iter().position(is_paced);
        self.turn_end = paced.map_or(self.goal, |offset| self.next() + offset.max(1));
        self.window.waited |= is_paced(self.step());
        Next::Proceed
    }

    pub(super) fn reading(&self) -> Reading {
        let next = self.next();
        Reading {
            positions: next..read_ahead(&self.host.forecasts, next),
            owed: self.notes.owed.positions(&self.host.steps),
            cancelled: self.window.cancelled_from(next),
            is_interruptible: true,
        }
    }

    /// The answer to [`Request::Read`], or what the host must be asked for it.
    pub fn predict(
        &self,
        reading: &Reading,
        context: Context<'_>,
    ) -> Result<Vec<Prediction>, Questions> {
        let Reading { positions, owed, cancelled, .. } = reading;
        let (steps, past) = (&self.host.steps, &self.outcomes);
        let input = Input { context, steps, range: positions.clone(), past, owed, cancelled };
        Ok(simulate(&input)?.predictions)
    }

    pub(super) fn see(&mut self, predictions: Vec<Prediction>) {
        self.window = Window::new(self.next(), predictions);
    }

    /// Takes at least one step further. The window must have the next one.
    pub(super) fn run(&mut self) -> Next {
        let step = self.window.at(self.next());
        if let Some(error) = step.error.clone() {
            return if step.is_refused() { self.halt(*error) } else { self.fail(*error) };
        }
        let (tasks, end) = self.gather(self.turn_end);
        if tasks.is_empty() {
            self.account(&[], end);
            return Next::Proceed;
        }
        let changes = tasks.iter().filter(|task| task.action().is_some());
        let paths = changes.filter_map(|task| self.window.at(task.position).subject());
        Next::Ask(State::Running { end }, Request::Run { paths: paths.cloned().collect(), tasks })
    }

    pub(super) fn on_ran(&mut self, ran: Ran, end: usize) -> Next {
        let Ran { tasks, stopped, follows_another } = ran;
        let Some((index, why)) = stopped else {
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

    /// How a step of the window ends if its tasks succeed.
    pub(super) fn expected(&self, position: usize) -> Outcome {
        let prediction = self.window.at(position);
        match prediction.actions() {
            [] if prediction.outcome == Outcome::SKIPPED => Outcome::SKIPPED,
            [] => Outcome::UNCHANGED,
            _ => Outcome::CHANGED,
        }
    }

    /// Books the tasks that succeeded, which finish every step before `end`.
    fn account(&mut self, tasks: &[Task], end: usize) {
        for task in tasks {
            match task.work {
                Work::AddNote(waiting, _) => _ = self.notes.written.insert(waiting),
                Work::RemoveNotes(_) => {
                    _ = self.notes.written.remove(&self.host.steps[task.position].id())
                }
                Work::Action(..) | Work::Bulk(_) => self.window.changed = true,
            }
        }
        for position in self.next()..end {
            let (outcome, done) = (self.expected(position), self.window.at(position));
            if outcome == Outcome::CHANGED
                && let Some(extra) =
                    self.surprises.find(self.host, &self.host.forecasts[position], done)
            {
                self.result.unplanned.insert(self.step().id(), extra);
            }
            // A step that was conditional may have had too little to go on, while planning.
            let warnings = done.warnings().iter().cloned().map(Message::warning);
            self.result.messages.extend(warnings.filter(|it| !self.host.messages.contains(it)));
            self.window.stale |= done.forecast.runs_command;
            let result = match outcome {
                Outcome::CHANGED => StepResult::Changed,
                Outcome::SKIPPED => StepResult::Skipped,
                _ => StepResult::Unchanged,
            };
            self.conclude(outcome, result);
        }
        self.notices.push(Notice::Passed(self.next()));
    }

    /// The next step has ended.
    pub(super) fn conclude(&mut self, outcome: Outcome, result: StepResult) {
        let step = self.step();
        self.result.messages.extend(self.host.wrong_guess(step, outcome == Outcome::CHANGED));
        self.result.ended.insert(step.id(), result);
        self.notices.push(Notice::StepEnded(self.next(), result));
        self.outcomes.push(outcome);
        self.retry = None;
    }
}

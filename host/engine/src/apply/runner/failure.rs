//! What follows a task that failed: another try, the next step, or the end of the host.

use plan_core::{Diagnostic, Outcome, text};
use plan_ops::action::{self, Action};
use plan_ops::backend;
use plan_ops::simulate::Prediction;
use plan_ops::{Options, registry, resources};

use super::{Attempt, Next, Reading, Request, Runner, State, Task, Work};
use crate::{Drift, Failure, StepResult};

impl Runner<'_> {
    pub(super) fn on_lost(&mut self, error: Diagnostic) -> Next {
        self.note_half_done();
        self.halt(error.hint("this step and those right after it may have run: plan again to see"))
    }

    /// The next step's `task` has failed.
    pub(super) fn recover(&mut self, task: &Task, failure: backend::Failure) -> Next {
        let finished = &self.window.at(task.position).actions()[..task.action().unwrap_or(0)];
        let was_bulk = matches!(task.work, Work::Bulk(_));
        if was_bulk || !finished.iter().all(|done| matches!(done, Action::MakeDirectory { .. })) {
            self.note_half_done();
        }
        let error = match failure {
            backend::Failure::Error(error) => error,
            backend::Failure::Drift(path) => {
                let error = Diagnostic::new(format!(
                    "{path} changed while the plan was being applied, and was left as it is"
                ));
                return self.halt(error.hint("plan again"));
            }
        };
        let Some(action) = task.action() else { return self.halt(error) };
        let Some(options) = self.options() else { return self.halt(error) };
        let failures = self.retry.map_or(1, |last| last.failures + 1);
        let attempt = Attempt { action, failures, was_bulk };
        match failures <= options.retries {
            true => {
                Next::Ask(State::Delaying(attempt, error), Request::Sleep(options.retry_delay.0))
            }
            false => self.redact(attempt, error),
        }
    }

    /// The next step's check has failed. A resource's may turn on a server that is still starting.
    pub(super) fn ask_again_or_fail(&mut self, error: Diagnostic) -> Next {
        let failures = self.retry.map_or(1, |last| last.failures + 1);
        let is_resource = resources::is_resource(self.step().record.kind());
        match self.options().filter(|it| is_resource && failures <= it.retries) {
            Some(options) => {
                let attempt = Attempt { action: 0, failures, was_bulk: true };
                Next::Ask(State::Delaying(attempt, error), Request::Sleep(options.retry_delay.0))
            }
            None => self.fail(error),
        }
    }

    pub(super) fn prepare_retry(&mut self, attempt: Attempt) -> Next {
        if !attempt.was_bulk {
            return self.try_again(attempt);
        }
        self.window.stale = true;
        let reading = Reading { is_interruptible: false, ..self.reading() };
        Next::Ask(State::ReadingForRetry(attempt), Request::Read(reading))
    }

    pub(super) fn try_again(&mut self, attempt: Attempt) -> Next {
        self.retry = Some(attempt);
        // Only the last try's output is kept, but any try may have changed something.
        if self.outputs.0 == self.next() {
            self.was_changed_by_try |= action::has_changed(
                self.window.at(self.next()).actions().get(..=attempt.action).unwrap_or_default(),
                &self.outputs.1,
            );
            let done = self.window.at(self.next()).actions().iter().take(attempt.action);
            self.outputs
                .1
                .truncate(done.filter(|it| matches!(it, Action::Run(run) if run.is_users)).count());
        }
        Next::Proceed
    }

    /// `attempt` was the last.
    pub(super) fn redact(&self, attempt: Attempt, error: Diagnostic) -> Next {
        let (position, step) = (self.next(), self.window.at(self.next()).clone().into());
        let is_concealed = self.options().is_some_and(|it| it.conceal);
        let error = if is_concealed { plan_ops::simulate::concealed_failure() } else { error };
        Next::Ask(
            State::Redacting(attempt),
            Request::Redact { error, position, step, action: attempt.action },
        )
    }

    pub(super) fn on_redacted(&mut self, attempt: Attempt, error: Diagnostic) -> Next {
        let error = match attempt.failures as usize {
            1 => error,
            tries => error.note(format!("it was tried {}", text::count(tries, "time"))),
        };
        if self.window.at(self.next()).forecast.runs_command
            && self.notes.has_dependants(self.next())
        {
            self.window.stale = true;
            return Next::Ask(State::LookingForEffects(error), Request::Read(self.reading()));
        }
        self.fail(error)
    }

    /// A command can fail after it has done its work. Its step then has nothing left to do, and will
    /// never again fire those that wait on it, so they must stay owed. `now` is `None` if the host
    /// could not be read.
    pub(super) fn on_effects(&mut self, now: Option<Vec<Prediction>>, error: Diagnostic) -> Next {
        if !now.as_ref().is_some_and(|now| now[0].forecast.is_pending()) {
            self.note_half_done();
        }
        now.into_iter().for_each(|now| self.see(now));
        self.fail(error)
    }

    /// `None` for a record that cannot be decoded, whose prediction has that for its error.
    fn options(&self) -> Option<Options> {
        Some(registry::decode(&self.step().record).ok()?.1)
    }

    pub(super) fn note_half_done(&mut self) {
        self.notes.half_done.insert(self.step().id());
    }

    /// The next step fails. The host goes on if the step says so.
    pub(super) fn fail(&mut self, error: Diagnostic) -> Next {
        let step = self.step().clone();
        if !self.options().is_some_and(|options| options.ignore_errors) {
            return self.halt(error);
        }
        let warning = error.context(format!("{} failed, which it ignores", step.record.label()));
        self.warn(warning.at(&step.source));
        self.window.stale = true;
        self.conclude(Outcome::FAILED, StepResult::Ignored);

        Next::Proceed
    }

    /// The next step fails, and the host with it, once its blocks have ended.
    pub(super) fn halt(&mut self, error: Diagnostic) -> Next {
        self.halt_with(error, None)
    }

    pub(super) fn halt_with(&mut self, error: Diagnostic, drift: Option<Drift>) -> Next {
        let failure = drift.into_iter().fold(Failure::of_step(self.step(), error), Failure::with);
        self.conclude(Outcome::FAILED, StepResult::Failed);
        self.unwind(failure)
    }
}

//! What follows a task that failed: another try, the next step, or the end of the host.

use plan_core::{Diagnostic, Outcome, text};
use plan_ops::action::{self, Action};
use plan_ops::catalogue;

use super::Runner;
use crate::apply::StepResult;
use crate::apply::flight::{Stopped, Task, Work};
use crate::mask::hide_private_content;
use crate::{Failure, Message};

impl Runner<'_> {
    /// The next step's `task` did not succeed.
    pub(super) async fn recover(&mut self, task: &Task, why: Stopped) -> Result<(), Failure> {
        let (position, entry) = (task.position, &self.host.entries[task.position]);
        let finished = &self.window.at(position).actions()[..task.action().unwrap_or(0)];
        let only_folders =
            finished.iter().all(|action| matches!(action, Action::MakeDirectory { .. }));
        let is_bulk = matches!(task.work, Work::Bulk(_));
        if !only_folders || is_bulk || matches!(why, Stopped::Lost(_)) {
            self.notes.half_done.insert(position);
        }
        let error = match why {
            Stopped::Failed(action::Failure::Error(error)) => error,
            Stopped::Failed(action::Failure::Drift(path)) => {
                let error = Diagnostic::new(format!(
                    "{path} changed while the plan was being applied, and was left as it is"
                ));
                return self.halt(error.hint("plan again"));
            }
            Stopped::Lost(error) => {
                return self
                    .halt(error.hint(
                        "this step and those right after it may have run: plan again to see",
                    ));
            }
            Stopped::Interrupted => return Ok(()),
        };
        let Some(action) = task.action() else { return self.halt(error) };
        let (_, options) = catalogue::decode(&entry.record)?;
        let failures = self.retry.map_or(1, |(_, failures)| failures + 1);
        if failures <= options.retries
            && self.shared.unless_stopped(tokio::time::sleep(options.retry_delay.0)).await.is_some()
        {
            if is_bulk {
                self.window.stale = true;
                if let Err(error) = self.read_again().await {
                    return self.halt(error);
                }
            }
            self.retry = Some((action, failures));
            return Ok(());
        }
        let (step, planned) = (self.window.at(position), self.host.forecasts[position].privacy);
        let (session, store) = (&mut self.session, &*self.shared.plan.store);
        let error = hide_private_content(error, (step, action), planned, session, store).await;
        if self.window.at(position).forecast.runs_command && self.notes.has_dependants(position) {
            self.look_for_effects(position).await;
        }
        self.fail(if failures > 1 {
            error.note(format!("it was tried {}", text::count(failures as usize, "time")))
        } else {
            error
        })
    }

    /// A command can fail after it has done its work. Its step then has nothing left to do, and will
    /// never again fire those that wait on it, so they must stay owed.
    async fn look_for_effects(&mut self, position: usize) {
        self.window.stale = true;
        let read = self.shared.unless_stopped(self.read_again()).await;
        if !matches!(read, Some(Ok(()))) || !self.window.at(position).forecast.is_pending() {
            self.notes.half_done.insert(position);
        }
    }

    /// The next step fails. The host goes on if the step says so.
    pub(super) fn fail(&mut self, error: Diagnostic) -> Result<(), Failure> {
        let entry = &self.host.entries[self.outcomes.len()];
        if !catalogue::decode(&entry.record)?.1.ignore_errors {
            return self.halt(error);
        }
        let warning = error.context(format!("{} failed, which it ignores", entry.record.label()));
        self.result.messages.push(Message::warning(warning.at(&entry.source)));
        self.window.stale = true;
        self.conclude(Outcome::FAILED, StepResult::Ignored);
        Ok(())
    }

    pub(super) fn halt(&mut self, error: Diagnostic) -> Result<(), Failure> {
        let entry = &self.host.entries[self.outcomes.len()];
        self.conclude(Outcome::FAILED, StepResult::Failed);
        Err(Failure::of_step(entry, error))
    }
}

//! Has each step written into the journal of the host that it runs on, before it runs.

use std::collections::BTreeSet;

use plan_core::{Diagnostic, Outcome};
use plan_ops::journal::Ended;

use super::Driver;
use crate::apply::runner::{Stopped, Task, Work};
use crate::apply::targets::Target;
use crate::check::Checked;
use crate::journal::{Bookkeeper, Recorder, RunOutcome};
use crate::{Message, StepResult};

impl Driver<'_> {
    pub(super) async fn open_journal(
        &mut self,
        Checked { state, simulation, .. }: &Checked,
    ) -> Result<(), Diagnostic> {
        let (shared, host) = (self.shared, self.host);
        let Some(journal) = state.journal.clone().filter(|_| shared.settings.keeps_journal) else {
            return Ok(());
        };
        journal.prepare(&mut self.session).await?;
        // Planning has warned of a ledger that cannot be read, and it stays as it is.
        self.bookkeeper =
            Bookkeeper::new(&journal, &shared.plan.site, host, &simulation.predictions)
                .ok()
                .flatten();
        match Recorder::new(
            journal,
            &shared.run,
            &shared.plan.site,
            &host.name,
            &self.index.to_string(),
        ) {
            Ok(recorder) => self.recorder = Some(recorder),
            Err(warning) => {
                self.warnings.extend(host.has_pending().then(|| Message::warning(warning)))
            }
        }
        Ok(())
    }

    fn step_recorder(&mut self) -> Option<&mut Recorder> {
        self.target.as_mut().map_or(&mut self.recorder, |target| &mut target.recorder).as_mut()
    }

    /// Puts the journal's task before those that it is about.
    pub(super) fn write_ahead(&mut self, tasks: &mut Vec<Task>) {
        let positions = BTreeSet::from_iter(
            tasks.iter().filter(|it| it.action().is_some()).map(|it| it.position),
        );
        let runner = &self.runner;
        let (steps, batch) =
            (runner.steps(), positions.iter().map(|&at| (at, runner.prediction(at))));
        let written = match self.target.as_deref_mut() {
            Some(Target { recorder, session, .. }) => recorder.as_mut().and_then(|it| {
                it.before(steps, batch, Some(&self.host.name), &[&session.mask, &self.session.mask])
            }),
            None => self
                .recorder
                .as_mut()
                .and_then(|it| it.before(steps, batch, None, &[&self.session.mask])),
        };
        if let Some((privilege, script)) = written {
            tasks.insert(
                0,
                Task { position: tasks[0].position, privilege, work: Work::Journal(script) },
            );
        }
    }

    /// `tasks` were stopped at `index`. After a lost connection, nobody knows what has run.
    pub(super) fn note_stop(&mut self, tasks: &[Task], (index, why): &(usize, Stopped)) {
        let Task { position, .. } = tasks[*index];
        let has_begun = match why {
            Stopped::Lost(_) => return,
            Stopped::Interrupted => false,
            Stopped::Failed(_) => {
                tasks[..=*index].iter().any(|it| it.position == position && it.action().is_some())
            }
        };
        self.step_recorder()
            .into_iter()
            .for_each(|it| it.not_run_from(position + usize::from(has_begun)));
    }

    pub(super) fn note_end(&mut self, position: usize, result: StepResult) {
        let ended = match result {
            StepResult::Changed => Ended::Changed,
            StepResult::Unchanged | StepResult::Skipped => Ended::Unchanged,
            StepResult::Failed | StepResult::Ignored | StepResult::NotRun => Ended::Failed,
        };
        let done = self.step_recorder().and_then(|it| it.conclude(position, ended));
        if let (Some((prediction, paths)), Some(bookkeeper), None) =
            (done, &mut self.bookkeeper, &self.target)
        {
            match self.guard {
                Some(_) => bookkeeper.book_later(position, prediction, paths),
                None => {
                    bookkeeper.book(position, &self.runner.steps()[position], &prediction, &paths)
                }
            }
        }
    }

    /// The steps have run, so what goes wrong here is only a warning.
    pub(super) async fn close_journal(&mut self) {
        let Some(mut recorder) = self.recorder.take() else { return };
        let is_failed = |position| self.runner.ending(position).outcome == Outcome::FAILED;
        recorder.fail_after_all(is_failed);
        self.bookkeeper.iter_mut().for_each(|it| it.catch_up(self.runner.steps(), is_failed));
        let mut error = self
            .runner
            .failure()
            .map(|it| it.step.iter().fold(it.error.clone(), Diagnostic::context).message);
        error.iter_mut().for_each(|text| self.session.mask.text(text));
        let outcome = match error {
            Some(_) => RunOutcome::Failed,
            None if self.runner.has_reached_end() => RunOutcome::Succeeded,
            None => RunOutcome::Stopped,
        };
        let (session, bookkeeper) = (&mut self.session, self.bookkeeper.take());
        let run = self.shared.run.name();
        let close = async {
            let ledger = match bookkeeper {
                Some(bookkeeper) => bookkeeper.finish(run, &recorder.journal, session).await?,
                None => String::new(),
            };
            recorder.close(session, outcome, error, ledger).await
        };
        let failure = close.await.err().filter(|_| outcome != RunOutcome::Failed);
        self.warnings.extend(
            failure.map(|it| Message::warning(it.note("the journal lacks the end of this run"))),
        );
    }
}

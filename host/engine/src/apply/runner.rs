//! Takes one host through its steps.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use plan_core::{Diagnostic, Dialect, Outcome, Pace, Privilege, text};
use plan_ops::action::{self, Action, Write};
use plan_ops::model::{Context, Diffs};
use plan_ops::simulate::{Scene, simulate};
use plan_ops::{Blobs, catalogue};
use plan_sandbox::Level;

use super::flight::{self, Stopped, Task, Work};
use super::notes::Notes;
use super::start::{Start, start};
use super::surprises::Surprises;
use super::window::{Window, horizon};
use super::{HostResult, Shared, StepResult};
use crate::host_state::{Owed, Progress, StateFolder};
use crate::{Event, Failure, HostPlan, Message, Session};

/// Bounds how much goes on after Ctrl-C, and how much content is in memory.
const MOST_TASKS: usize = 200;

pub struct Runner<'a> {
    shared: &'a Shared<'a>,
    index: usize,
    host: &'a HostPlan,
    session: Session,
    folder: StateFolder,
    /// `Some` once the host is locked and found as planned.
    machine: Option<String>,
    window: Window,
    notes: Notes<'a>,
    surprises: Surprises,
    /// Of the steps so far, so its length is the next step's position.
    outcomes: Vec<Outcome>,
    /// The step that is being tried again: how many of its actions are done, and how many tries failed.
    retry: Option<(usize, u32)>,
    pub result: HostResult,
}

impl<'a> Runner<'a> {
    pub fn new(shared: &'a Shared<'a>, index: usize, session: Session) -> Runner<'a> {
        let host = &shared.plan.hosts[index];
        Runner {
            shared,
            index,
            host,
            folder: StateFolder::new(&shared.plan.site, &host.name, &session.access),
            session,
            machine: None,
            window: Window::default(),
            notes: Notes::new(host, Owed::default()),
            surprises: Surprises::default(),
            outcomes: Vec::new(),
            retry: None,
            result: HostResult::new(host.entries.len(), StepResult::NotRun),
        }
    }

    pub async fn run_alone(&mut self) {
        self.start().await;
        self.advance(self.host.entries.len()).await;
        self.finish().await;
    }

    pub async fn start(&mut self) {
        if self.shared.is_stopping() {
            return self.finish().await;
        }
        if let Some(error) = self.shared.pacing.obstacle(self.index) {
            self.give_up(error.into());
            return self.finish().await;
        }
        let started = self
            .shared
            .unless_stopped(start(self.shared, self.host, &mut self.session, &self.folder))
            .await;
        match started {
            Some(Ok(Start::Ready { machine, checked })) => {
                self.window = Window::new(0, checked.simulation.predictions);
                self.notes = Notes::new(self.host, checked.owed);
                self.machine = Some(machine);
                self.record(Progress::Started).await;
                if self.is_going() {
                    return;
                }
            }
            Some(Ok(Start::AlreadyApplied)) => {
                self.result.steps.fill(StepResult::Unchanged);
                self.shared.pacing.passed(self.index, self.host.entries.len());
                let text =
                    Diagnostic::new("this plan has already been applied, so nothing was repeated");
                self.result.messages.push(Message { level: Level::Info, text });
            }
            Some(Err(failure)) => self.give_up(failure),
            None => {}
        }
        self.finish().await;
    }

    /// Closes the shell that planning left open, until the host's turn comes.
    pub async fn hang_up(&mut self) {
        self.session.close().await;
    }

    fn give_up(&mut self, failure: Failure) {
        self.result.failure = Some(failure);
        self.shared.failures.fetch_add(1, Ordering::Relaxed);
    }

    /// Runs the steps before `end`, now that every host has finished the rows above.
    pub async fn take_turn(&mut self, end: usize) {
        self.window.waited = self.shared.plan.hosts.len() > 1;
        self.advance(end).await;
    }

    async fn advance(&mut self, end: usize) {
        while self.outcomes.len() < end && self.is_going() && !self.shared.is_stopping() {
            if let Err(failure) = self.take_stretch(end).await {
                self.give_up(failure);
                self.finish().await;
            }
        }
        if self.shared.is_stopping() {
            self.shared.pacing.ended(self.index);
        }
    }

    /// Waits for the next step's turn, and goes on as far as no other wait is needed.
    async fn take_stretch(&mut self, end: usize) -> Result<(), Failure> {
        let (shared, next) = (self.shared, self.outcomes.len());
        let _turn = match shared.unless_stopped(shared.pacing.wait(self.index, next)).await {
            Some(Ok(turn)) => turn,
            Some(Err(error)) if !shared.is_stopping() => return self.halt(error),
            _ => return Ok(()),
        };
        self.window.waited |= self.host.entries[next].record.pace() != Pace::Together;
        let end = shared.pacing.stretch(self.index, next, end);
        while self.outcomes.len() < end && !shared.is_stopping() {
            self.proceed(end).await?;
            shared.pacing.passed(self.index, self.outcomes.len());
        }
        Ok(())
    }

    /// Withdraws the notes that are not owed after all, and gives up the lock.
    pub async fn finish(&mut self) {
        self.shared.pacing.ended(self.index);
        if self.machine.take().is_some() && self.session.is_open() {
            let mut notes = self.notes.withdrawn(&self.outcomes);
            if self.shared.settings.forget_owed {
                notes.extend(self.notes.owed.unmatched.iter().map(|(name, _)| name.clone()));
            }
            if !notes.is_empty()
                && let Err(error) = self
                    .session
                    .run(
                        self.folder.remove_notes(self.session.dialect(), &notes),
                        "remove the note of an owed step",
                    )
                    .await
            {
                self.result.messages.push(Message::warning(error));
            }
            if self.result.failure.is_none() && self.outcomes.len() == self.host.entries.len() {
                self.record(Progress::Finished).await;
            }
        }
        self.session.close().await;
    }

    pub fn into_result(mut self) -> HostResult {
        self.session.mask.report(self.result.failure.as_mut(), &mut self.result.messages);
        self.result
    }

    pub fn is_going(&self) -> bool {
        self.machine.is_some() && self.result.failure.is_none()
    }

    async fn record(&mut self, progress: Progress) {
        let Some(plan) = self.shared.plan.saved_as else { return };
        if let Err(error) = self
            .session
            .run(
                self.folder.record(self.session.dialect(), plan, progress),
                "record that this plan was applied",
            )
            .await
        {
            self.give_up(error.into());
        }
    }

    /// Takes at least one step further, or prepares to try it again.
    async fn proceed(&mut self, end: usize) -> Result<(), Failure> {
        let next = self.outcomes.len();
        if self.retry.is_none() && self.window.get(next, false).is_none() {
            let shared = self.shared;
            let Some(read) = shared.unless_stopped(self.read_again()).await else { return Ok(()) };
            read.map_err(|error| Failure::of_step(&self.host.entries[next], error))?;
        }
        if let Some(error) = self.window.at(next).error.clone() {
            let is_refused = self.window.at(next).is_refused();
            return if is_refused { self.halt(*error) } else { self.fail(*error) };
        }
        let (tasks, end) = self.gather(end);
        let subjects = tasks
            .iter()
            .filter(|task| task.action().is_some())
            .filter_map(|task| self.window.at(task.position).subject());
        let machine = self.machine.as_deref().unwrap_or_default();
        let turns =
            self.shared.machines.take_turns(machine, self.index, subjects.cloned().collect()).await;
        self.shared.has_acted.fetch_or(!tasks.is_empty(), Ordering::Relaxed);
        let flown = flight::run(self.shared, &self.host.name, &mut self.session, &tasks).await;
        let follows_another = turns.follows_another;
        drop(turns);
        let done = flown.as_ref().err().map_or(tasks.len(), |(index, _)| *index);
        self.account(&tasks[..done], tasks.get(done).map_or(end, |task| task.position));
        match flown {
            Ok(()) | Err((_, Stopped::Interrupted)) => Ok(()),
            Err((_, Stopped::Failed(action::Failure::Drift(_)))) if follows_another => {
                (self.window.stale, self.retry) = (true, None);
                Ok(())
            }
            Err((index, why)) => self.recover(&tasks[index], why).await,
        }
    }

    async fn read_again(&mut self) -> Result<(), Diagnostic> {
        let (next, privilege) = (self.outcomes.len(), self.session.access.privilege());
        let (cancelled, owed) = (self.window.cancelled_from(next), self.notes.owed.positions());
        let (entries, range) = (&self.host.entries, next..horizon(&self.host.forecasts, next));
        let (past, blobs) = (&self.outcomes[..], &*self.shared.plan.store);
        self.session.answers.forget();
        let simulation = self.session.settle(|answers| {
            let context = Context { answers, blobs, privilege: &privilege, diffs: Diffs::None };
            simulate(&Scene {
                context,
                entries,
                range: range.clone(),
                past,
                owed: &owed,
                cancelled: &cancelled,
            })
        });
        self.window = Window::new(next, simulation.await?.predictions);
        Ok(())
    }

    /// The tasks of the next steps, as many as can be sent without seeing any result, and the
    /// position after the last of those steps.
    fn gather(&self, end: usize) -> (Vec<Task>, usize) {
        let (next, entries) = (self.outcomes.len(), &self.host.entries);
        let dialect = self.session.dialect();
        let (mut tasks, mut noted): (Vec<Task>, BTreeSet<usize>) = Default::default();
        let note =
            |position: usize, work: Work| Task { position, privilege: Privilege::LOGIN, work };
        for position in next..end {
            let changed = tasks.iter().any(|task| task.action().is_some());
            let usable = self
                .window
                .get(position, changed)
                .filter(|prediction| prediction.error.is_none() && tasks.len() < MOST_TASKS);
            let Some(prediction) = usable.or((position == next).then(|| self.window.at(next)))
            else {
                return (tasks, position);
            };
            let past = |at: usize| {
                self.outcomes
                    .get(at)
                    .copied()
                    .or_else(|| (at <= position).then(|| self.expected(at)))
            };
            for waiting in self
                .notes
                .due_before(position, &past)
                .into_iter()
                .filter(|&waiting| noted.insert(waiting))
            {
                let script = self.folder.add_note(
                    dialect,
                    &self.notes.owed.names[&waiting],
                    entries[waiting].record.label(),
                );
                tasks.push(note(position, Work::AddNote(waiting, script)));
            }
            let done = self.retry.filter(|_| position == next).map_or(0, |(done, _)| done);
            let task = |work| Task { position, privilege: prediction.privilege.clone(), work };
            tasks.extend(self.work(position, done).into_iter().map(task));
            let is_written = noted.contains(&position) || self.notes.written.contains(&position);
            let settled = self.notes.settled_by(position, is_written, &past);
            if !settled.is_empty() {
                tasks.push(note(
                    position,
                    Work::RemoveNotes(self.folder.remove_notes(dialect, &settled)),
                ));
            }
            if prediction.forecast.runs_command {
                return (tasks, position + 1);
            }
        }
        (tasks, end)
    }

    /// What is left to do of a step, of whose actions `done` have succeeded.
    fn work(&self, position: usize, done: usize) -> Vec<Work> {
        let (actions, dialect) = (self.window.at(position).actions(), self.session.dialect());
        let unique = format!("{}-{}-{position}", self.shared.run.id, self.index);
        let singly = |index: usize| {
            actions[index]
                .commands(dialect, &format!("{unique}-{index}"), &|digest| self.small_blob(digest))
        };
        let in_bulk =
            || action::bulk::commands(actions, &unique, &*self.shared.plan.store, &singly);
        if let Some(commands) = (done == 0 && dialect == Dialect::Posix).then(in_bulk).flatten() {
            return commands.into_iter().map(Work::Bulk).collect();
        }
        let each =
            |index| singly(index).into_iter().map(move |command| Work::Action(index, command));
        (done..actions.len()).flat_map(each).collect()
    }

    fn small_blob(&self, digest: plan_core::Digest) -> Option<Vec<u8>> {
        let store = &self.shared.plan.store;
        store
            .size(digest)
            .ok()
            .filter(|&size| size <= Write::INLINE)
            .and_then(|_| store.read(digest).ok())
            .map(|bytes| bytes.to_vec())
    }

    /// How a step of the window ends if its tasks succeed.
    fn expected(&self, position: usize) -> Outcome {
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
                Work::AddNote(waiting, _) => drop(self.notes.written.insert(waiting)),
                Work::RemoveNotes(_) => drop(self.notes.written.remove(&task.position)),
                Work::Action(..) | Work::Bulk(_) => self.window.changed = true,
            }
        }
        for position in self.outcomes.len()..end {
            let outcome = self.expected(position);
            let done = self.window.at(position);
            if outcome == Outcome::CHANGED {
                self.result.unplanned.extend(
                    self.surprises.find(self.host, position, done).map(|extra| (position, extra)),
                );
            }
            self.window.stale |= done.forecast.runs_command;
            let result = match outcome {
                Outcome::CHANGED => StepResult::Changed,
                Outcome::SKIPPED => StepResult::Skipped,
                _ => StepResult::Unchanged,
            };
            self.conclude(outcome, result);
        }
    }

    fn conclude(&mut self, outcome: Outcome, result: StepResult) {
        let position = self.outcomes.len();
        let label = self.host.entries[position].record.label();
        self.result.messages.extend(self.host.wrong_guess(position, outcome == Outcome::CHANGED));
        self.outcomes.push(outcome);
        (self.result.steps[position], self.retry) = (result, None);
        self.shared.settings.observer.event(Event::StepFinished {
            host: &self.host.name,
            label,
            result,
        });
    }

    /// The next step's `task` did not succeed.
    async fn recover(&mut self, task: &Task, why: Stopped) -> Result<(), Failure> {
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
    fn fail(&mut self, error: Diagnostic) -> Result<(), Failure> {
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

    fn halt(&mut self, error: Diagnostic) -> Result<(), Failure> {
        let entry = &self.host.entries[self.outcomes.len()];
        self.conclude(Outcome::FAILED, StepResult::Failed);
        Err(Failure::of_step(entry, error))
    }
}

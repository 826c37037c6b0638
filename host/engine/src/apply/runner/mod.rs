//! Takes one host through its steps.

mod failure;
mod tasks;

use std::sync::atomic::Ordering;

use plan_core::{Diagnostic, Outcome, Pace};
use plan_ops::action;
use plan_ops::model::{Context, Diffs};
use plan_ops::simulate::{Scene, simulate};
use plan_sandbox::Level;

use super::flight::{self, Stopped, Task, Work};
use super::notes::Notes;
use super::start::{Start, start};
use super::surprises::Surprises;
use super::window::{Window, horizon};
use super::{HostResult, Shared, StepResult};
use crate::host_state::{Held, Lock, Progress, StateFolder, Steps};
use crate::{Event, Failure, HostPlan, Message, Session};

pub struct Runner<'a> {
    shared: &'a Shared<'a>,
    index: usize,
    host: &'a HostPlan,
    session: Session,
    folder: StateFolder,
    lock: Lock<'a>,
    /// `Some` once the host is locked and found as planned.
    held: Option<Held>,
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
        let usual = session.access.privilege();
        let steps = Steps::new(&shared.plan.site.name, &host.name, &host.entries, usual);
        Runner {
            shared,
            index,
            host,
            folder: StateFolder::new(&shared.plan.site, &host.name, &session.access),
            session,
            lock: shared.lock(host),
            held: None,
            window: Window::default(),
            notes: Notes::new(host, steps, format!("{}-{index}", shared.run.id)),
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
            .unless_stopped(start(self.shared, self.host, &mut self.session, &self.lock))
            .await;
        match started {
            Some(Ok(Start::Ready { held, checked })) => {
                self.window = Window::new(0, checked.simulation.predictions);
                (self.notes.owed, self.notes.keeper) = (checked.owed, checked.state.keeper);
                self.held = Some(held);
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
        if let Some(held) = self.held.take().filter(|_| self.session.is_open()) {
            let mut notes = self.notes.withdrawn(&self.outcomes);
            if self.shared.settings.forget_owed {
                self.notes
                    .owed
                    .unmatched
                    .iter()
                    .for_each(|it| notes.add(&it.note.folder, &it.name));
            }
            for (privilege, script) in notes.scripts(self.session.dialect()) {
                let removed =
                    self.session.run_as(&privilege, script, "remove the note of an owed step");
                self.result.messages.extend(removed.await.err().map(Message::warning));
            }
            if self.result.failure.is_none() && self.outcomes.len() == self.host.entries.len() {
                self.record(Progress::Finished).await;
            }
            self.lock.prepare_release(&mut self.session, &held).await;
        }
        self.session.close().await;
    }

    pub fn into_result(mut self) -> HostResult {
        self.session.mask.report(self.result.failure.as_mut(), &mut self.result.messages);
        self.result
    }

    pub fn is_going(&self) -> bool {
        self.held.is_some() && self.result.failure.is_none()
    }

    async fn record(&mut self, progress: Progress) {
        let Some(plan) = self.shared.plan.saved_as.filter(|_| self.host.has_pending()) else {
            return;
        };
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
        let machine = self.held.as_ref().map_or("", |held| &held.machine);
        let turns =
            self.shared.machines.take_turns(machine, self.index, subjects.cloned().collect()).await;
        self.shared.has_acted.fetch_or(!tasks.is_empty(), Ordering::Relaxed);
        let flown = flight::run(self.shared, self.host, &mut self.session, &tasks).await;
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
        let mut predictions = simulation.await?.predictions;
        predictions.iter_mut().for_each(|step| self.session.mask.diffs(&mut step.forecast));
        self.window = Window::new(next, predictions);
        Ok(())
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
            was_pending: self.host.forecasts[position].is_pending(),
        });
    }
}

//! Does for one host what its [`Runner`] asks. It decides nothing.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use plan_core::{Diagnostic, Digest};
use plan_ops::HostPath;
use plan_ops::model::{Context, Diffs};
use plan_ops::probe::Questions;
use tokio::sync::MutexGuard;

use super::rejection::hide_private_content;
use super::requests::Sender;
use super::runner::{Event, Notice, Ran, Reading, Request, Runner, Situation, Task};
use super::shared::Shared;
use crate::check::Checker;
use crate::check::drift::Earlier;
use crate::host_state::{Held, Lock, Progress, StateFolder, StateReader};
use crate::{HostPlan, HostResult, Session, unless_stopped};

pub struct Driver<'a> {
    shared: &'a Shared<'a>,
    index: usize,
    host: &'a HostPlan,
    runner: Runner<'a>,
    session: Session,
    lock: Lock<'a>,
    held: Held,
    /// What planning asked. Asking it all anew takes one round trip, where finding it again would take several.
    questions: Questions,
    /// Held while a step with `serial` runs.
    turn: Option<MutexGuard<'a, ()>>,
}

impl<'a> Driver<'a> {
    pub fn new(shared: &'a Shared<'a>, index: usize, session: Session) -> Driver<'a> {
        let (host, unique) = (&shared.plan.hosts[index], format!("{}-{index}", shared.run.id));
        let usual = session.access.privilege();
        let runner = Runner::new(shared.plan, host, usual, unique, shared.settings.forget_owed);
        let (held, questions, turn) = Default::default();
        Driver {
            shared,
            index,
            host,
            runner,
            session,
            lock: shared.lock(host),
            held,
            questions,
            turn,
        }
    }

    pub async fn run_alone(&mut self) {
        self.start().await;
        self.drive(Event::Advance { end: self.host.steps.len(), after_others: false }).await;
        self.finish().await;
    }

    pub async fn start(&mut self) {
        self.drive(Event::Start(self.shared.pacing.obstacle(self.index))).await;
    }

    /// Runs the steps before `end`, now that every host has finished the rows above.
    pub async fn take_turn(&mut self, end: usize) {
        self.drive(Event::Advance { end, after_others: self.shared.plan.hosts.len() > 1 }).await;
    }

    pub async fn finish(&mut self) {
        self.drive(Event::Finish).await;
    }

    /// Closes the shell that planning left open, until the host's turn comes.
    pub async fn hang_up(&mut self) {
        self.session.close().await;
    }

    pub fn is_going(&self) -> bool {
        self.runner.is_going()
    }

    pub fn into_result(self) -> HostResult {
        let mut result = self.runner.into_result();
        self.session.mask.report(result.failure.as_mut(), &mut result.messages);
        result
    }

    async fn drive(&mut self, mut event: Event) {
        loop {
            let situation = Situation {
                is_stopping: self.shared.is_stopping(),
                is_connected: self.session.is_open(),
                dialect: self.session.dialect(),
            };
            let request = self.runner.handle(event, situation);
            self.runner.take_notices().into_iter().for_each(|notice| self.publish(notice));
            let Some(request) = request else { break };
            let served = match request.is_interruptible() {
                true => unless_stopped(&self.shared.settings.stop, self.serve(request)).await,
                false => Some(self.serve(request).await),
            };
            event = served.map_or(Event::Interrupted, |it| it.unwrap_or_else(Event::Failed));
        }
        self.turn = None;
    }

    fn publish(&mut self, notice: Notice) {
        let (Shared { settings, pacing, failures, .. }, host) = (self.shared, self.host);
        match notice {
            Notice::StepEnded(position, result) => {
                settings.observer.event(crate::Event::StepFinished {
                    host: &host.name,
                    label: host.steps[position].record.label(),
                    result,
                    was_pending: host.forecasts[position].is_pending(),
                })
            }
            Notice::Passed(steps) => pacing.passed(self.index, steps),
            Notice::Failed => _ = failures.fetch_add(1, Ordering::Relaxed),
            Notice::Ended => {
                self.turn = None;
                pacing.ended(self.index);
            }
        }
    }

    async fn serve(&mut self, request: Request) -> Result<Event, Diagnostic> {
        let shared = self.shared;
        match request {
            Request::Lock => return self.take_lock().await,
            Request::Check => return self.check().await,
            Request::Read(reading) => return self.read(reading).await,
            Request::Run { tasks, paths } => return Ok(self.run(tasks, paths).await),
            Request::Redact { error, position, step, action } => {
                let (planned, store) = (self.host.forecasts[position].privacy, &*shared.plan.store);
                let hidden =
                    hide_private_content(error, (&step, action), planned, &mut self.session, store);
                return Ok(Event::Redacted(hidden.await));
            }
            Request::AwaitTurn(position) => {
                self.turn = None;
                self.turn = shared.pacing.wait(self.index, position).await?;
            }
            Request::Sleep(delay) => tokio::time::sleep(delay).await,
            Request::Record(saved, progress) => self.record(saved, progress).await?,
            Request::RemoveNotes(privilege, script) => {
                self.session.run_as(&privilege, script, "remove the note of an owed step").await?;
            }
            Request::Unlock => self.lock.prepare_release(&mut self.session, &self.held).await,
            Request::Close => self.session.close().await,
        }
        Ok(Event::Done)
    }

    fn state_reader(&self) -> StateReader<'a> {
        let HostPlan { name, steps, .. } = self.host;
        StateReader::new(&self.shared.plan.site, name, &self.session.access, steps)
    }

    async fn take_lock(&mut self) -> Result<Event, Diagnostic> {
        let (reader, session) = (self.state_reader(), &mut self.session);
        let was_open = session.is_open();
        let mut locked = self.lock.take_as_login(session).await;
        // A shell may not outlast a long look at the plan. Nothing has run yet, so a new one will do.
        if locked.is_err() && was_open && !session.is_open() {
            session.close().await;
            locked = self.lock.take_as_login(session).await;
        }
        (self.held, self.questions) = (locked?, session.answers.questions());
        session.answers.forget();
        if self.lock.root_part(&self.held).is_some() {
            // The login user's own state is safe from here on, and reading it now saves coming back.
            session.settle(|answers| reader.questions_for_login(answers)).await?;
        }
        Ok(Event::Locked(match self.shared.plan.recorded_as(self.host) {
            Some(plan) => {
                session.settle(|answers| reader.of_project.progress(plan, answers)).await??
            }
            None => None,
        }))
    }

    async fn check(&mut self) -> Result<Event, Diagnostic> {
        let (Shared { plan, run, machines, has_acted, .. }, host) = (self.shared, self.host);
        let (reader, session) = (self.state_reader(), &mut self.session);
        self.lock.take_as_root(session, &self.held).await?;
        session.fetch_secrets(&host.steps).await?;
        session.ask_all(std::mem::take(&mut self.questions)).await?;
        let checker = Checker { site: &plan.site, store: &plan.store, host, diffs: Diffs::None };
        let mut state = checker.read_state(&reader, session).await?;
        // Another host of this run may be the same machine.
        state.notes.retain(|name, _| !name.contains(&run.id));
        machines.recall_notes(&self.held.machine, &host.notes, &mut state.notes);
        let mut checked = checker.run_from(state, session).await?;
        // As the plan's are, with which they are compared.
        for step in &mut checked.simulation.predictions {
            session.mask.diffs(&mut step.forecast);
        }
        let earlier = Earlier {
            has_acted: has_acted.load(Ordering::Relaxed),
            written: machines.written(&self.held.machine),
        };
        Ok(Event::Checked(checked.into(), earlier))
    }

    async fn read(&mut self, reading: Reading) -> Result<Event, Diagnostic> {
        self.session.answers.forget();
        let predict = |context: Context<'_>| self.runner.predict(&reading, context);
        let mut predictions = self.session.settle_with(&self.shared.plan.store, predict).await?;
        predictions.iter_mut().for_each(|step| self.session.mask.diffs(&mut step.forecast));
        Ok(Event::Predicted(predictions))
    }

    async fn run(&mut self, tasks: Vec<Task>, paths: BTreeSet<HostPath>) -> Event {
        let turns = self.shared.machines.take_turns(&self.held.machine, self.index, paths).await;
        self.shared.has_acted.store(true, Ordering::Relaxed);
        let mut sender =
            Sender { shared: self.shared, host: self.host, session: &mut self.session };
        let stopped = sender.run(&tasks).await.err();
        Event::Ran(Ran { tasks, stopped, follows_another: turns.follows_another })
    }

    async fn record(&mut self, saved: Digest, progress: Progress) -> Result<(), Diagnostic> {
        let folder =
            StateFolder::new(&self.shared.plan.site, &self.host.name, &self.session.access);
        let script = folder.record(self.session.dialect(), saved, progress);
        self.session.run(script, "record that this plan was applied").await.map(drop)
    }
}

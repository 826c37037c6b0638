//! Applies a plan, row by row, in the order shown.

mod batches;
mod flight;
mod machines;
mod notes;
mod pacing;
mod reboot;
mod runner;
mod start;
mod stream;
mod surprises;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use plan_core::{Diagnostic, Reason};
use tokio::sync::{Mutex, watch};

pub use self::batches::check_capacity;
use self::machines::Machines;
use self::pacing::Pacing;
use self::runner::Runner;
use crate::host_state::{self, Lock, RunIdentity};
use crate::planning::once;
use crate::{Connector, Event, Failure, HostPlan, Message, Observer, OnceStep, Plan, Session};

pub struct ApplySettings {
    pub connector: Arc<Connector>,
    /// Let each host run ahead of the others.
    pub no_wait: bool,
    pub lock_timeout: Duration,
    /// Clear the notes that match no step.
    pub forget_owed: bool,
    /// Report what commands print, as they run.
    pub streams: bool,
    /// Becomes true when no further step is to start.
    pub stop: watch::Receiver<bool>,
    pub observer: Arc<dyn Observer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StepResult {
    Changed,
    Unchanged,
    /// Its condition did not hold.
    Skipped,
    Failed,
    /// It failed, and has `ignore_errors`.
    Ignored,
    NotRun,
}

pub struct HostResult {
    /// One for each entry.
    pub steps: Vec<StepResult>,
    /// The changes that the plan did not show, by position, with their reasons.
    pub unplanned: BTreeMap<usize, Vec<Reason>>,
    pub failure: Option<Failure>,
    pub messages: Vec<Message>,
}

pub struct Applied {
    /// One for each host of the plan.
    pub hosts: Vec<HostResult>,
    /// It was stopped before every step had run.
    pub interrupted: bool,
    /// Steps were left because too many hosts had failed.
    pub halted: bool,
}

impl Applied {
    /// The names of the hosts that failed, or have steps left.
    pub fn unfinished<'a>(&self, plan: &'a Plan) -> Vec<&'a str> {
        let hosts = plan.hosts.iter().zip(&self.hosts).filter(|(host, result)| {
            host.failure.is_some() || result.failure.is_some() || result.was_held_back()
        });
        hosts.map(|(host, _)| host.name.as_str()).collect()
    }

    /// The steps with `run_once` that have had their turn, and so must not have another in a retry.
    pub fn done_once(&self, plan: &Plan) -> BTreeSet<OnceStep> {
        let mut done = BTreeSet::new();
        for (host, result) in plan.hosts.iter().zip(&self.hosts) {
            for (position, key) in once::keys(&host.entries) {
                let entry = &host.entries[position];
                let is_left =
                    matches!(result.steps[position], StepResult::Failed | StepResult::NotRun);
                if !is_left && !entry.runs_elsewhere() {
                    done.insert(OnceStep { key, label: entry.record.label().to_owned() });
                }
            }
        }
        done
    }
}

/// What all hosts of one apply share.
struct Shared<'a> {
    plan: &'a Plan,
    settings: &'a ApplySettings,
    run: RunIdentity,
    machines: Machines,
    pacing: Pacing<'a>,
    /// How many hosts count against the rollout.
    failures: AtomicUsize,
    /// Some host has begun to make its changes.
    has_acted: AtomicBool,
}

impl Shared<'_> {
    fn is_stopping(&self) -> bool {
        *self.settings.stop.borrow() || self.plan.rollout.is_exceeded(self.failures())
    }

    fn lock<'a>(&'a self, host: &'a HostPlan) -> Lock<'a> {
        let steps = host.entries.iter().zip(host.forecasts.iter());
        let reached =
            steps.filter(|(entry, forecast)| entry.when.is_none() || forecast.is_pending());
        let usual = host.access.as_ref().map(|access| access.privilege()).unwrap_or_default();
        let observer = &self.settings.observer;
        Lock {
            run: &self.run,
            patience: self.settings.lock_timeout,
            root: host_state::way_to_root(reached.map(|(entry, _)| entry), &usual),
            waiting: Box::new(|holder| {
                observer.event(Event::WaitingForLock { host: &host.name, holder })
            }),
        }
    }

    fn failures(&self) -> usize {
        self.failures.load(Ordering::Relaxed)
    }

    /// Does `work`, unless the user stops the run first.
    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stop = self.settings.stop.clone();
        tokio::select! {
            biased;
            Ok(()) = async { stop.wait_for(|stop| *stop).await.map(drop) } => None,
            result = work => Some(result),
        }
    }
}

/// `sessions` are the shells that planning left open, if it did.
pub async fn apply(
    plan: &Plan,
    mut sessions: Vec<Option<Box<Session>>>,
    settings: &ApplySettings,
) -> Result<Applied, Diagnostic> {
    plan.check_applicable()?;
    let unplanned = plan.hosts.iter().filter(|host| host.failure.is_some()).count();
    let shared = Shared {
        plan,
        settings,
        run: RunIdentity::new()?,
        machines: Machines::default(),
        pacing: Pacing::new(plan),
        has_acted: false.into(),
        failures: if plan.rollout.max_failures.is_some() { unplanned } else { 0 }.into(),
    };
    sessions.resize_with(plan.hosts.len(), || None);
    let runner = |(index, session): (usize, Option<Box<Session>>)| {
        let host = &plan.hosts[index];
        let access = host.access.clone().filter(|_| plan.visits(host))?;
        let fresh =
            || Session::new(settings.connector.clone(), &host.name, access, &plan.site.downloads);
        Some(Mutex::new(Runner::new(
            &shared,
            index,
            session.map_or_else(fresh, |session| *session),
        )))
    };
    let runners: Vec<Option<Mutex<Runner<'_>>>> =
        sessions.into_iter().enumerate().map(runner).collect();
    batches::run(&shared, &runners).await;
    let result = |(runner, host): (Option<Mutex<Runner<'_>>>, &HostPlan)| match runner {
        Some(runner) => runner.into_inner().into_result(),
        None => {
            let messages = host
                .guesses
                .keys()
                .filter_map(|&position| host.wrong_guess(position, false))
                .collect();
            HostResult { messages, ..HostResult::new(host.entries.len(), StepResult::Unchanged) }
        }
    };
    let hosts: Vec<HostResult> = runners.into_iter().zip(&plan.hosts).map(result).collect();
    let interrupted = *settings.stop.borrow()
        && hosts.iter().any(|host| host.steps.contains(&StepResult::NotRun));
    let halted = !interrupted && hosts.iter().any(HostResult::was_held_back);
    Ok(Applied { hosts, interrupted, halted })
}

impl HostResult {
    fn was_held_back(&self) -> bool {
        self.failure.is_none() && self.steps.contains(&StepResult::NotRun)
    }

    fn new(steps: usize, result: StepResult) -> HostResult {
        HostResult {
            steps: vec![result; steps],
            unplanned: BTreeMap::new(),
            failure: None,
            messages: Vec::new(),
        }
    }
}

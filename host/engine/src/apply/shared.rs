//! What all hosts of one apply share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::watch;

use super::machines::Machines;
use super::pacing::Pacing;
use crate::host_state::{self, Lock, RunIdentity};
use crate::{Connector, Event, HostPlan, Observer, Plan};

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

pub struct Shared<'a> {
    pub plan: &'a Plan,
    pub settings: &'a ApplySettings,
    pub run: RunIdentity,
    pub machines: Machines,
    pub pacing: Pacing<'a>,
    /// How many hosts count against the rollout.
    pub failures: AtomicUsize,
    /// Some host has begun to make its changes.
    pub has_acted: AtomicBool,
}

impl Shared<'_> {
    pub fn is_stopping(&self) -> bool {
        *self.settings.stop.borrow() || self.plan.rollout.is_exceeded(self.failures())
    }

    pub fn lock<'a>(&'a self, host: &'a HostPlan) -> Lock<'a> {
        let steps = host.steps.iter().zip(host.forecasts.iter());
        let reached = steps.filter(|(step, forecast)| step.when.is_none() || forecast.is_pending());
        let usual = host.access.as_ref().map(|access| access.privilege()).unwrap_or_default();
        let observer = &self.settings.observer;
        Lock {
            run: &self.run,
            patience: self.settings.lock_timeout,
            root: host_state::way_to_root(reached.map(|(step, _)| step), &usual),
            waiting: Box::new(|holder| {
                observer.event(Event::WaitingForLock { host: &host.name, holder })
            }),
        }
    }

    pub fn failures(&self) -> usize {
        self.failures.load(Ordering::Relaxed)
    }
}

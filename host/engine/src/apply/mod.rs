//! Applies a plan, row by row, in the order shown.

mod flight;
mod machines;
mod notes;
mod reboot;
mod runner;
mod start;
mod surprises;
mod window;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use plan_core::{Diagnostic, Row, Source};
use tokio::sync::{Mutex, watch};

use self::machines::Machines;
use self::runner::Runner;
use crate::downloads::Downloads;
use crate::host_state::RunIdentity;
use crate::{Connector, Event, Failure, Message, Observer, Plan, Session};

pub struct ApplySettings {
    pub connector: Arc<Connector>,
    /// How many hosts to work on at once.
    pub parallel: usize,
    /// Let each host run ahead of the others.
    pub no_wait: bool,
    pub lock_timeout: Duration,
    /// Clear the notes that match no step.
    pub forget_owed: bool,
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
    pub unplanned: BTreeMap<usize, Vec<String>>,
    pub failure: Option<Failure>,
    pub messages: Vec<Message>,
}

pub struct Applied {
    /// One for each host of the plan.
    pub hosts: Vec<HostResult>,
    /// It was stopped before every step had run.
    pub interrupted: bool,
}

/// What all hosts of one apply share.
struct Shared<'a> {
    plan: &'a Plan,
    settings: &'a ApplySettings,
    run: RunIdentity,
    machines: Machines,
}

impl Shared<'_> {
    fn is_stopping(&self) -> bool {
        *self.settings.stop.borrow()
    }

    /// Does `work`, unless the run is stopped first.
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
    let shared = Shared { plan, settings, run: RunIdentity::new()?, machines: Machines::default() };
    sessions.resize_with(plan.hosts.len(), || None);
    let runner = |(index, session): (usize, Option<Box<Session>>)| {
        let host = &plan.hosts[index];
        let access = host.access.clone().filter(|_| host.needs_visit())?;
        let fresh = || {
            Session::new(
                settings.connector.clone(),
                access,
                Downloads::new(&plan.site.downloads, &host.name),
            )
        };
        Some(Mutex::new(Runner::new(
            &shared,
            index,
            session.map_or_else(fresh, |session| *session),
        )))
    };
    let runners: Vec<Option<Mutex<Runner<'_>>>> =
        sessions.into_iter().enumerate().map(runner).collect();
    let all = || futures::stream::iter(runners.iter().flatten());
    if settings.no_wait {
        settings.observer.event(Event::RowsStarted(0..plan.rows.len()));
        all()
            .for_each_concurrent(settings.parallel, async |runner| {
                runner.lock().await.run_alone().await
            })
            .await;
    } else {
        all()
            .for_each_concurrent(settings.parallel, async |runner| {
                runner.lock().await.start().await
            })
            .await;
        for rows in phases(plan).take_while(|_| !shared.is_stopping()) {
            let members = plan.rows[rows.clone()].iter().flat_map(Row::members);
            let goals: BTreeMap<u32, usize> =
                members.map(|member| (member.host, member.position as usize + 1)).collect();
            let goals = goals
                .into_iter()
                .filter_map(|(host, end)| Some((runners[host as usize].as_ref()?, end)));
            let goals: Vec<_> = goals
                .filter(|(runner, _)| runner.try_lock().is_ok_and(|runner| runner.is_going()))
                .collect();
            if !goals.is_empty() {
                settings.observer.event(Event::RowsStarted(rows));
            }
            let advance = async |(runner, end): (&Mutex<Runner<'_>>, usize)| {
                runner.lock().await.take_turn(end).await
            };
            futures::stream::iter(goals).for_each_concurrent(settings.parallel, advance).await;
        }
        all().for_each_concurrent(None, async |runner| runner.lock().await.finish().await).await;
    }
    let result = |(runner, host): (Option<Mutex<Runner<'_>>>, &crate::HostPlan)| match runner {
        Some(runner) => runner.into_inner().result,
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
    let interrupted =
        shared.is_stopping() && hosts.iter().any(|host| host.steps.contains(&StepResult::NotRun));
    Ok(Applied { hosts, interrupted })
}

/// Adjacent rows from one call site run together, so that names which hold the host's own do not
/// make the hosts take turns. A row with no known site runs alone.
fn phases(plan: &Plan) -> impl Iterator<Item = Range<usize>> {
    let site = |row: &Row| -> Option<&Source> {
        let mut sources = row.members().map(|member| {
            &*plan.hosts[member.host as usize].entries[member.position as usize].source
        });
        let first =
            sources.next().filter(|source| !source.0.is_empty() && !row.record().is_section())?;
        sources.all(|source| source == first).then_some(first)
    };
    let sites: Vec<Option<&Source>> = plan.rows.iter().map(site).collect();
    let lengths: Vec<usize> =
        sites.chunk_by(|a, b| a.is_some() && a == b).map(<[_]>::len).collect();
    lengths
        .into_iter()
        .scan(0, |start, length| Some(std::mem::replace(start, *start + length)..*start))
}

impl HostResult {
    fn new(steps: usize, result: StepResult) -> HostResult {
        HostResult {
            steps: vec![result; steps],
            unplanned: BTreeMap::new(),
            failure: None,
            messages: Vec::new(),
        }
    }
}

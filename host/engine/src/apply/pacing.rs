//! The steps at which hosts wait for each other: those with `serial`, and those with `run_once`.

use std::collections::HashMap;

use plan_core::{Diagnostic, Forecast, Member, Pace, Row, Target};
use tokio::sync::{Mutex, MutexGuard, watch};

use crate::Plan;

#[derive(Clone, Copy, Default)]
struct Standing {
    /// How many of the host's steps it has got past.
    passed: usize,
    ended: bool,
}

pub struct Pacing<'a> {
    plan: &'a Plan,
    /// One for all serial steps, so that those whose names hold the host's take turns too.
    serial: Mutex<()>,
    /// For a host and a position where it skips a step that runs once: who runs it.
    leaders: HashMap<(usize, usize), Member>,
    /// Hosts whose own order would take them past such a step before its row comes.
    misordered: HashMap<usize, Member>,
    standings: HashMap<usize, watch::Sender<Standing>>,
}

impl<'a> Pacing<'a> {
    pub fn new(plan: &'a Plan) -> Pacing<'a> {
        let (leaders, misordered) = leaders(plan);
        let standing = |leader: &Member| (leader.host as usize, watch::Sender::default());
        let standings = leaders.values().map(standing).collect();
        Pacing { plan, serial: Mutex::new(()), leaders, misordered, standings }
    }

    /// Why `host` must not begin: it would stop halfway, or go past a step that has yet to run.
    pub fn obstacle(&self, host: usize) -> Option<Diagnostic> {
        let about = |leader: Member, problem: &str| {
            let (step, name) = (self.plan.step(leader), self.plan.host_name(leader));
            let label = step.record.label();
            let message =
                format!("nothing was changed: \"{label}\" runs once, on {name}, {problem}");
            Diagnostic::new(message).at(&step.source)
        };
        if let Some(&leader) = self.misordered.get(&host) {
            let error = about(leader, "and this host has it before steps that come first there");
            return Some(error.hint("give the hosts their steps in one order"));
        }
        let has_failed = |leader: &&Member| {
            let standing = *self.standings[&(leader.host as usize)].borrow();
            standing.ended && standing.passed <= leader.position as usize
        };
        let mut own =
            (0..self.plan.hosts[host].steps.len()).filter_map(|at| self.leaders.get(&(host, at)));
        own.find(has_failed).map(|&leader| about(leader, "and did not succeed there"))
    }

    /// Returns when `host` may take the step at `position`. A serial step holds its turn meanwhile.
    pub async fn wait(
        &self,
        host: usize,
        position: usize,
    ) -> Result<Option<MutexGuard<'_, ()>>, Diagnostic> {
        if let Some(&leader) = self.leaders.get(&(host, position)) {
            let has_run = |standing: &Standing| standing.passed > leader.position as usize;
            let mut standing = self.standings[&(leader.host as usize)].subscribe();
            let settled = standing.wait_for(|standing| standing.ended || has_run(standing)).await;
            if !settled.is_ok_and(|standing| has_run(&standing)) {
                let name = self.plan.host_name(leader);
                return Err(Diagnostic::new(format!(
                    "it runs once, on {name}, and did not succeed there"
                )));
            }
        }
        Ok(match self.plan.hosts[host].steps[position].record.pace() {
            Pace::Serial => Some(self.serial.lock().await),
            Pace::Together | Pace::Once => None,
        })
    }

    pub fn passed(&self, host: usize, steps: usize) {
        if let Some(standing) = self.standings.get(&host) {
            standing.send_modify(|standing| standing.passed = steps);
        }
    }

    /// The host will take no more steps.
    pub fn ended(&self, host: usize) {
        if let Some(standing) = self.standings.get(&host) {
            standing.send_modify(|standing| standing.ended = true);
        }
    }
}

/// A host waits only for one before it in the inventory, at a row that is no later than its own.
/// So the host that it waits for has always been started, and never waits for it in turn.
fn leaders(plan: &Plan) -> (HashMap<(usize, usize), Member>, HashMap<usize, Member>) {
    let (mut firsts, mut leaders, mut early) = (HashMap::new(), HashMap::new(), Vec::new());
    let runs_once = |row: &&Row| row.variants.iter().any(|it| it.record.pace() == Pace::Once);
    for row in plan.rows.iter().filter(runs_once) {
        for member in row.members_in_inventory_order() {
            let place = (member.host as usize, member.position as usize);
            let (host, step) = (&plan.hosts[place.0], plan.step(member));
            match step.target() {
                Target::OwnHost if plan.forecast(member).is_pending() => {
                    firsts.insert((&*host.name, step.id()), member);
                }
                Target::OtherHost { host: name, step }
                    if host.forecasts[place.1..].iter().any(Forecast::is_pending) =>
                {
                    let target = (&**name, *step);
                    match firsts.get(&target) {
                        Some(first) => _ = leaders.insert(place, *first),
                        None => early.push((place.0, target)),
                    }
                }
                _ => {}
            }
        }
    }
    let late = |(host, target)| Some((host, *firsts.get(&target)?));
    (leaders, early.into_iter().filter_map(late).collect())
}

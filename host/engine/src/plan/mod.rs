//! A whole plan: the rows, and for each host all that apply needs.

pub mod log;
pub mod once;
pub mod results;
pub mod rollout;
pub mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use plan_core::{
    Diagnostic, Digest, Elevation, Forecast, Member, Outcome, Privilege, Row, Step, StepId, Target,
    Value,
};
use plan_inventory::{Connection, HostId, Inventory};
use plan_ops::HostPath;
use plan_ops::journal::Remark;
use plan_ops::model::{Fingerprint, PathState};
use plan_sandbox::Level;
use serde::{Deserialize, Serialize};

use self::log::Log;
use self::rollout::Rollout;
use crate::journal::Ownership;
use crate::{Program, Store};

/// Of this `plan`.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Plan {
    /// Of the `plan` that made it.
    pub version: String,
    pub site: Site,
    pub now: SystemTime,
    /// No host was read, so it cannot be applied.
    pub offline: bool,
    /// In inventory order.
    pub hosts: Vec<HostPlan>,
    /// The hosts that are not among those, and only have steps delegated to them.
    pub targets: Vec<HostPlan>,
    pub rows: Vec<Row>,
    pub rollout: Rollout,
    pub store: Arc<Store>,
    /// Only if [`Plan::needs_program`].
    pub program: Option<Arc<Program>>,
    /// The checksum of the file that it was read from.
    pub saved_as: Option<Digest>,
}

/// What a plan keeps of its project.
#[derive(Clone, Default)]
pub struct Site {
    /// Keys the project's state on hosts.
    pub name: String,
    /// Where its `plan.toml` was, which says where secrets come from.
    pub root: PathBuf,
    pub downloads: PathBuf,
    pub source: Source,
    /// Its hosts' journals are neither read nor written. No two runs would send the same scripts for them.
    pub ignores_journal: bool,
}

/// Where a plan comes from, for the journal. Saved plans hold it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    /// Its path in the project.
    pub deploy: Option<String>,
    /// The project has a name of its own, and not just that of its folder.
    pub is_named: bool,
    pub commit: Option<String>,
    /// The project's files differ from that commit's.
    pub is_dirty: bool,
    /// The run that it takes back.
    pub undoes: Option<String>,
}

#[derive(Clone, Default)]
pub struct HostPlan {
    pub name: String,
    /// `None` offline, and where the inventory is wrong.
    pub access: Option<Arc<Access>>,
    /// Empty for a host that failed.
    pub steps: Vec<Step>,
    /// One for each step.
    pub forecasts: Arc<[Forecast]>,
    pub failure: Option<Box<Failure>>,
    pub messages: Vec<Message>,
    /// The answers that `will-change` gave.
    pub guesses: BTreeMap<StepId, bool>,
    /// Empty unless [`HostPlan::needs_program`].
    pub log: Log,
    /// The state that the pending changes depend on, with those that are delegated to it.
    pub preconditions: BTreeMap<HostPath, Fingerprint>,
    /// Why no saved plan may hold its steps.
    pub unsavable: Option<Box<Diagnostic>>,
    /// The notes of owed steps that were on the host, matched or not.
    pub notes: Vec<String>,
    /// The host's last word on saved plans. It makes a plan that is saved after an apply a new one.
    pub serial: String,
    /// `None` where no ledger is kept of the deploy.
    pub ownership: Option<Arc<Ownership>>,
    pub remarks: Vec<Remark>,
}

/// How to reach a host, and where `plan` keeps its things there.
#[derive(Clone)]
pub struct Access {
    pub connection: Connection,
    pub state_dir: Option<String>,
    pub lock_dir: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Failure {
    /// The label of the step that failed, if one did.
    pub step: Option<String>,
    pub error: Diagnostic,
    pub drift: Option<Box<Drift>>,
}

/// How a host differs from what the plan found.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Drift {
    /// With equal states, its content differs.
    Path { then: PathState, now: PathState },
    /// `now` may be an error's message.
    Step { then: Forecast, now: Result<Forecast, String> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    pub level: Level,
    pub text: Diagnostic,
}

impl Plan {
    pub fn forecast(&self, member: Member) -> &Forecast {
        &self.hosts[member.host as usize].forecasts[member.position as usize]
    }

    pub fn step(&self, member: Member) -> &Step {
        &self.hosts[member.host as usize].steps[member.position as usize]
    }

    pub fn host_name(&self, member: Member) -> &str {
        &self.hosts[member.host as usize].name
    }

    pub fn has_pending(&self) -> bool {
        self.hosts.iter().any(HostPlan::has_pending)
    }

    /// As [`Plan::has_pending`], without the routine steps.
    pub fn has_changes(&self) -> bool {
        let mut forecasts = self.hosts.iter().flat_map(|host| host.forecasts.iter());
        forecasts.any(|it| it.is_pending() && !it.is_routine())
    }

    /// The hosts that change, by index. Without batches they are all one. With them, a host that
    /// could not be planned keeps its place, if the batches have room for it.
    pub fn batches(&self) -> Vec<Vec<usize>> {
        let changing = self.hosts.iter().filter(|host| host.has_pending()).count();
        let has_room = self.rollout.batch_sizes.iter().sum::<usize>() > changing;
        let is_placed = |host: &HostPlan| host.has_pending() || has_room && host.failure.is_some();
        self.rollout.split((0..self.hosts.len()).filter(|&index| is_placed(&self.hosts[index])))
    }

    /// As [`Plan::batches`], where the other hosts go with the last.
    pub fn all_batches(&self) -> Vec<Vec<usize>> {
        let mut batches = self.batches();
        let placed: BTreeSet<usize> = batches.iter().flatten().copied().collect();
        let mut last = batches.pop().unwrap_or_default();
        last.extend((0..self.hosts.len()).filter(|host| !placed.contains(host)));
        last.sort_unstable();
        batches.push(last);
        batches
    }

    /// Whether apply may have to run the deploy again.
    pub fn needs_program(&self) -> bool {
        self.hosts.iter().any(HostPlan::needs_program)
    }

    /// Whether a host may act on another, or look at one, so that neither may run ahead.
    pub fn reaches_across(&self) -> bool {
        self.hosts.iter().filter(|host| host.needs_visit()).any(|host| {
            host.steps.iter().any(|step| step.is_delegated() || *step.target() == Target::Later)
                || host.log.readings.iter().any(|it| it.is_watched && it.question.host.is_some())
        })
    }

    /// One of the plan's hosts or targets.
    pub fn host(&self, name: &str) -> Option<&HostPlan> {
        self.hosts.iter().chain(&self.targets).find(|host| host.name == name)
    }

    /// The hosts that could not be planned. They count against every `rollout`, which they may be in.
    pub fn unplanned(&self) -> usize {
        self.hosts.iter().filter(|host| host.failure.is_some()).count()
    }

    /// How many batches can run: one with a host that could not be planned is the last.
    pub fn possible_batches(&self) -> usize {
        let has_failed =
            |batch: &Vec<usize>| batch.iter().any(|&at| self.hosts[at].failure.is_some());
        let batches = self.batches();
        let last =
            batches.iter().position(has_failed).filter(|_| self.rollout.max_failures.is_none());
        last.map_or(batches.len(), |last| last + 1)
    }

    /// Whether apply goes to `host`. A saved plan keeps nothing of a secret's value, so only the host
    /// can tell whether it still has the present one.
    pub fn visits(&self, host: &HostPlan) -> bool {
        host.needs_visit() || self.saved_as.is_some() && host.uses_secrets()
    }

    /// The name under which `host` keeps track of this plan: only a saved one, that changes it.
    pub(crate) fn recorded_as(&self, host: &HostPlan) -> Option<Digest> {
        self.saved_as.filter(|_| host.has_pending())
    }

    pub fn check_applicable(&self) -> Result<(), Diagnostic> {
        match self.offline {
            true => Err(Diagnostic::new("this plan was made offline, and cannot be applied")
                .hint("plan again without `--offline` or `--replay`")),
            false => Ok(()),
        }
    }

    /// Whether a step or a fact holds a value that no output shows.
    pub fn has_hidden(&self) -> bool {
        self.hosts.iter().any(|host| {
            host.steps.iter().any(|step| step.record.has_hidden())
                || host.log.readings.iter().any(|it| !it.question.call().hidden().is_empty())
        })
    }

    /// The secrets that an apply will fetch.
    pub fn secrets(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for host in self.hosts.iter().filter(|host| self.visits(host)).chain(&self.targets) {
            let steps = host.steps.iter().filter(|step| !step.is_left_out());
            let of_steps = steps.flat_map(|step| step.record.secrets());
            let passwords = host.access.iter().flat_map(|access| access.connection.secrets.names());
            names.extend(of_steps.chain(passwords).map(String::as_str));
        }
        names
    }

    pub fn has_failures(&self) -> bool {
        self.hosts.iter().any(|host| host.failure.is_some())
    }
}

impl HostPlan {
    pub fn has_pending(&self) -> bool {
        self.forecasts.iter().any(Forecast::is_pending)
    }

    /// How many of its steps are the deploy's, and not `--prune`'s.
    pub(crate) fn own_steps(&self) -> usize {
        self.steps.len().saturating_sub(self.ownership.as_ref().map_or(0, |it| it.pruning))
    }

    /// Its ledger must be written, though apply may have nothing else to do there.
    pub(crate) fn has_outdated_ledger(&self) -> bool {
        self.ownership.as_ref().is_some_and(|it| it.is_outdated)
    }

    /// It has a `later` block to decide, or a fact to read again.
    pub fn needs_program(&self) -> bool {
        let is_later = |step: &Step| *step.target() == Target::Later;
        self.watches_facts() || self.needs_visit() && self.steps.iter().any(is_later)
    }

    fn watches_facts(&self) -> bool {
        self.log.readings.iter().any(|it| it.is_watched)
    }

    pub(crate) fn uses_secrets(&self) -> bool {
        self.steps.iter().any(|step| !step.record.secrets().is_empty() && !step.is_left_out())
    }

    /// A warning, if `will-change` was asked about the step and turned out wrong.
    pub(crate) fn wrong_guess(&self, step: &Step, changed: bool) -> Option<Message> {
        self.guesses.get(&step.id()).filter(|&&guess| guess != changed)?;
        let (said, did) = if changed { ("would not", "did") } else { ("would", "did not") };
        let text = format!(
            "`will-change` told the deploy that \"{}\" {said} change, but it {did}",
            step.record.label()
        );
        Some(Message::warning(Diagnostic::new(text).at(&step.source)))
    }

    /// The steps with `run_once` that fall to this host, each as the target of the other hosts' twins.
    pub(crate) fn held_once(&self, outcome: impl Fn(usize) -> Outcome) -> Vec<(once::Key, Target)> {
        let own = once::elected(&self.steps)
            .into_iter()
            .filter(|(at, _)| self.steps[*at].shared_outcome().is_none());
        let target = |at: usize| Target::OtherHost {
            host: self.name.as_str().into(),
            step: self.steps[at].id(),
            expected: outcome(at),
        };
        own.map(|(at, key)| (key, target(at))).collect()
    }

    /// Whether apply has anything to do there, if only to clear a note or to read a fact again.
    pub fn needs_visit(&self) -> bool {
        self.has_pending() || !self.notes.is_empty() || self.watches_facts()
    }
}

impl Access {
    pub(crate) fn of(inventory: &Inventory, id: HostId, sudo: bool) -> Result<Access, Diagnostic> {
        let (mut connection, data) = (inventory.connection(id)?, inventory.data(id)?);
        connection.privilege.sudo |= sudo;
        let folder = |key: &str| match data.get(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::Text(path))
                if (path.starts_with('/') || HostPath::new(path).has_drive())
                    && !path.contains('\0') =>
            {
                Ok(Some(path.clone()))
            }
            Some(other) => Err(Diagnostic::new(format!(
                "`{key}` must be an absolute path, not {}",
                other.describe()
            ))),
        };
        let (state_dir, lock_dir) = (folder("plan_state_dir")?, folder("plan_lock_dir")?);
        Ok(Access { connection, state_dir, lock_dir })
    }

    /// For steps that do not set their own.
    pub fn privilege(&self) -> Privilege {
        let usual = &self.connection.privilege;
        let elevation = match (usual.sudo, usual.doas) {
            (true, _) => Some(Elevation::Sudo { user: usual.sudo_user.clone() }),
            (false, true) => Some(Elevation::Doas { user: usual.doas_user.clone() }),
            (false, false) => None,
        };
        Privilege { elevation, su_user: usual.su_user.clone() }
    }
}

impl Failure {
    pub(crate) fn of_step(step: &Step, error: Diagnostic) -> Failure {
        Failure { step: Some(step.record.label().to_owned()), ..error.at(&step.source).into() }
    }

    pub(crate) fn with(self, drift: Drift) -> Failure {
        Failure { drift: Some(drift.into()), ..self }
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Failure {
        Failure { step: None, error, drift: None }
    }
}

impl Message {
    pub(crate) fn warning(text: Diagnostic) -> Message {
        Message { level: Level::Warning, text }
    }
}

//! One host's evaluation, and all of it that asks the host: facts, and the check at the end.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use plan_core::{Diagnostic, Forecast, Map, Source, Value};
use plan_inventory::HostId;
use plan_ops::simulate::{FactRead, PendingChanges, Prediction, read_fact};
use plan_ops::{grants, registry};
use plan_sandbox::{Stopwatch, Usage};

use super::caller::{Caller, Leaves};
use super::guesses::Guesser;
use super::recordings::{self, Recordings};
use super::{Interner, Run};
use crate::check::{Checked, Checker};
use crate::store::Bill;
use crate::{Access, Failure, HostPlan, Message, Session};

pub struct Evaluation {
    pub(super) run: Arc<Run>,
    pub(super) id: HostId,
    pub(super) caller: Caller,
    pub(super) leaves: Leaves,
    /// One for each module.
    pub(super) usage: Vec<Usage>,
    /// That of the guest that is running.
    pub(super) stopwatch: Stopwatch,
    /// For archives and folders: one for the deploy, and then one for each module.
    pub(super) bills: RefCell<Vec<Bill>>,
    pub(super) guesser: Guesser,
    /// Grants depend on it, though an offline plan keeps none.
    pub(super) offline_access: Option<Arc<Access>>,
    pub host: HostPlan,
    pub session: Option<Box<Session>>,
    pub interner: Interner,
    facts: Vec<FactUse>,
    pub(super) rendered_bytes: Cell<u64>,
    /// The call that is being admitted has read this host's data, or counts against its limits.
    pub(super) is_hosts_own: Cell<bool>,
    /// The last key of a host's data that the guest asked for in vain.
    pub(super) missing_key: Cell<Option<(HostId, String)>>,
}

struct FactUse {
    name: String,
    source: Source,
    /// How many steps there were when it was read.
    after: usize,
    read: FactRead,
    /// The guest takes it for the state after those steps.
    wants_current: bool,
}

impl Evaluation {
    pub fn new(
        run: Arc<Run>,
        id: HostId,
        host: HostPlan,
        session: Option<Box<Session>>,
        interner: Interner,
    ) -> Evaluation {
        Evaluation {
            caller: Caller::default(),
            leaves: Leaves::default(),
            usage: vec![Usage::default(); run.request.modules.len()],
            stopwatch: Stopwatch::default(),
            bills: vec![Bill::default(); 1 + run.request.modules.len()].into(),
            guesser: Guesser::default(),
            offline_access: None,
            run,
            id,
            host,
            session,
            interner,
            facts: Vec::new(),
            rendered_bytes: Cell::new(0),
            is_hosts_own: Cell::new(false),
            missing_key: Cell::default(),
        }
    }

    /// Gives every step its forecast.
    pub async fn detect(&mut self) -> Result<(), Failure> {
        self.guesser = Guesser::default();
        self.fetch_secrets().await?;
        let Checked { simulation, state, owed } = self.check().await?;
        let host = &mut self.host;
        if let Some((position, error)) =
            simulation.failed.and_then(|at| Some((at, simulation.predictions[at].error.clone()?)))
        {
            return Err(Failure::of_step(&host.steps[position], *error));
        }
        if let (Some(Recordings::Record(folder)), Some(session)) =
            (&self.run.request.recordings, &mut self.session)
        {
            let subjects = || {
                let steps = simulation.predictions.iter();
                let subjects = steps.filter_map(|step| Some((&step.privilege, step.subject()?)));
                subjects.filter(|(_, path)| !simulation.sealed.contains(path))
            };
            session.settle(|answers| answers.want_contents(subjects())).await?;
            recordings::write(folder, &host.name, session, &simulation.sealed)?;
        }
        let last_read = self.facts.last().map_or(0, |fact| fact.after);
        let changes = PendingChanges::of(&simulation.predictions[..last_read]);
        let stale_facts = self.facts.iter().filter_map(|fact| {
            let surely = changes.first_sure(&fact.read, fact.after);
            let maybe = || changes.last_possible(&fact.read, fact.after);
            let step = surely.or_else(|| fact.wants_current.then(maybe)?)?;
            let message = format!(
                "{} describes the host before the run, but \"{}\" {} that first",
                fact.name,
                host.steps[step].record.label(),
                if surely.is_some() { "changes" } else { "may change" },
            );
            Some(Diagnostic::new(message).at(&fact.source))
        });
        let warnings = stale_facts.chain(simulation.warnings.iter().cloned());
        host.messages.extend(warnings.chain(owed.warnings(&host.steps)).map(Message::warning));
        host.preconditions = simulation.preconditions();
        host.notes = state.notes.into_keys().collect();
        host.serial = state.serial;
        host.steps.shrink_to_fit();
        let shared = |Prediction { forecast, .. }| Forecast {
            detail: forecast.detail.map(|detail| self.interner.detail(detail)),
            ..forecast
        };
        host.forecasts = simulation.predictions.into_iter().map(shared).collect();
        Ok(())
    }

    /// Only once the deploy has ended.
    pub async fn fetch_secrets(&mut self) -> Result<(), Diagnostic> {
        let Some(session) = &mut self.session else { return Ok(()) };
        session.fetch_secrets(&self.host.steps).await
    }

    async fn check(&mut self) -> Result<Checked, Diagnostic> {
        self.run.election.settle(self.id, &mut self.host.steps).await;
        let (site, store) = (&self.run.request.site, &*self.run.library.store);
        let checker = Checker { site, store, host: &self.host, diffs: self.run.request.diffs };
        match self.session.as_deref_mut() {
            Some(session) => checker.run(session).await,
            None => checker.run_offline(&mut self.interner.predictions),
        }
    }

    /// An instance owns its services, so a module's gets all of this until it ends.
    pub(super) fn lend(&mut self) -> Evaluation {
        let host = HostPlan { name: self.host.name.clone(), ..HostPlan::default() };
        let stand_in = Evaluation::new(self.run.clone(), self.id, host, None, Interner::default());
        std::mem::replace(self, stand_in)
    }

    pub(super) async fn read_fact(
        &mut self,
        name: String,
        args: Map,
        mut options: Map,
        source: Source,
    ) -> Result<Value, Diagnostic> {
        let wants_current = options.remove("wants_current") == Some(Value::Bool(true));
        let (fact, options) = match self.caller.origin().cloned() {
            Some(origin) => {
                grants::check_fact(&origin, &name, args.clone())?;
                let options = self.granted_options(&origin, &name, options)?;
                let (fact, options) = registry::decode_fact(&name, args.clone(), options)?;
                (grants::granted_fact(origin, &name, args, fact)?, options)
            }
            None => registry::decode_fact(&name, args, options)?,
        };
        let offline = || {
            Diagnostic::new(format!("the deploy asks for the fact {name}, and this run is offline"))
                .hint("run without `--offline`")
        };
        let session = self.session.as_deref_mut().ok_or_else(offline)?;
        let read =
            session.settle_with(&self.run.library.store, |it| read_fact(it, &fact, &options));
        let (value, read) =
            read.await?.map_err(|error| match error.message.starts_with(&name) {
                true => error,
                false => error.context(&name),
            })?;
        let after = self.host.steps.len();
        self.facts.push(FactUse { name, source, after, read, wants_current });
        Ok(value)
    }
}

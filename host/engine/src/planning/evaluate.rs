//! Serves one host's guest, collects what it emits, and then has that checked.

use std::cell::Cell;
use std::sync::Arc;

use plan_core::grants::{Grant, Need};
use plan_core::{Condition, Diagnostic, Digest, Entry, Forecast, Map, Record, Source, Value, text};
use plan_inventory::{HostId, UNAVAILABLE};
use plan_ops::model::{Context, Diffs};
use plan_ops::simulate::{FactRead, Prediction, read_fact};
use plan_ops::{Excludes, Sources, Templates, catalogue, grants};
use plan_sandbox::{Level, Limits, ModuleCall, Pending, Services, Usage};

use super::caller::{Caller, Handle, Leaves};
use super::module_calls::unavailable;
use super::recordings::{self, Recordings};
use super::{Checked, Checker, Interner, Run};
use crate::store::Library;
use crate::{Access, Failure, HostPlan, Message, Session};

pub struct Evaluation {
    pub(super) run: Arc<Run>,
    pub(super) id: HostId,
    pub(super) caller: Caller,
    pub(super) leaves: Leaves,
    /// One for each module.
    pub(super) usage: Vec<Usage>,
    /// Grants depend on it, though an offline plan keeps none.
    pub(super) offline_access: Option<Arc<Access>>,
    pub host: HostPlan,
    pub session: Option<Box<Session>>,
    pub interner: Interner,
    facts: Vec<FactUse>,
    rendered_bytes: Cell<u64>,
    /// The call that is being admitted has read this host's data, or counts against its limits.
    is_hosts_own: Cell<bool>,
}

struct FactUse {
    name: String,
    source: Source,
    /// How many entries there were when it was read.
    after: usize,
    read: FactRead,
    /// The guest takes it for the state after those entries.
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
            offline_access: None,
            run,
            id,
            host,
            session,
            interner,
            facts: Vec::new(),
            rendered_bytes: Cell::new(0),
            is_hosts_own: Cell::new(false),
        }
    }

    /// Gives every entry its forecast.
    pub async fn detect(&mut self) -> Result<(), Failure> {
        self.fetch_secrets().await?;
        let Checked { simulation, state, owed } = self.check(self.run.request.diffs).await?;
        let host = &mut self.host;
        if let Some((position, error)) =
            simulation.failed.and_then(|at| Some((at, simulation.predictions[at].error.clone()?)))
        {
            return Err(Failure::of_step(&host.entries[position], *error));
        }
        if let (Some(Recordings::Record(folder)), Some(session)) =
            (&self.run.request.recordings, &self.session)
        {
            recordings::write(folder, &host.name, session, &simulation.sealed)?;
        }
        let stale_facts = self.facts.iter().filter_map(|fact| {
            let earlier = &simulation.predictions[..fact.after];
            let surely = earlier.iter().position(|step| step.changes(&fact.read));
            let maybe = || earlier.iter().rposition(|step| step.may_change(&fact.read));
            let step = surely.or_else(|| fact.wants_current.then(maybe)?)?;
            let message = format!(
                "{} describes the host before the run, but \"{}\" {} that first",
                fact.name,
                host.entries[step].record.label(),
                if surely.is_some() { "changes" } else { "may change" },
            );
            Some(Diagnostic::new(message).at(&fact.source))
        });
        let warnings: Vec<Diagnostic> =
            stale_facts.chain(simulation.warnings.iter().cloned()).chain(owed.warnings()).collect();
        host.messages.extend(warnings.into_iter().map(Message::warning));
        host.basis = simulation.basis();
        host.notes = state.notes.into_iter().map(|(name, _)| name).collect();
        host.serial = state.serial;
        host.entries.shrink_to_fit();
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
        session.fetch_secrets(&self.host.entries).await
    }

    async fn check(&mut self, diffs: Diffs) -> Result<Checked, Diagnostic> {
        self.run.election.settle(self.id, &mut self.host.entries).await;
        let (site, store) = (&self.run.request.site, &*self.run.library.store);
        let checker =
            Checker { site, store, host: &self.host.name, entries: &self.host.entries, diffs };
        match self.session.as_deref_mut() {
            Some(session) => checker.run(session).await,
            None => checker.run_offline(&mut self.interner.predictions),
        }
    }

    fn find(&self, host: Option<&str>) -> Result<HostId, Diagnostic> {
        let Some(name) = host.filter(|name| *name != self.host.name) else { return Ok(self.id) };
        self.caller.require(|| Need::any(Grant::Inventory))?;
        let unknown =
            || Diagnostic::new(format!("the inventory has no host `{}`", text::shorten(name, 80)));
        self.run.request.inventory.find(name).ok_or_else(unknown)
    }

    /// The project of the guest that is running.
    fn library(&self) -> &Library {
        let module = self.caller.module.as_ref();
        module.map_or(&self.run.library, |within| &self.run.module_libraries[within.index])
    }

    fn limits(&self) -> &Limits {
        let (request, module) = (&self.run.request, self.caller.module.as_ref());
        module.map_or(&request.inputs.limits, |within| &request.modules[within.index].limits)
    }

    /// A call that another host has made gives the same record, unless it looks at its host.
    fn admit(&mut self, kind: String, args: Map, options: Map) -> Result<Arc<Record>, Diagnostic> {
        if let Some(record) = self.interner.admitted(&kind, &args, &options) {
            return Ok(record);
        }
        self.is_hosts_own.set(false);
        let record = catalogue::admit(kind, args, options, self)?;
        let record = self.interner.record(record);
        if !self.is_hosts_own.get() {
            self.interner.remember_admitted(record.clone());
        }
        Ok(record)
    }

    fn push(&mut self, record: Arc<Record>, at: &Source, when: Option<Condition>) -> u32 {
        let origin = self.caller.origin().cloned();
        let source = match origin {
            Some(_) => self.interner.source(&self.caller.source(at)),
            None => self.interner.source(at),
        };
        self.host.entries.push(Entry { record, source, when: when.map(Box::new), origin });
        self.host.entries.len() as u32 - 1
    }

    /// An instance owns its services, so a module's gets all of this until it ends.
    pub(super) fn lend(&mut self) -> Evaluation {
        let host = HostPlan { name: self.host.name.clone(), ..HostPlan::default() };
        let stand_in = Evaluation::new(self.run.clone(), self.id, host, None, Interner::default());
        std::mem::replace(self, stand_in)
    }

    async fn read_fact(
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
                let (fact, options) = catalogue::decode_fact(&name, args.clone(), options)?;
                (catalogue::fence_fact(origin, &name, args, fact)?, options)
            }
            None => catalogue::decode_fact(&name, args, options)?,
        };
        let offline = || {
            Diagnostic::new(format!("the deploy asks for the fact {name}, and this run is offline"))
                .hint("run without `--offline`")
        };
        let session = self.session.as_deref_mut().ok_or_else(offline)?;
        let (privilege, blobs) = (session.access.privilege(), &*self.run.library.store);
        let read = session.settle(|answers| {
            read_fact(
                Context { answers, blobs, privilege: &privilege, diffs: Diffs::None },
                &fact,
                &options,
            )
        });
        let (value, read) =
            read.await?.map_err(|error| match error.message.starts_with(&name) {
                true => error,
                false => error.context(&name),
            })?;
        self.facts.push(FactUse {
            name,
            source,
            after: self.host.entries.len(),
            read,
            wants_current,
        });
        Ok(value)
    }

    async fn guess(&mut self, step: u32) -> Result<bool, Diagnostic> {
        let positions = self.caller.handle(step.into(), "will-change")?.positions();
        let single = Some(positions.start).filter(|_| positions.len() == 1);
        if let Some(&guess) = single.and_then(|position| self.host.guesses.get(&position)) {
            return Ok(guess);
        }
        let simulation = self.check(Diffs::None).await?.simulation;
        // The answers to enough patterns would spell out a file.
        if let Some(within) = &self.caller.module
            && let Some(own) = simulation.predictions.get(within.first_step..positions.end)
            && !own
                .iter()
                .filter_map(|step| step.subject())
                .all(|path| grants::may_read(&within.origin, path))
        {
            return Ok(true);
        }
        let guess = simulation
            .predictions
            .get(positions)
            .is_none_or(|steps| steps.iter().any(|step| step.forecast.is_pending()));
        self.host.guesses.extend(single.map(|position| (position, guess)));
        Ok(guess)
    }
}

impl Services for Evaluation {
    fn name(&self) -> &str {
        &self.host.name
    }

    fn hosts(&self, group: Option<&str>) -> Result<Vec<String>, Diagnostic> {
        self.caller.require(|| Need::any(Grant::Inventory))?;
        let inventory = &self.run.request.inventory;
        let hosts = group.map_or_else(
            || inventory.hosts().collect(),
            |group| inventory.group(group).unwrap_or_default(),
        );
        Ok(hosts.into_iter().map(|id| inventory.name(id).to_owned()).collect())
    }

    fn groups(&self, host: Option<&str>) -> Result<Vec<String>, Diagnostic> {
        self.caller.require(|| Need::any(Grant::Inventory))?;
        Ok(self
            .run
            .request
            .inventory
            .groups(self.find(host)?)
            .into_iter()
            .map(str::to_owned)
            .collect())
    }

    fn data(&self, host: Option<&str>, key: Option<&str>) -> Result<Option<Value>, Diagnostic> {
        let (inventory, id) = (&self.run.request.inventory, self.find(host)?);
        let data = inventory.data(id)?;
        let Some(key) = key else { return Ok(Some(Value::Map(self.granted_data(&data)))) };
        self.caller.require(|| Need::new(Grant::Data, key))?;
        match data.get(key) {
            Some(Value::Tagged(tag, why)) if tag == UNAVAILABLE => {
                Err(Diagnostic::new(why.as_text().unwrap_or(UNAVAILABLE)))
            }
            Some(value) => Ok(Some(value.clone())),
            // Taking it for unset could quietly deploy a default in place of a secret.
            None => match inventory.encrypted_files(id)?.first() {
                Some(file) => Err(Diagnostic::new(format!(
                    "`{key}` may be set in {}, which Ansible Vault encrypts",
                    file.display()
                ))),
                None => Ok(None),
            },
        }
    }

    fn emit(
        &mut self,
        kind: String,
        args: Map,
        mut options: Map,
        at: &Source,
    ) -> Result<u32, Diagnostic> {
        let when = self.caller.take_condition(&mut options, &self.leaves)?;
        let record = match self.caller.origin().cloned() {
            Some(origin) => {
                let record = self.admit_granted(&origin, kind, args, options)?;
                self.interner.record(record)
            }
            None => self.admit(kind, args, options)?,
        };
        for name in record.secrets() {
            self.run.request.secrets.source(name)?;
        }
        self.limits().check_record_bytes(self.rendered_bytes.get())?;
        let position = self.push(record, at, when);
        Ok(self.caller.hand_out(Handle::Step(position)))
    }

    fn section(&mut self, name: String, at: &Source) -> Result<(), Diagnostic> {
        if let Some(origin) = self.caller.origin() {
            return Err(Diagnostic::new(format!(
                "module `{}` may not start a section",
                origin.label()
            ))
            .hint("sections order all hosts, so only the deploy has them"));
        }
        let record = self.interner.record(Record::section(name));
        self.push(record, at, None);
        Ok(())
    }

    fn fact(&mut self, name: String, args: Map, options: Map, at: Source) -> Pending<'_, Value> {
        Box::pin(self.read_fact(name, args, options, at))
    }

    fn will_change(&mut self, step: u32) -> Pending<'_, bool> {
        Box::pin(self.guess(step))
    }

    fn module_operation(&mut self, call: ModuleCall) -> Pending<'_, (Value, u32)> {
        Box::pin(async move {
            let (value, handle) = self.run_module(call, false).await?;
            Ok((value, self.caller.hand_out(handle)))
        })
    }

    fn module_fact(&mut self, call: ModuleCall) -> Pending<'_, Value> {
        Box::pin(async move { Ok(self.run_module(call, true).await?.0) })
    }

    fn log(&mut self, level: Level, text: Diagnostic) {
        let text = self.caller.module.iter().fold(text, |text, within| text.context(&within.call));
        self.host.messages.push(Message { level, text });
    }
}

impl Sources for Evaluation {
    fn file(&self, path: &str) -> Result<Digest, Diagnostic> {
        self.library().file(path)
    }

    fn tree(&self, path: &str, excludes: &Excludes) -> Result<Digest, Diagnostic> {
        self.library().tree(path, excludes)
    }

    fn archive(&self, path: &str, strip_components: u32) -> Result<Digest, Diagnostic> {
        self.library().archive(path, strip_components)
    }

    fn keep(&self, bytes: Vec<u8>) -> Digest {
        self.is_hosts_own.set(true);
        self.rendered_bytes.update(|total| total + bytes.len() as u64);
        self.run.library.store.keep(bytes)
    }

    fn templates(&self) -> &Templates {
        &self.library().templates
    }

    fn host(&self) -> Result<Map, Diagnostic> {
        self.is_hosts_own.set(true);
        let groups = self.groups(None).map_or_else(unavailable, Value::from_iter);
        let data = self.data(None, None)?;
        Ok(Map::new().with("name", self.name()).with("groups", groups).with("data", data))
    }
}

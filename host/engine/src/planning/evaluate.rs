//! Serves one host's guest, collects what it emits, and then has that checked.

use std::cell::Cell;
use std::sync::Arc;

use plan_core::{Condition, Diagnostic, Digest, Entry, Map, Record, Source, Value, text};
use plan_inventory::{HostId, UNAVAILABLE};
use plan_ops::model::{Context, Diffs};
use plan_ops::simulate::{FactRead, read_fact};
use plan_ops::{Excludes, Sources, Templates, catalogue};
use plan_sandbox::{Level, Pending, Services};

use super::{Checked, Checker, Interner, Run};
use crate::{Failure, HostPlan, Message, Session};

pub struct Evaluation {
    run: Arc<Run>,
    id: HostId,
    pub host: HostPlan,
    pub session: Option<Box<Session>>,
    pub interner: Interner,
    facts: Vec<FactUse>,
    rendered_bytes: Cell<u64>,
}

struct FactUse {
    name: String,
    source: Source,
    /// How many entries there were when it was read.
    after: usize,
    read: FactRead,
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
            run,
            id,
            host,
            session,
            interner,
            facts: Vec::new(),
            rendered_bytes: Cell::new(0),
        }
    }

    /// Gives every entry its forecast.
    pub async fn detect(&mut self) -> Result<(), Failure> {
        let Checked { simulation, state, owed } = self.check(self.run.request.diffs).await?;
        let host = &mut self.host;
        if let Some((position, error)) =
            simulation.failed.and_then(|at| Some((at, simulation.predictions[at].error.clone()?)))
        {
            return Err(Failure::of_step(&host.entries[position], *error));
        }
        let stale_facts = self.facts.iter().filter_map(|fact| {
            let step = simulation.predictions[..fact.after]
                .iter()
                .position(|prediction| prediction.changes(&fact.read))?;
            let message = format!(
                "{} describes the host before the run, but \"{}\" changes that first",
                fact.name,
                host.entries[step].record.label()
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
        host.forecasts =
            simulation.predictions.into_iter().map(|prediction| prediction.forecast).collect();
        host.forecasts.shrink_to_fit();
        for forecast in &mut host.forecasts {
            forecast.detail = forecast.detail.take().map(|detail| self.interner.detail(detail));
        }
        Ok(())
    }

    async fn check(&mut self, diffs: Diffs) -> Result<Checked, Diagnostic> {
        let (site, store) = (&self.run.request.site, &*self.run.library.store);
        let checker =
            Checker { site, store, host: &self.host.name, entries: &self.host.entries, diffs };
        checker.run(self.session.as_deref_mut()).await
    }

    fn find(&self, host: Option<&str>) -> Result<HostId, Diagnostic> {
        let Some(name) = host else { return Ok(self.id) };
        let unknown =
            || Diagnostic::new(format!("the inventory has no host `{}`", text::shorten(name, 80)));
        self.run.request.inventory.find(name).ok_or_else(unknown)
    }

    fn position(&self, handle: i64) -> Option<u32> {
        let position = u32::try_from(handle).ok()?;
        self.host
            .entries
            .get(position as usize)
            .filter(|entry| !entry.record.is_section())
            .map(|_| position)
    }

    fn push(&mut self, record: Record, at: &Source, when: Option<Condition>) -> u32 {
        let (record, source) = (self.interner.record(record), self.interner.source(at));
        self.host.entries.push(Entry { record, source, when: when.map(Box::new) });
        self.host.entries.len() as u32 - 1
    }

    async fn read_fact(
        &mut self,
        name: String,
        args: Map,
        options: Map,
        source: Source,
    ) -> Result<Value, Diagnostic> {
        let (fact, options) = catalogue::decode_fact(&name, args, options)?;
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
        let (value, read) = read.await?.map_err(|error| error.context(&name))?;
        self.facts.push(FactUse { name, source, after: self.host.entries.len(), read });
        Ok(value)
    }

    async fn guess(&mut self, step: u32) -> Result<bool, Diagnostic> {
        let unknown =
            || Diagnostic::new(format!("`will-change` names {step}, which is no earlier step"));
        let position = self.position(step.into()).ok_or_else(unknown)? as usize;
        if let Some(&guess) = self.host.guesses.get(&position) {
            return Ok(guess);
        }
        let simulation = self.check(Diffs::None).await?.simulation;
        let guess = simulation
            .predictions
            .get(position)
            .is_none_or(|prediction| prediction.forecast.is_pending());
        self.host.guesses.insert(position, guess);
        Ok(guess)
    }
}

impl Services for Evaluation {
    fn name(&self) -> &str {
        &self.host.name
    }

    fn hosts(&self, group: Option<&str>) -> Vec<String> {
        let inventory = &self.run.request.inventory;
        let hosts = group.map_or_else(
            || inventory.hosts().collect(),
            |group| inventory.group(group).unwrap_or_default(),
        );
        hosts.into_iter().map(|id| inventory.name(id).to_owned()).collect()
    }

    fn groups(&self, host: Option<&str>) -> Result<Vec<String>, Diagnostic> {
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
        let Some(key) = key else { return Ok(Some(Value::Map(data.as_ref().clone()))) };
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
        let when = options.remove("when").filter(|when| *when != Value::Null);
        let when = when
            .map(|when| Condition::from_value(&when, &|handle| self.position(handle)))
            .transpose()?;
        let record = catalogue::admit(kind, args, options, self)?;
        self.run.request.inputs.limits.check_record_bytes(self.rendered_bytes.get())?;
        Ok(self.push(record, at, when))
    }

    fn section(&mut self, name: String, at: &Source) -> Result<(), Diagnostic> {
        self.push(Record::section(name), at, None);
        Ok(())
    }

    fn fact(&mut self, name: String, args: Map, options: Map, at: Source) -> Pending<'_, Value> {
        Box::pin(self.read_fact(name, args, options, at))
    }

    fn will_change(&mut self, step: u32) -> Pending<'_, bool> {
        Box::pin(self.guess(step))
    }

    fn log(&mut self, level: Level, text: Diagnostic) {
        self.host.messages.push(Message { level, text });
    }
}

impl Sources for Evaluation {
    fn file(&self, path: &str) -> Result<Digest, Diagnostic> {
        self.run.library.file(path)
    }

    fn tree(&self, path: &str, excludes: &Excludes) -> Result<Digest, Diagnostic> {
        self.run.library.tree(path, excludes)
    }

    fn archive(&self, path: &str, strip_components: u32) -> Result<Digest, Diagnostic> {
        self.run.library.archive(path, strip_components)
    }

    fn keep(&self, bytes: Vec<u8>) -> Digest {
        self.rendered_bytes.update(|total| total + bytes.len() as u64);
        self.run.library.store.keep(bytes)
    }

    fn templates(&self) -> &Templates {
        &self.run.library.templates
    }

    fn host(&self) -> Result<Map, Diagnostic> {
        let (groups, data) = (Value::from_iter(self.groups(None)?), self.data(None, None)?);
        Ok(Map::new().with("name", self.name()).with("groups", groups).with("data", data))
    }
}

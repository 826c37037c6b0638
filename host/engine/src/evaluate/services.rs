//! Serves one host's guest: the inventory, the project, and the steps that it emits.

use std::sync::Arc;

use plan_core::grants::{Grant, Permission};
use plan_core::{
    Condition, Diagnostic, Digest, Map, Marker, Outcome, Record, Source, Step, Target, Value,
};
use plan_data::scalars::UNAVAILABLE;
use plan_data::templates::TemplateJob;
use plan_inventory::HostId;
use plan_ops::schema::Composed;
use plan_ops::{Excludes, Sources, registry};
use plan_sandbox::{Emission, FactCall, Level, ModuleCall, Moment, Pending, Services, Stopwatch};

use super::caller::Handle;
use super::filter::take_tags;
use super::module_calls::unavailable;
use super::{Evaluation, Mode};
use crate::Message;
use crate::store::{Library, Reading};

impl Evaluation {
    fn find(&self, host: Option<&str>) -> Result<HostId, Diagnostic> {
        let Some(name) = host.filter(|name| *name != self.host.name) else { return Ok(self.id) };
        self.caller.require(|| Permission::any(Grant::Inventory))?;
        self.program.inventory.find(name).ok_or_else(|| self.program.unknown_host(name))
    }

    /// The project of the guest that is running.
    pub(super) fn library(&self) -> &Library {
        let module = self.caller.module.as_ref();
        module.map_or(&self.program.libraries.own, |within| {
            &self.program.libraries.of_modules[within.index]
        })
    }

    /// Charges the guest for a reading, as if no other host had asked for it.
    fn pay(&self, reading: Reading) -> Result<Digest, Diagnostic> {
        if !reading.is_free() {
            self.is_hosts_own.set(true);
            let guest = self.caller.module.as_ref().map_or(0, |within| within.index + 1);
            self.bills.borrow_mut()[guest].add(reading, &self.stopwatch, &self.library().limits)?;
        }
        Ok(reading.digest)
    }

    pub(super) fn admit_for_caller(
        &mut self,
        kind: String,
        args: Map,
        options: Map,
    ) -> Result<Arc<Record>, Diagnostic> {
        let Some(origin) = self.caller.origin().cloned() else {
            return self.admit(kind, args, options);
        };
        let record = self.admit_granted(&origin, kind, args, options)?;
        Ok(self.interner.record(record))
    }

    /// A call that another host has made gives the same record, unless it looks at its host.
    fn admit(
        &mut self,
        kind: String,
        args: Map,
        mut options: Map,
    ) -> Result<Arc<Record>, Diagnostic> {
        self.settle_target(&mut options)?;
        if let Some(record) = self.interner.admitted(&kind, &args, &options) {
            return Ok(record);
        }
        self.is_hosts_own.set(false);
        let record = registry::admit(kind, args, options, self)?;
        let record = self.interner.record(record);
        if !self.is_hosts_own.get() {
            self.interner.remember_admitted(record.clone());
        }
        Ok(record)
    }

    /// Checks a step's `on`. Its own host needs none, so that the step has one id either way.
    pub(super) fn settle_target(&self, options: &mut Map) -> Result<(), Diagnostic> {
        let Some(on) = options.get("on").and_then(Value::as_text) else { return Ok(()) };
        if on == self.host.name {
            options.remove("on");
            return Ok(());
        }
        self.program.reach(&self.host.name, on).map(drop)
    }

    /// Takes what is no part of a record out of a step's options.
    pub(super) fn take_when_and_tags(
        &mut self,
        kind: &str,
        options: &mut Map,
    ) -> Result<(Option<Condition>, Vec<String>), Diagnostic> {
        self.blocks.admit(None)?;
        self.blocks.note_step();
        Ok((self.caller.take_condition(options, &self.leaves)?, take_tags(kind, options)?))
    }

    pub(super) fn add_step(
        &mut self,
        record: Arc<Record>,
        (when, tags): (Option<Condition>, Vec<String>),
        at: &Source,
    ) -> Result<u32, Diagnostic> {
        // A step of the plan has been judged, and one that was left out needs no secret.
        let is_new = self.is_live() || matches!(self.mode, Mode::Planning(..));
        for name in record.secrets().iter().filter(|_| is_new) {
            self.program.secrets.check(name)?;
        }
        self.library().limits.check_record_bytes(self.rendered_bytes.get())?;
        let mut step = self.new_step(record, at, when);
        if self.leaves_out(&step, &tags) {
            step.set_target(Target::LeftOut);
        } else if let Some(on) = step.record.on() {
            if self.program.reach.excluded.contains(on) && is_new {
                return Err(Diagnostic::new(format!(
                    "this step runs on {on}, which `--exclude` names"
                ))
                .hint("`--limit` leaves out a host's own steps, and lets others reach it"));
            }
            self.findings.has_delegated = true;
            step.set_target(match Target::of(&step.record) {
                // No model of its target has seen it.
                Target::Delegated { prospect, expected } if self.is_live() => {
                    Target::Delegated { prospect, expected: expected.or(Outcome::CHANGED) }
                }
                target => target,
            });
        }
        let position = self.push(step)?;
        Ok(self.caller.hand_out(Handle::Step(position)))
    }

    pub(super) fn new_step(
        &mut self,
        record: Arc<Record>,
        at: &Source,
        when: Option<Condition>,
    ) -> Step {
        let origin = self.caller.origin().cloned();
        let source = match origin {
            Some(_) => self.interner.source(&self.caller.source(at)),
            None => self.interner.source(at),
        };
        let mut step = Step::new(record, source);
        (step.when, step.origin) = (when.map(Box::new), origin);
        step
    }

    /// Gives its position.
    pub(super) fn push(&mut self, step: Step) -> Result<u32, Diagnostic> {
        let step = match &mut self.mode {
            Mode::Replay(replay) if replay.is_live => step,
            Mode::Replay(replay) => return Ok(replay.expect(&self.host.steps, &step)? as u32),
            _ => self.interner.sequencer.place(step),
        };
        self.host.steps.push(step);
        Ok(self.host.steps.len() as u32 - 1)
    }
}

impl Services for Evaluation {
    fn begin(&mut self, stopwatch: Stopwatch) {
        self.stopwatch = stopwatch;
    }

    fn name(&self) -> &str {
        &self.host.name
    }

    fn hosts(&self, group: Option<&str>) -> Result<Vec<String>, Diagnostic> {
        self.caller.require(|| Permission::any(Grant::Inventory))?;
        let inventory = &self.program.inventory;
        let hosts = match group {
            Some(group) if let Some(pattern) = group.strip_prefix('\0') => {
                inventory.matching(pattern)?
            }
            Some(group) => inventory.group(group).unwrap_or_default(),
            None => inventory.hosts().collect(),
        };
        Ok(hosts.into_iter().map(|id| inventory.name(id).to_owned()).collect())
    }

    fn groups(&self, host: Option<&str>) -> Result<Vec<String>, Diagnostic> {
        self.caller.require(|| Permission::any(Grant::Inventory))?;
        let groups = self.program.inventory.ordered_groups(self.find(host)?);
        Ok(groups.into_iter().map(str::to_owned).collect())
    }

    fn data(&self, host: Option<&str>, key: Option<&str>) -> Result<Option<Value>, Diagnostic> {
        let (inventory, id) = (&self.program.inventory, self.find(host)?);
        let data = inventory.data(id)?;
        let Some(key) = key else { return Ok(Some(Value::Map(self.granted_data(&data)))) };
        self.caller.require(|| Permission::new(Grant::Data, key))?;
        match data.get(key) {
            Some(Value::Tagged(tag, why)) if tag == UNAVAILABLE => {
                Err(Diagnostic::new(why.as_text().unwrap_or(UNAVAILABLE)))
            }
            Some(value) => Ok(Some(value.clone())),
            // Shows `--sudo` to a deploy that asks.
            None if key == "_sudo" && self.program.sudo => Ok(Some(true.into())),
            // Taking it for unset could quietly deploy a default in place of a secret.
            None => match inventory.encrypted_files(id)?.first() {
                Some(file) => Err(Diagnostic::new(format!(
                    "`{key}` may be set in {}, which Ansible Vault encrypts",
                    file.display()
                ))),
                None => {
                    self.missing_key.set(Some((id, key.to_owned())));
                    Ok(None)
                }
            },
        }
    }

    fn layer(&self, kind: &str, name: &str) -> Result<Map, Diagnostic> {
        match self.caller.origin() {
            Some(_) if matches!(kind, "recipes" | "objects") => Ok(Map::new()),
            Some(_) => Err(Diagnostic::new("a module can read only a host's merged data")),
            None => self.program.inventory.layer(kind, name),
        }
    }

    fn emit<'a>(
        &'a mut self,
        kind: String,
        args: Map,
        mut options: Map,
        at: &'a Source,
    ) -> Emission<'a> {
        if self.blocks.has_ended() {
            return Emission::Done(self.skip_step());
        }
        let taken = self.take_when_and_tags(&kind, &mut options);
        if registry::renders_template(&kind) {
            return Emission::Waiting(Box::pin(async move {
                let (taken, record) =
                    (taken?, self.admit_with_facts(kind, args, options, at).await?);
                self.add_step(record, taken, at)
            }));
        }
        Emission::Done(taken.and_then(|taken| {
            let record = self.admit_for_caller(kind, args, options)?;
            self.add_step(record, taken, at)
        }))
    }

    fn is_applying(&self) -> bool {
        matches!(self.mode, Mode::Replay(_))
    }

    fn skip_step(&mut self) -> Result<u32, Diagnostic> {
        let (position, never) = (self.next_position() as u32, Condition::Any(Vec::new()));
        Ok(self.caller.hand_out(Handle::Call(position..position, Some(never.into()))))
    }

    fn section(&mut self, name: String, mut options: Map, at: &Source) -> Result<(), Diagnostic> {
        if let Some(origin) = self.caller.origin() {
            let error =
                Diagnostic::new(format!("module `{}` may not start a section", origin.label()));
            return Err(error.hint("sections order all hosts, so only the deploy has them"));
        }
        self.blocks.admit(Some(Marker::Section))?;
        self.findings.filtering.section_tags = take_tags("a section", &mut options)?;
        if let Some((name, _)) = options.iter().next() {
            return Err(Diagnostic::new(format!("a section has no option `{name}`"))
                .hint("it takes only `tags`"));
        }
        let record =
            self.interner.record(Record::of_marker(Marker::Section, Some(name), Map::new()));
        let step = self.new_step(record, at, None);
        // Its name and tags count, though a heading is never left out.
        self.leaves_out(&step, &[]);
        self.push(step).map(drop)
    }

    fn enter_block<'a>(
        &'a mut self,
        kind: String,
        options: &'a mut Map,
        at: &'a Source,
    ) -> Pending<'a, (u32, bool)> {
        Box::pin(async move { self.enter(&kind, options, at).await })
    }

    fn leave_block(&mut self) -> Result<(), Diagnostic> {
        self.leave()
    }

    fn output(&mut self, step: u32, part: String) -> Pending<'_, Option<Value>> {
        Box::pin(self.read_output(step, part))
    }

    fn facts(&mut self, calls: Vec<FactCall>, of: Moment, at: Source) -> Pending<'_, Vec<Value>> {
        Box::pin(self.read_facts(calls, of, at))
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

    fn mode(&self, path: &str) -> Result<u32, Diagnostic> {
        self.library().mode(path)
    }

    fn tree(&self, path: &str, excludes: &Excludes) -> Result<Digest, Diagnostic> {
        self.pay(self.library().tree(path, excludes)?)
    }

    fn archive(&self, path: &str, strip_components: u32) -> Result<Digest, Diagnostic> {
        self.pay(self.library().archive(path, strip_components)?)
    }

    fn note_if_private(&self, path: &str, is_template: bool, content: Digest, subject: &str) {
        self.library().note_if_private(path, is_template, content, subject);
    }

    fn keep(&self, bytes: Vec<u8>) -> Digest {
        self.is_hosts_own.set(true);
        self.rendered_bytes.update(|total| total + bytes.len() as u64);
        self.program.store().keep(bytes)
    }

    fn render(&self, job: TemplateJob) -> Result<Composed, Diagnostic> {
        self.render_template(job)
    }

    fn host(&self) -> Result<Map, Diagnostic> {
        self.is_hosts_own.set(true);
        let groups = self.groups(None).map_or_else(unavailable, Value::from_iter);
        let data = self.data(None, None)?;
        Ok(Map::new().with("name", self.name()).with("groups", groups).with("data", data))
    }
}

//! Proxmox VE. An id can be taken only once, so a repeated clone to the same id makes nothing.
//!
//! Anyone may take an id first, and ids are used again. So a machine is `plan`'s only while its
//! description holds the mark, and that is read again before each change.

mod agent;
mod api;
mod clone;
mod console;
mod rivals;
mod settings;

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use plan_core::{Diagnostic, Result};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;

pub use api::Api;
pub use settings::{Access, Cloning, check_name};

use crate::http::{self, Cause, Fault};
use crate::journal::JournalEntry;
use crate::machine::Recalled;
use crate::wait::Backoff;
use crate::{Machine, Mark, Patience};
use api::text;

const MARK_PREFIX: &str = "Made by plan: ";
/// Later ones only add fields, so any is read: a machine must never look like a stranger's.
const MARK_FORMAT: u32 = 1;

/// With the id, so that a copy which someone makes of the machine is not taken for it.
#[derive(Serialize, Deserialize)]
struct Written {
    format: u32,
    id: String,
    #[serde(flatten)]
    mark: Mark,
}

pub struct Proxmox {
    api: Api,
    /// Ids that this run has asked for, which `nextid` goes on offering until their clones begin.
    claimed: RefCell<HashSet<u32>>,
    /// With the time that it began.
    last_scan: Mutex<Option<(Instant, rivals::Scan)>>,
}

/// What holds an id.
#[allow(clippy::large_enum_variant, reason = "it is never stored")]
enum Holder {
    Nobody,
    /// A clone in progress, whose description may not be written yet.
    Cloning,
    /// Something that these credentials may not see.
    Hidden,
    Machine(Machine, Value),
}

impl Proxmox {
    pub fn new(api: Api) -> Proxmox {
        Proxmox { api, claimed: RefCell::default(), last_scan: Mutex::default() }
    }

    async fn resources(&self) -> Result<Vec<Value>, Fault> {
        match self.api.get("/cluster/resources", &[("type", "vm")]).await? {
            Value::Array(resources) => Ok(resources),
            _ => Err(Fault::unreadable("it is no list")),
        }
    }

    pub async fn list(&self) -> Result<Vec<Machine>, Fault> {
        Ok(self.scan().await?.into_iter().map(|(machine, _)| machine).collect())
    }

    /// The index lags and has no descriptions, so each machine's own configuration is read too.
    async fn scan(&self) -> Result<Vec<(Machine, Value)>, Fault> {
        let mut resources = self.resources().await?;
        resources.retain(|resource| text(&resource["template"]) != "1");
        resources.sort_by_key(|resource| text(&resource["vmid"]).parse::<u32>().ok());
        let read = futures::stream::iter(&resources).map(|resource| self.read(resource));
        let machines: Vec<_> = read.buffered(8).try_collect().await?;
        let is_listed = |(_, config): &(Machine, Value)| text(&config["template"]) != "1";
        Ok(machines.into_iter().flatten().filter(is_listed).collect())
    }

    async fn read(&self, resource: &Value) -> Result<Option<(Machine, Value)>, Fault> {
        let mut machine = Machine {
            id: text(&resource["vmid"]),
            name: text(&resource["name"]),
            state: text(&resource["status"]),
            location: text(&resource["node"]),
            ..Machine::default()
        };
        // A container is never plan's, but its name and id are taken.
        if resource["type"] != "qemu" {
            return Ok(Some((machine, Value::Null)));
        }
        let config = match self.api.get(&path(&machine, "/config"), &[]).await {
            Err(fault) if fault.message.contains("does not exist") => return Ok(None),
            config => config.map_err(|fault| {
                let message = format!("{} on {}: {}", machine.id, machine.location, fault.message);
                Fault { message, ..fault }
            })?,
        };
        machine.mark = mark_in(&text(&config["description"]), &machine.id);
        machine.name = text(&config["name"]);
        machine.is_protected = text(&config["protection"]) == "1";
        machine.windows = text(&config["ostype"]).starts_with('w');
        Ok(Some((machine, config)))
    }

    async fn is_free(&self, id: &str) -> Result<bool, Fault> {
        match self.api.get("/cluster/nextid", &[("vmid", id)]).await {
            // Every id that is asked about is well formed, so there is one reason to reject it.
            Err(fault) if fault.code == "400" => Ok(false),
            free => free.map(|_| true),
        }
    }

    async fn holder(&self, id: &str) -> Result<Holder, Fault> {
        if self.is_free(id).await? {
            return Ok(Holder::Nobody);
        }
        let resources = self.resources().await?;
        let Some(resource) = resources.iter().find(|resource| text(&resource["vmid"]) == id) else {
            return Ok(if self.is_free(id).await? { Holder::Nobody } else { Holder::Hidden });
        };
        Ok(match self.read(resource).await? {
            Some((machine, config)) if config["lock"] != "clone" => {
                Holder::Machine(machine, config)
            }
            // One that is in neither place is moving to its node, or being cleared away.
            _ => Holder::Cloning,
        })
    }

    /// Never `Cloning`.
    async fn settled_holder(&self, id: &str) -> Result<Holder> {
        self.holder_within(id, self.api.task_timeout).await
    }

    async fn holder_within(&self, id: &str, limit: Duration) -> Result<Holder> {
        let patience = Patience::new(limit);
        loop {
            match self.holder(id).await? {
                Holder::Cloning if patience.pause().await => {}
                Holder::Cloning => {
                    let message = format!("{id} is still being cloned");
                    return Err(Diagnostic::new(message).hint(unlock(id)));
                }
                holder => return Ok(holder),
            }
        }
    }

    /// What a change to that id would first wait for.
    pub async fn delay(&self, id: &str) -> Result<Option<String>> {
        let is_locked = matches!(self.holder(id).await?, Holder::Cloning);
        Ok(is_locked.then(|| format!("waiting for the clone that locks {id}; {}", unlock(id))))
    }

    /// For a machine whose own clone is over, so that a lock is not worth a long wait.
    pub async fn refresh(&self, known: &Machine) -> Result<Option<Machine>> {
        self.find(known, clone::TASK_START).await
    }

    /// With its state as it is now, which the index may not have yet.
    async fn find(&self, known: &Machine, limit: Duration) -> Result<Option<Machine>> {
        match self.holder_within(&known.id, limit).await? {
            Holder::Machine(mut machine, _) if machine.is(known) => {
                let status = match self.api.get(&path(&machine, "/status/current"), &[]).await {
                    // It may have been deleted just now.
                    Err(fault) => match self.holder(&known.id).await? {
                        Holder::Nobody => return Ok(None),
                        Holder::Machine(next, _) if !next.is(known) => return Ok(None),
                        _ => return Err(fault.into()),
                    },
                    Ok(status) => status,
                };
                machine.state = text(&status["status"]);
                Ok(Some(machine))
            }
            Holder::Hidden => Err(hidden(&known.id)),
            _ => Ok(None),
        }
    }

    pub async fn recall(&self, entry: &JournalEntry) -> Result<Recalled> {
        let Some(id) = &entry.id else { return Ok(Recalled::Gone) };
        Ok(match self.holder(id).await? {
            Holder::Machine(_, config) if text(&config["template"]) == "1" => Recalled::Gone,
            Holder::Machine(machine, _) if machine.has_nonce(&entry.mark.nonce) => {
                Recalled::Found(machine)
            }
            Holder::Cloning | Holder::Hidden if entry.mark.unfinished => Recalled::Unsure,
            Holder::Cloning | Holder::Hidden => Recalled::Hidden,
            // A clone's task takes its id a moment after the call.
            Holder::Nobody if entry.mark.unfinished && entry.was_sent_within(clone::TASK_START) => {
                Recalled::Unsure
            }
            _ => Recalled::Gone,
        })
    }

    /// Makes the calls that `next` asks for, looking at the machine afresh before each one, so that
    /// a lost reply needs no guess. `next` is also told how many calls have worked so far.
    async fn drive(
        &self,
        known: &Machine,
        next: impl Fn(&Machine, usize) -> Option<(Method, &'static str, String)>,
    ) -> Result<Option<Machine>> {
        let (mut backoff, mut done) = (Backoff::new(self.api.retries), 0);
        loop {
            let Some(machine) = self.find(known, self.api.task_timeout).await? else {
                return Ok(None);
            };
            let Some((method, rest, form)) = next(&machine, done) else {
                return Ok(Some(machine));
            };
            match self.api.run(method, &path(&machine, rest), &form).await {
                Ok(()) => done += 1,
                Err(fault) if may_pass(&fault) && backoff.pause().await => {}
                Err(fault) => return Err(fault.into()),
            }
        }
    }

    pub async fn destroy(&self, machine: &Machine, say: &dyn Fn(&str)) -> Result<()> {
        let (id, limit) = (&machine.id, self.api.task_timeout);
        let stop = |machine: &Machine, done| {
            let is_due = done == 0 && machine.state != "stopped" && !machine.is_protected;
            is_due.then(|| (Method::POST, "/status/stop", String::new()))
        };
        let mut found = self.drive(machine, stop).await?;
        if found.as_ref().is_some_and(|machine| machine.is_protected) {
            return Err(Diagnostic::new(format!("{id} is protected, and was left as it is"))
                .hint(format!("to allow this, run `qm set {id} --protection 0` on its node")));
        }
        // Under HA the task only queues the request.
        let (patience, mut say) = (Patience::new(limit), Some(say));
        while found.is_some_and(|machine| machine.state != "stopped") {
            say.take().into_iter().for_each(|say| say("waiting for it to stop"));
            if !patience.pause().await {
                let waited = limit.as_secs();
                return Err(Diagnostic::new(format!("{id} has not stopped after {waited}s")));
            }
            found = self.find(machine, limit).await?;
        }
        let delete = |_: &Machine, done| {
            (done == 0).then(|| (Method::DELETE, "", http::form(&[("purge", "1")])))
        };
        match self.drive(machine, delete).await? {
            Some(left) => {
                Err(Diagnostic::new(format!("{} is still there, and {}", left.id, left.state)))
            }
            None => Ok(()),
        }
    }
}

/// A lost reply, or the doing of the task that such a call started.
fn may_pass(fault: &Fault) -> bool {
    let clashes = ["can't lock file", "is locked", "already running", ".conf' does not exist"];
    fault.cause == Cause::Lost && fault.code != "timeout"
        || clashes.iter().any(|words| fault.message.contains(words))
}

fn path(machine: &Machine, rest: &str) -> String {
    format!("/nodes/{}/qemu/{}{rest}", http::encode(&machine.location), http::encode(&machine.id))
}

fn description(own: Option<&str>, id: &str, mark: Mark) -> String {
    let written = Written { format: MARK_FORMAT, id: id.to_owned(), mark };
    let json = serde_json::to_string(&written).expect("every key is text");
    own.map(|own| format!("{own}\n\n")).unwrap_or_default() + MARK_PREFIX + &json
}

fn mark_in(description: &str, id: &str) -> Option<Mark> {
    let written = description.lines().filter_map(|line| line.trim().strip_prefix(MARK_PREFIX));
    let mut marks = written.filter_map(|json| serde_json::from_str::<Written>(json).ok());
    marks.find(|written| written.id == id).map(|written| written.mark)
}

fn unlock(id: &str) -> String {
    format!("if no clone is running, run `qm unlock {id}` on its node")
}

fn hidden(id: &str) -> Diagnostic {
    Diagnostic::new(format!("the id {id} is taken, and these credentials cannot see by what"))
        .hint("they need VM.Audit on the machines that they make")
}

#[test]
fn a_mark_of_format_1_or_later_is_read_only_on_its_own_machine() {
    for start in [r#""format":1"#, r#""format":2,"more":[]"#] {
        let rest = r#""id":"101","nonce":"00ff","provider":"pve","profile":"small""#;
        let description = format!("Mine\n\nMade by plan: {{{start},{rest}}}");
        let Mark { nonce, provider, profile, unfinished } = mark_in(&description, "101").unwrap();
        assert_eq!([nonce, provider, profile], ["00ff", "pve", "small"]);
        assert!(!unfinished && mark_in(&description, "102").is_none());
    }
}

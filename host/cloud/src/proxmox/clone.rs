//! Clones a template, sets the clone up and starts it. Every part can be done again.

use std::time::Duration;

use plan_core::{Diagnostic, Result};
use reqwest::Method;
use serde_json::Value;

use super::api::text;
use super::{Cloning, Holder, Proxmox, description, hidden};
use crate::http::{self, Cause, Fault};
use crate::journal::{self, JournalEntry, Lock};
use crate::machine::Made;
use crate::wait::Backoff;
use crate::{Machine, Mark, Patience, Reveal};

/// How long after its call a task may still take its id.
pub const TASK_START: Duration = Duration::from_secs(15);
const MOST_COLLISIONS: usize = 50;

enum Cloned {
    /// With its configuration.
    Own(Machine, Value),
    /// It had the name already, so nothing was cloned.
    Namesake(Machine),
}

impl Proxmox {
    pub async fn create(
        &self,
        cloning: &Cloning,
        reveal: &Reveal,
        entry: &mut JournalEntry,
        lock: &Lock,
        say: &dyn Fn(&str),
    ) -> Result<Made> {
        let password = cloning.password.as_ref().map(reveal).transpose()?;
        loop {
            let rival = match self.clone_once(cloning, entry, lock).await? {
                Cloned::Own(own, config) => {
                    let rival = match own.is_unfinished() {
                        true => self.stronger_rival(&own, say).await?,
                        false => None,
                    };
                    let Some(rival) = rival else {
                        let started = self.finish(cloning, password, own, &config, entry).await;
                        return started.map(Made::Here);
                    };
                    say(&format!("deleting {}, since another run has made {}", own.id, rival.id));
                    self.destroy(&own, say).await?;
                    rival
                }
                Cloned::Namesake(machine) => machine,
            };
            lock.abandon(entry)?;
            // A stranger's may be a container, which has no state to ask for.
            if rival.mark.is_none() {
                return Ok(Made::Elsewhere(rival));
            }
            match self.outcome_of(&rival, say).await? {
                Some(rival) if rival.is_unfinished() => {
                    let message =
                        format!("another run began it as {}, and has not finished", rival.id);
                    return Err(Diagnostic::new(message).hint("run this again to finish it"));
                }
                Some(rival) => return Ok(Made::Elsewhere(rival)),
                None => {}
            }
        }
    }

    async fn finish(
        &self,
        cloning: &Cloning,
        password: Option<String>,
        mut machine: Machine,
        config: &Value,
        entry: &JournalEntry,
    ) -> Result<Machine> {
        let mut calls = Vec::new();
        if machine.is_unfinished() {
            let mut settings = cloning.config.clone();
            settings.extend(password.map(|password| ("cipassword".to_owned(), password)));
            calls.extend(
                (!settings.is_empty()).then(|| (Method::POST, "/config", http::form(&settings))),
            );
            if let Some(size) = cloning.disk {
                let form =
                    http::form(&[("disk", &*boot_disk(config)?), ("size", &format!("{size}G"))]);
                calls.push((Method::PUT, "/resize", form));
            }
            let mark = Mark { unfinished: false, ..entry.mark.clone() };
            let finished = description(cloning.description.as_deref(), &machine.id, mark);
            calls.push((Method::POST, "/status/start", String::new()));
            calls.push((Method::POST, "/config", http::form(&[("description", &*finished)])));
        }
        for call in calls {
            let next = |machine: &Machine, done| {
                let has_started = call.1 == "/status/start" && machine.state == "running";
                (done == 0 && !has_started).then(|| call.clone())
            };
            let gone =
                Diagnostic::new(format!("{} was removed while it was being set up", machine.id));
            machine = self.drive(&machine, next).await?.ok_or(gone)?;
        }
        Ok(machine)
    }

    async fn clone_once(
        &self,
        cloning: &Cloning,
        entry: &mut JournalEntry,
        lock: &Lock,
    ) -> Result<Cloned> {
        let mut backoff = Backoff::new(self.api.retries);
        // Whether a call was sent whose end is unknown, and how the last call failed.
        let (mut in_doubt, mut failed) = (entry.sent.is_some(), None::<Fault>);
        let mut has_worked = false;
        for _ in 0..MOST_COLLISIONS + self.api.retries as usize {
            if let Some(id) = entry.id.clone() {
                self.claimed.borrow_mut().extend(id.parse::<u32>());
                match self.outcome(&id, in_doubt).await? {
                    Holder::Machine(machine, config) if machine.has_nonce(&entry.mark.nonce) => {
                        return Ok(Cloned::Own(machine, config));
                    }
                    Holder::Hidden if in_doubt => {
                        let note =
                            format!("if it is someone else's, delete {}", lock.path.display());
                        return Err(hidden(&id).note(note));
                    }
                    _ if has_worked => {
                        return Err(Diagnostic::new(format!(
                            "the clone to {id} worked, but no machine there has plan's mark"
                        )));
                    }
                    Holder::Nobody => {
                        if let Some(fault) = failed.take()
                            && !(may_work_later(&fault) && backoff.pause().await)
                        {
                            entry.sent.take_if(|_| !in_doubt);
                            return Err(fault.into());
                        }
                    }
                    // Someone else has the id, so no call of ours can take it any more.
                    _ => (entry.id, entry.sent, in_doubt) = (None, None, false),
                }
            }
            let id = match entry.id.clone() {
                Some(id) => id,
                None => match self.namesake(&entry.name).await? {
                    Some(machine) => return Ok(Cloned::Namesake(machine)),
                    None => self.choose_id(cloning).await?,
                },
            };
            let (path, form) = self.request(cloning, &id, entry).await?;
            (entry.id, entry.sent, entry.mark.unfinished) = (Some(id), Some(journal::now()), true);
            lock.write(entry)?;
            failed = self.api.run(Method::POST, &path, &form).await.err();
            has_worked = failed.is_none();
            in_doubt |= failed.as_ref().is_none_or(|fault| fault.cause == Cause::Lost);
            if let Some(fault) = failed.take_if(|fault| fault.code == "timeout") {
                return Err(fault.into());
            }
        }
        Err(Diagnostic::new(format!("others took the chosen id first, {MOST_COLLISIONS} times")))
    }

    /// Credentials for one pool see their own clone only once its task has put it there.
    async fn outcome(&self, id: &str, in_doubt: bool) -> Result<Holder> {
        let patience = Patience::new(self.api.task_timeout);
        loop {
            let holder = self.settled_holder(id).await?;
            if !matches!(holder, Holder::Hidden) || !in_doubt {
                return Ok(holder);
            }
            let tasks = self.api.get("/cluster/tasks", &[]).await?;
            let is_cloning = |task: &Value| task["type"] == "qmclone" && task["endtime"].is_null();
            if !tasks.as_array().into_iter().flatten().any(is_cloning) || !patience.pause().await {
                return self.settled_holder(id).await;
            }
        }
    }

    async fn choose_id(&self, cloning: &Cloning) -> Result<String> {
        if let Some(id) = cloning.id.map(|id| id.to_string()) {
            let taken = || Diagnostic::new(format!("the `vmid` {id} is another machine's"));
            return self.is_free(&id).await?.then(|| id.clone()).ok_or_else(taken);
        }
        let offered = text(&self.api.get("/cluster/nextid", &[]).await?);
        let first: u32 = offered.parse().map_err(Fault::unreadable)?;
        for id in first..first.saturating_add(100_000) {
            let is_new = self.claimed.borrow_mut().insert(id);
            if is_new && (id == first || self.is_free(&id.to_string()).await?) {
                return Ok(id.to_string());
            }
        }
        Err(Diagnostic::new("there is no free id"))
    }

    /// The call goes to the node that has the template.
    async fn request(
        &self,
        cloning: &Cloning,
        id: &str,
        entry: &JournalEntry,
    ) -> Result<(String, String)> {
        let (resources, template) = (self.resources().await?, cloning.template.to_string());
        // The right to clone does not bring the right to see.
        let listed = resources.iter().find(|resource| text(&resource["vmid"]) == template);
        let node = listed.map_or(cloning.node.clone(), |resource| text(&resource["node"]));
        let mark = Mark { unfinished: true, ..entry.mark.clone() };
        let description = description(cloning.description.as_deref(), id, mark);
        let mut parameters =
            http::parameters([("newid", id), ("name", &entry.name), ("description", &description)]);
        parameters.extend((node != cloning.node).then(|| ("target".into(), cloning.node.clone())));
        parameters.extend_from_slice(&cloning.clone);
        Ok((
            format!("/nodes/{}/qemu/{template}/clone", http::encode(&node)),
            http::form(&parameters),
        ))
    }
}

/// The id is free again, so a clone that stood in the way has failed.
fn may_work_later(fault: &Fault) -> bool {
    fault.cause == Cause::Lost
        || ["already exists", "can't lock file", "lock request timeout"]
            .iter()
            .any(|words| fault.message.contains(words))
}

fn boot_disk(config: &Value) -> Result<String> {
    let (boot, legacy) = (text(&config["boot"]), text(&config["bootdisk"]));
    let order = boot.split(',').find_map(|part| part.strip_prefix("order=")).unwrap_or_default();
    let mut disks = order.split(';').chain([&*legacy, "scsi0", "virtio0", "sata0", "ide0"]);
    let is_disk = |name: &&str| {
        !name.starts_with("net")
            && config[*name].as_str().is_some_and(|d| !d.contains("media=cdrom"))
    };
    let none = || Diagnostic::new("`disk` is set, but the clone has no boot disk to grow");
    disks.find(is_disk).map(str::to_owned).ok_or_else(none)
}

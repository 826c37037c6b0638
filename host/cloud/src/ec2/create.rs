//! Makes one instance of a name, however many controllers want it.
//!
//! They all send the same token, so EC2 launches once. But a token counts only within its zone and
//! period, so each also looks for other instances once its own runs, and the later one gives way.

use std::time::Duration;

use plan_core::{Diagnostic, Result};
use serde::de::IgnoredAny;

use super::launch::{Launched, Maker};
use super::{Ec2, LAG, Launch, USUAL_LAG};

use crate::journal::{JournalEntry, Lock};
use crate::machine::{Made, several};
use crate::{Machine, Patience};

const PROTECTED: &str = "OperationNotPermitted";

impl Ec2 {
    pub async fn create(
        &self,
        launch: &Launch,
        timeout: Duration,
        entry: &mut JournalEntry,
        lock: &Lock,
        say: &dyn Fn(&str),
    ) -> Result<Made> {
        loop {
            let Launched { id, maker } = self.launch(launch, entry, lock, say).await?;
            let is_own = maker != Maker::Other;
            if is_own {
                entry.id = Some(id.clone());
                lock.write(entry)?;
            } else {
                lock.abandon(entry)?;
            }
            let machine = self.started(&id, timeout).await?;
            if machine.is_gone() && is_own {
                if machine.spot_request.is_some() {
                    self.destroy(&machine).await?;
                }
                lock.forget()?;
                return Err(Diagnostic::new(format!("EC2 terminated {id} as it started")));
            }
            if machine.is_gone() {
                continue;
            }
            if !is_own {
                match self.survivor(machine, timeout, say).await? {
                    Some(machine) => return Ok(Made::Elsewhere(machine)),
                    None => continue,
                }
            }
            let rival = match entry.mark.unfinished {
                true => self.stronger_rival(&machine, timeout, say).await?,
                false => None,
            };
            let Some(rival) = rival else { return Ok(Made::Here(machine)) };
            if maker == Maker::EarlierRun {
                return Err(several(&machine.name, [&machine.id, &rival.id]));
            }
            say(&format!("terminating {id}, since another run has launched {}", rival.id));
            self.take_back(launch, &machine).await?;
            if !machine.kept_volumes.is_empty() {
                say(&format!("{id} leaves {}", machine.kept_volumes.join(", ")));
            }
            lock.abandon(entry)?;
            let rival = self.started(&rival.id, timeout).await?;
            if !rival.is_gone() {
                return Ok(Made::Elsewhere(rival));
            }
        }
    }

    /// Terminates an instance that this run has just launched, and lifts the protection that it gave it.
    async fn take_back(&self, launch: &Launch, own: &Machine) -> Result<()> {
        let protection = ("DisableApiTermination".to_owned(), "true".to_owned());
        if !launch.parameters.contains(&protection) {
            return self.destroy(own).await;
        }
        let lift = [("InstanceId", &*own.id), ("DisableApiTermination.Value", "false")];
        let mut patience: Option<Patience> = None;
        loop {
            match (self.terminate(&own.id, LAG).await, &patience) {
                (Err(fault), None) if fault.code == PROTECTED => {
                    self.0.call::<IgnoredAny>("ModifyInstanceAttribute", &lift).await?;
                    patience = Some(Patience::new(USUAL_LAG));
                }
                (Err(fault), Some(patience))
                    if fault.code == PROTECTED && patience.pause().await => {}
                (ended, _) => return Ok(ended?),
            }
        }
    }

    /// The instance that keeps the name of `found`, which another run may be about to take back.
    async fn survivor(
        &self,
        found: Machine,
        timeout: Duration,
        say: &dyn Fn(&str),
    ) -> Result<Option<Machine>> {
        if found.mark.is_none() {
            return Ok(Some(found));
        }
        let mut patience = None;
        loop {
            let mut listed = self.named(&found.name).await?;
            if patience.is_none() && listed.iter().all(|machine| machine.id != found.id) {
                listed.push(found.clone());
            }
            listed.retain(|machine| machine.mark.is_some() && !machine.is_gone());
            match &listed[..] {
                [] => return Ok(None),
                [only] if only.id == found.id => return Ok(Some(found)),
                [only] => {
                    let only = self.started(&only.id, timeout).await?;
                    return Ok((!only.is_gone()).then_some(only));
                }
                _ => {}
            }
            if patience.is_none() {
                say("waiting for other runs to leave one instance of this name");
                for machine in &listed {
                    self.started(&machine.id, timeout).await?;
                }
            }
            // The earlier one's maker waits for a while before it gives way.
            let limit = USUAL_LAG.min(timeout) * 2;
            if !patience.get_or_insert_with(|| Patience::new(limit)).pause().await {
                return Err(several(&found.name, listed.iter().map(|machine| &machine.id)));
            }
        }
    }

    /// Once it is no longer pending.
    async fn started(&self, id: &str, timeout: Duration) -> Result<Machine> {
        let patience = Patience::new(timeout);
        loop {
            match self.find(id).await? {
                Some(machine) if machine.state != "pending" => return Ok(machine),
                _ if patience.pause().await => {}
                _ => {
                    let message = format!("{id} is not running after {}s", timeout.as_secs());
                    return Err(Diagnostic::new(message).hint("run this again to wait longer"));
                }
            }
        }
    }

    /// One of its name that `plan` launched earlier, or a later one that stays, since its maker
    /// looked before this one was listed.
    async fn stronger_rival(
        &self,
        own: &Machine,
        timeout: Duration,
        say: &dyn Fn(&str),
    ) -> Result<Option<Machine>> {
        let age = |machine: &Machine| (machine.launched.clone(), machine.id.clone());
        let is_rival = |it: &Machine| it.id != own.id && it.mark.is_some() && !it.is_gone();
        let mut patience = None;
        loop {
            let rivals = self.named(&own.name).await?.into_iter().filter(is_rival);
            let rival = match rivals.min_by_key(age) {
                Some(rival) if age(&rival) > age(own) => rival,
                earlier => return Ok(earlier),
            };
            if patience.is_none() {
                say(&format!("waiting for another run to take back {}", rival.id));
                self.started(&rival.id, timeout).await?;
            }
            let limit = USUAL_LAG.min(timeout);
            if !patience.get_or_insert_with(|| Patience::new(limit)).pause().await {
                return Ok(Some(rival));
            }
        }
    }
}

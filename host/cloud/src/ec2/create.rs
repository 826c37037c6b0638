//! Makes one instance of a name, however many controllers want it.
//!
//! They all send the same token, so EC2 launches once. But a token counts only within its zone and
//! period, so each also looks for other instances once its own runs, and the later one gives way.

use std::time::Duration;

use plan_core::{Diagnostic, Result};

use super::launch::Launched;
use super::{Ec2, Launch, USUAL_LAG};
use crate::journal::{Entry, Lock};
use crate::machine::Made;
use crate::{Machine, Patience};

impl Ec2 {
    pub async fn create(
        &self,
        launch: &Launch,
        timeout: Duration,
        entry: &mut Entry,
        lock: &Lock,
        say: &dyn Fn(&str),
    ) -> Result<Made> {
        loop {
            let Launched { id, is_own } = self.launch(launch, entry, lock, say).await?;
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
                return Ok(Made::Elsewhere(machine));
            }
            let rival = match entry.mark.unfinished {
                true => self.stronger_rival(&machine, timeout, say).await?,
                false => None,
            };
            let Some(rival) = rival else { return Ok(Made::Here(machine)) };
            say(&format!("terminating {id}, since another run has launched {}", rival.id));
            self.destroy(&machine).await?;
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

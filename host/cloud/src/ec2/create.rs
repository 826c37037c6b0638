//! Makes one instance of a name, however many controllers want it.
//!
//! They all send the same token, so EC2 launches once. But a token counts only within its zone and
//! period, so each also looks for an older instance once its own runs, and gives way to that.

use std::time::Duration;

use plan_core::Diagnostic;

use super::launch::Launched;
use super::{Ec2, Launch};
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
    ) -> Result<Made, Diagnostic> {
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
            let Some(elder) = self.elder(&machine).await?.filter(|_| entry.mark.unfinished) else {
                return Ok(Made::Here(machine));
            };
            say(&format!("terminating {id}, since another run launched {} first", elder.id));
            self.destroy(&machine).await?;
            if !machine.kept_volumes.is_empty() {
                say(&format!("{id} leaves {}", machine.kept_volumes.join(", ")));
            }
            lock.abandon(entry)?;
            return Ok(Made::Elsewhere(self.started(&elder.id, timeout).await?));
        }
    }

    /// Once it is no longer pending.
    async fn started(&self, id: &str, timeout: Duration) -> Result<Machine, Diagnostic> {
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

    /// The first that `plan` launched under its name, if that is another.
    async fn elder(&self, own: &Machine) -> Result<Option<Machine>, Diagnostic> {
        let age = |machine: &Machine| (machine.launched.clone(), machine.id.clone());
        let named = self.named(&own.name).await?.into_iter();
        let first = named.filter(|it| it.mark.is_some() && !it.is_gone()).min_by_key(age);
        Ok(first.filter(|first| first.id != own.id && age(first) < age(own)))
    }
}

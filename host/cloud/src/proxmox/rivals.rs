//! Keeps two controllers from each starting a machine of one name, which Proxmox itself allows.
//!
//! Each looks before it clones, and again before it starts its clone. Of two that look, the later
//! sees the other's. The higher id then gives way at once, and the lower waits to see whether it does.

use std::rc::Rc;
use std::time::{Duration, Instant};

use plan_core::Result;
use serde_json::Value;

use super::Proxmox;
use super::clone::TASK_START;
use crate::http::Fault;
use crate::{Machine, Patience};

/// How long another run may take to set up and start its clone, or to delete it.
const SETUP: Duration = Duration::from_secs(120);

/// Every machine with its configuration.
pub type Scan = Rc<Vec<(Machine, Value)>>;

fn is_cloning(config: &Value) -> bool {
    config["lock"] == "clone"
}

impl Proxmox {
    /// Begun after this call. It reads every machine, so those that wait for one share the next.
    async fn fresh_scan(&self) -> Result<Scan, Fault> {
        let asked = Instant::now();
        let mut last = self.last_scan.lock().await;
        if let Some((_, scan)) = last.as_ref().filter(|(began, _)| *began > asked) {
            return Ok(scan.clone());
        }
        let (began, scan) = (Instant::now(), Rc::new(self.scan().await?));
        *last = Some((began, scan.clone()));
        Ok(scan)
    }

    /// A clone has no name until its first disk is copied, so others' get a moment to show theirs.
    pub(super) async fn namesake(&self, name: &str) -> Result<Option<Machine>> {
        let patience = Patience::new(TASK_START);
        loop {
            let scan = self.fresh_scan().await?;
            let named = scan.iter().map(|(machine, _)| machine).find(|it| it.name == name);
            let may_be_it = |(machine, config): &(Machine, Value)| {
                let is_own = machine.id.parse().is_ok_and(|id| self.claimed.borrow().contains(&id));
                is_cloning(config) && machine.name.is_empty() && !is_own
            };
            if named.is_some() || !scan.iter().any(may_be_it) || !patience.pause().await {
                return Ok(named.cloned());
            }
        }
    }

    /// The machine that a new clone must give way to. The maker of one that is still being cloned
    /// has yet to look, and will see this one.
    pub(super) async fn stronger_rival(
        &self,
        own: &Machine,
        say: &dyn Fn(&str),
    ) -> Result<Option<Machine>> {
        let scan = self.fresh_scan().await?;
        let rivals = scan.iter().filter(|(machine, config)| {
            let is_other = machine.id != own.id && machine.mark.is_some();
            is_other && machine.name == own.name && !is_cloning(config)
        });
        let number = |machine: &Machine| machine.id.parse::<u32>().ok();
        for (rival, _) in rivals {
            if number(rival) < number(own) || self.outcome_of(rival, say).await?.is_some() {
                return Ok(Some(rival.clone()));
            }
        }
        Ok(None)
    }

    /// Waits for another run to finish its machine, or to delete it. It may do neither.
    pub(super) async fn outcome_of(
        &self,
        rival: &Machine,
        say: &dyn Fn(&str),
    ) -> Result<Option<Machine>> {
        if rival.is_unfinished() {
            say(&format!("waiting for another run, which is making it as {}", rival.id));
        }
        self.settled_holder(&rival.id).await?;
        let patience = Patience::new(SETUP.min(self.api.task_timeout));
        loop {
            match self.refresh(rival).await? {
                Some(machine) if machine.is_unfinished() && patience.pause().await => {}
                found => return Ok(found),
            }
        }
    }
}

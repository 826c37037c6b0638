//! Amazon EC2. An instance's nonce is its launch's `ClientToken`, so a repeated launch makes nothing.

mod access;
mod api;
mod create;
mod credentials;
mod launch;
mod network;
mod settings;
mod spot;
mod wire;

use std::collections::HashSet;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use plan_core::{Diagnostic, Result};

pub use access::{Access, FALLBACK_REGION, Region};
pub use api::Api;
use network::Network;
pub use settings::{Launch, check_name};

use crate::http::Fault;
use crate::journal::JournalEntry;
use crate::machine::{Recalled, printed_host_keys};
use crate::{Machine, Patience};

/// How long a new instance may be missing from what EC2 reports.
pub const LAG: Duration = Duration::from_secs(300);
/// The same, for an instance that may as well have been gone for hours.
const USUAL_LAG: Duration = Duration::from_secs(60);
const NOT_FOUND: &str = "InvalidInstanceID.NotFound";

pub struct Ec2(pub Api);

impl Ec2 {
    pub async fn list(&self, expects_spot_requests: bool) -> Result<Vec<Machine>, Fault> {
        let mut machines = self.describe(&[("MaxResults", "1000")]).await?;
        self.add_requests(&mut machines, expects_spot_requests).await?;
        Ok(machines)
    }

    async fn tagged(&self, key: &str, value: &str) -> Result<Vec<Machine>, Fault> {
        let name = format!("tag:{key}");
        self.describe(&[("Filter.1.Name", &name), ("Filter.1.Value.1", value)]).await
    }

    async fn holder(&self, token: &str) -> Result<Option<Machine>, Fault> {
        let tagged = self.tagged(wire::NONCE_TAG, token).await?;
        Ok(tagged.into_iter().find(|machine| machine.has_nonce(token)))
    }

    async fn named(&self, name: &str) -> Result<Vec<Machine>, Fault> {
        let mut machines = self.tagged("Name", name).await?;
        machines.retain(|machine| machine.name == name);
        Ok(machines)
    }

    /// Every page, or an error: part of a listing would make machines seem absent.
    async fn describe(&self, query: &[(&str, &str)]) -> Result<Vec<Machine>, Fault> {
        let (mut machines, mut tokens) = (Vec::new(), HashSet::new());
        let mut token = None::<String>;
        loop {
            let next = token.as_deref().map(|token| ("NextToken", token));
            let parameters = [query, next.as_slice()].concat();
            let page: wire::Page = self.0.call("DescribeInstances", &parameters).await?;
            let instances =
                page.reservation_set.item.into_iter().flat_map(|r| r.instances_set.item);
            machines.extend(instances.map(Machine::from));
            token = page.next_token.filter(|token| !token.is_empty());
            let Some(token) = &token else { break };
            if !tokens.insert(token.clone()) {
                return Err(Fault::unreadable("its pages go in a circle"));
            }
        }
        let mut seen = HashSet::new();
        machines.retain(|machine| seen.insert(machine.id.clone()));
        Ok(machines)
    }

    pub async fn find(&self, id: &str) -> Result<Option<Machine>, Fault> {
        match self.describe(&[("InstanceId.1", id)]).await {
            Err(fault) if fault.code == NOT_FOUND => Ok(None),
            found => Ok(found?.into_iter().find(|machine| machine.id == id)),
        }
    }

    /// Lag can hide an instance that was seen before, and a spot request may hold its mark.
    pub async fn refresh(&self, known: &Machine) -> Result<Machine, Fault> {
        let found = if known.is_only_requested() { None } else { self.find(&known.id).await? };
        let found = found.unwrap_or_else(|| known.clone());
        Ok(Machine { name: known.name.clone(), mark: known.mark.clone(), ..found })
    }

    pub async fn recall(&self, entry: &JournalEntry) -> Result<Recalled> {
        let found = match &entry.id {
            Some(id) => self.find(id).await?,
            None => self.holder(&entry.mark.nonce).await?,
        };
        Ok(match found {
            Some(machine) if machine.is_gone() => Recalled::Gone,
            Some(machine) => Recalled::Found(machine),
            None if entry.was_sent_within(LAG) => Recalled::Unsure,
            None => Recalled::Gone,
        })
    }

    /// What cloud-init printed on the console. `None` while it may yet come.
    pub async fn host_keys(&self, machine: &Machine) -> Result<Option<String>, Fault> {
        if machine.windows {
            return Ok(Some(String::new()));
        }
        let console = async |latest| {
            let parameters = [("InstanceId", &*machine.id), ("Latest", latest)];
            self.0.call::<wire::Console>("GetConsoleOutput", &parameters).await
        };
        // Only Nitro instances have the latest output.
        let console = match console("true").await {
            Err(fault) if fault.code == "UnsupportedOperation" => console("false").await,
            other => other,
        };
        let output = match console {
            Err(fault) if fault.code == NOT_FOUND => return Ok(None),
            console => console?.output.split_whitespace().collect::<String>(),
        };
        Ok(printed_host_keys(&BASE64_STANDARD.decode(output).map_err(Fault::unreadable)?))
    }

    pub async fn destroy(&self, machine: &Machine) -> Result<()> {
        if let Some(request) = &machine.spot_request
            && let Some(last) = self.cancel(request).await?.filter(|id| *id != machine.id)
        {
            match self.terminate(&last, USUAL_LAG).await {
                // It is not new, then, but long gone.
                Err(fault) if fault.code == NOT_FOUND => {}
                ended => ended?,
            }
        }
        if !machine.is_only_requested() {
            self.terminate(&machine.id, LAG).await?;
        }
        Ok(())
    }

    async fn terminate(&self, id: &str, lag: Duration) -> Result<(), Fault> {
        let (parameters, patience) = ([("InstanceId.1", id)], Patience::new(lag));
        loop {
            match self.0.call::<wire::Terminated>("TerminateInstances", &parameters).await {
                // It was seen a moment ago, so this is lag.
                Err(fault) if fault.code == NOT_FOUND && patience.pause().await => {}
                Ok(reply) if reply.instances_set.item.is_empty() => {
                    return Err(Diagnostic::new("EC2 terminated nothing").into());
                }
                reply => return reply.map(drop),
            }
        }
    }
}

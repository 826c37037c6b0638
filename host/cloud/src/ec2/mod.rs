//! Amazon EC2. The journal's nonce is a launch's `ClientToken`, so a repeated launch makes nothing.

mod api;
mod credentials;
mod launch;
mod network;
mod settings;
mod wire;

use std::collections::HashSet;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use plan_core::Diagnostic;

pub use api::Api;
use network::Network;
pub use settings::{Access, Launch, check_name, region};

use crate::http::{self, Fault, Parameters};
use crate::journal::Entry;
use crate::machine::Recalled;
use crate::{Machine, Patience};

/// How long a new instance may be missing from what EC2 reports.
pub const LAG: Duration = Duration::from_secs(300);
const NOT_FOUND: &str = "InvalidInstanceID.NotFound";

pub struct Ec2(pub Api);

impl Ec2 {
    pub async fn list(&self) -> Result<Vec<Machine>, Diagnostic> {
        Ok(self.describe(http::parameters([("MaxResults", "1000")])).await?)
    }

    /// Every page, or an error: part of a listing would make machines seem absent.
    async fn describe(&self, query: Parameters) -> Result<Vec<Machine>, Fault> {
        let (mut machines, mut tokens) = (Vec::new(), HashSet::new());
        let mut parameters = query.clone();
        loop {
            let page: wire::Page = self.0.call("DescribeInstances", &parameters).await?;
            let instances =
                page.reservation_set.item.into_iter().flat_map(|r| r.instances_set.item);
            machines.extend(instances.map(Machine::from));
            let Some(token) = page.next_token.filter(|token| !token.is_empty()) else { break };
            if !tokens.insert(token.clone()) {
                return Err(Fault::unreadable("its pages go in a circle"));
            }
            parameters = [query.clone(), http::parameters([("NextToken", &token)])].concat();
        }
        let mut seen = HashSet::new();
        machines.retain(|machine| seen.insert(machine.id.clone()));
        Ok(machines)
    }

    pub async fn find(&self, id: &str) -> Result<Option<Machine>, Fault> {
        match self.describe(http::parameters([("InstanceId.1", id)])).await {
            Err(fault) if fault.code == NOT_FOUND => Ok(None),
            found => Ok(found?.into_iter().find(|machine| machine.id == id)),
        }
    }

    pub async fn recall(&self, entry: &Entry) -> Result<Recalled, Diagnostic> {
        let found = match &entry.id {
            Some(id) => self.find(id).await?,
            None => {
                let name = format!("tag:{}", wire::NONCE_TAG);
                let filter = [("Filter.1.Name", &*name), ("Filter.1.Value.1", &entry.mark.nonce)];
                let found = self.describe(http::parameters(filter)).await?;
                found.into_iter().find(|machine| machine.has_nonce(&entry.mark.nonce))
            }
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
            let parameters = http::parameters([("InstanceId", &machine.id), ("Latest", latest)]);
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
        let output = BASE64_STANDARD.decode(output).map_err(Fault::unreadable)?;
        let output = String::from_utf8_lossy(&output);
        let keys = output.rsplit_once("-----BEGIN SSH HOST KEY KEYS-----");
        let keys = keys.and_then(|(_, rest)| rest.split_once("-----END SSH HOST KEY KEYS-----"));
        Ok(keys.map(|(keys, _)| keys.to_owned()))
    }

    pub async fn destroy(&self, machine: &Machine) -> Result<(), Diagnostic> {
        let (parameters, patience) =
            (http::parameters([("InstanceId.1", &machine.id)]), Patience::new(LAG));
        loop {
            match self.0.call::<wire::Terminated>("TerminateInstances", &parameters).await {
                // It was seen a moment ago, so this is lag.
                Err(fault) if fault.code == NOT_FOUND && patience.pause().await => {}
                Ok(reply) if reply.instances_set.item.is_empty() => {
                    return Err(Diagnostic::new("EC2 terminated nothing"));
                }
                reply => return reply.map(drop).map_err(Diagnostic::from),
            }
        }
    }
}

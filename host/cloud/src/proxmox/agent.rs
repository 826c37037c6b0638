//! What the guest agent says. It runs on the machine, so its word is checked.

use std::net::IpAddr;

use plan_core::{Diagnostic, Result};
use serde_json::Value;

use super::api::text;
use super::{Proxmox, path};
use crate::Machine;
use crate::http::{Cause, Fault};
use crate::machine::may_be_called;

const NO_AGENT: &str = "No QEMU guest agent configured";

impl Proxmox {
    /// `None` while the agent is not running, or has no address to tell of.
    pub async fn address(&self, machine: &Machine) -> Result<Option<IpAddr>> {
        let reply = match self.api.get(&path(machine, "/agent/network-get-interfaces"), &[]).await {
            Err(fault) if fault.message.contains(NO_AGENT) => {
                let hint = "set `agent: 1`, or give `ip_address` and leave out `agent_get_ip`";
                return Err(Diagnostic::from(fault).hint(hint));
            }
            Err(fault) if is_starting(&fault) => return Ok(None),
            reply => reply?,
        };
        let config = self.api.get(&path(machine, "/config"), &[]).await?;
        Ok(choose(&reply["result"], &config))
    }

    /// `None` while they may yet come.
    pub async fn host_keys(
        &self,
        machine: &Machine,
        windows: bool,
    ) -> Result<Option<String>, Fault> {
        let folder = if windows { r"C:\ProgramData\ssh\" } else { "/etc/ssh/" };
        let (mut keys, mut failure) = (None::<String>, String::new());
        for kind in ["ed25519", "ecdsa", "rsa"] {
            let file = format!("{folder}ssh_host_{kind}_key.pub");
            match self.api.get(&path(machine, "/agent/file-read"), &[("file", &file)]).await {
                Ok(read) => *keys.get_or_insert_default() += &(text(&read["content"]) + "\n"),
                Err(fault) if fault.message.contains(NO_AGENT) => return Ok(Some(String::new())),
                Err(fault) if is_starting(&fault) => return Ok(None),
                Err(fault) if fault.code == "500" => failure = fault.message,
                Err(fault) => return Err(fault),
            }
        }
        // Proxmox gives one status for a file that is not there yet, and for a refusal.
        let is_refused = || failure.contains("disabled");
        if keys.is_none() && !self.reads_files(machine).await.unwrap_or_else(|| !is_refused()) {
            let why = "its guest agent has `guest-file-open` disabled";
            return Err(Fault::new(Cause::Refused, "500", why));
        }
        Ok(keys)
    }

    /// `None` where the agent's list of commands cannot be had.
    async fn reads_files(&self, machine: &Machine) -> Option<bool> {
        let info = self.api.get(&path(machine, "/agent/info"), &[]).await.ok()?;
        let commands = info["result"]["supported_commands"].as_array()?;
        let is_on = |it: &Value| it["name"] == "guest-file-open" && text(&it["enabled"]) == "1";
        Some(commands.iter().any(is_on))
    }
}

fn is_starting(fault: &Fault) -> bool {
    ["not running", "timeout"].iter().any(|words| fault.message.contains(words))
}

/// An address on one of the machine's own cards, and so not on a container's bridge. IPv4 first.
fn choose(interfaces: &Value, config: &Value) -> Option<IpAddr> {
    let card = |interface: &Value| {
        let mac = text(&interface["hardware-address"]).to_lowercase();
        let has_it = |n: &u32| text(&config[format!("net{n}")]).to_lowercase().contains(&mac);
        (0..32).find(has_it).filter(|_| !mac.is_empty())
    };
    let mut found = Vec::new();
    for interface in interfaces.as_array().into_iter().flatten() {
        let listed = interface["ip-addresses"].as_array().into_iter().flatten();
        let addresses =
            listed.filter_map(|entry| text(&entry["ip-address"]).parse::<IpAddr>().ok());
        // A loopback address would turn the deploy on the controller.
        let usable = addresses.filter(|ip| may_be_called(*ip) && !ip.to_canonical().is_loopback());
        found.extend(usable.filter_map(|ip| Some((ip.is_ipv6(), card(interface)?, ip))));
    }
    found.into_iter().min_by_key(|(is_ipv6, card, _)| (*is_ipv6, *card)).map(|(.., ip)| ip)
}

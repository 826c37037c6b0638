//! Turns a machine into a host of an inventory: its address, its host keys and its login.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use plan_core::{Diagnostic, Map, Result, Value};
use plan_data::Place;
use plan_inventory::Builder;

use crate::account::Account;
use crate::host_keys::HostKeys;
use crate::machine::may_be_called;
use crate::{Cloud, Listed, Listing, Machine, Patience, Profile};

const SSH_ARGUMENTS: &str = "ansible_ssh_common_args";

/// Not `Debug`, since its data may hold passwords.
#[derive(Clone, PartialEq)]
pub struct Host {
    pub name: String,
    pub address: String,
    pub windows: bool,
    /// Whether its keys came from its provider.
    pub is_pinned: bool,
    /// Why its key is taken on trust at the first contact, if it is.
    pub unverified: Option<String>,
    groups: Vec<String>,
    data: Map,
    /// The files that its settings came from, which guests must not read.
    sources: Vec<PathBuf>,
}

impl Host {
    pub fn add_to(&self, builder: &mut Builder) -> Result<()> {
        let place = Place::named(&format!("@cloud/{}", self.groups[0]));
        self.sources.iter().for_each(|path| builder.add_file(path.clone()));
        for group in &self.groups {
            builder.add_host(&self.name, group, Map::new(), &place)?;
        }
        builder.add_host(&self.name, &self.groups[0], self.data.clone(), &place)
    }
}

impl Profile {
    /// Finds what would stop a login, before a machine is made for it.
    pub fn check_login(&self) -> Result<()> {
        self.login.obstacles.first().cloned().map_or(Ok(()), Err)?;
        let config_file = self.login.data.get("ssh_config_file").and_then(Value::as_text);
        for path in self.login.keys().chain(config_file.map(Path::new)) {
            std::fs::metadata(path).map_err(|error| {
                let (name, path) = (&self.name, path.display());
                Diagnostic::new(format!("the profile `{name}` logs in with {path}: {error}"))
            })?;
        }
        Ok(())
    }

    /// The secrets that a login takes.
    pub fn secrets(&self) -> impl Iterator<Item = &crate::Credential> {
        self.login.passwords.iter().map(|(_, password)| password).filter(|p| p.is_secret)
    }

    pub fn connect_timeout(&self) -> Duration {
        self.login.connect_timeout
    }
}

/// A machine that is to be reached.
pub struct Contact {
    pub listed: Listed,
    pub profile: Arc<Profile>,
    pub(crate) map: Option<PathBuf>,
}

impl crate::Creation {
    /// Only for a machine that `plan` made, and that is ready.
    pub fn contact(&self) -> Option<Contact> {
        let listed =
            self.listed().filter(|listed| self.is_ready() && listed.machine.mark.is_some())?;
        Some(Contact { listed, profile: self.wanted.profile.clone(), map: self.wanted.map.clone() })
    }
}

impl Cloud {
    /// Waits for its address and its host keys. Call it again after a failed login: a first boot
    /// replaces the template's keys, and may change the address.
    pub async fn reach(&self, contact: &Contact, is_first: bool) -> Result<Host> {
        let Contact { listed: Listed { machine, account }, profile, .. } = contact;
        let patience = Patience::new(profile.login.address_timeout);
        loop {
            let machine = account.refresh(machine).await?;
            if !["running", "pending"].contains(&machine.state.as_str()) {
                return Err(Diagnostic::new(format!("it is {}", machine.state)));
            }
            if let Some(address) = address(account, &machine, profile).await? {
                return self.host(contact, &machine, address, is_first).await;
            }
            if !patience.pause().await {
                let hint = match machine.private_ip {
                    Some(_) => "it has no public one: set `ssh_interface: private_ips`",
                    None => {
                        "the template must run the QEMU guest agent, unless `ip_address` is set"
                    }
                };
                let waited = profile.login.address_timeout.as_secs();
                let message = format!("it has no address after {waited}s");
                return Err(Diagnostic::new(message).hint(hint));
            }
        }
    }

    /// The running machines that `plan` made through a provider, or `all` of the account's. With
    /// them, a warning for each that is left out.
    pub async fn inventory(
        &self,
        provider: &str,
        all: bool,
    ) -> Result<(Vec<Host>, Vec<Diagnostic>)> {
        let Listing { mut machines, failures, unseen } =
            self.list(&[self.config.provider(provider)?]).await?;
        failures.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))?;
        machines.retain(|l| all || l.machine.is_made_through(provider));
        let (mut contacts, mut warnings, mut maps) = (Vec::new(), Vec::new(), HashMap::new());
        let unseen = unseen.into_iter().filter(|(entry, _)| entry.mark.provider == provider);
        warnings.extend(unseen.map(|(_, warning)| warning));
        let left_out = |machine: &Machine, why: &str| {
            Diagnostic::new(format!("`{}` ({}) is left out: {why}", machine.name, machine.id))
        };
        for listed in &machines {
            let Listed { machine, account } = listed;
            let mut listed = listed.clone();
            // Proxmox's index takes some seconds to show that a machine has started.
            if machine.state != "running" && machine.is_finished() {
                listed.machine = account.refresh(machine).await?;
            }
            if listed.machine.state != "running" {
                warnings.push(left_out(machine, &format!("it is {}", listed.machine.state)));
                continue;
            }
            if machine.name.is_empty()
                || machines.iter().filter(|l| l.machine.name == machine.name).count() > 1
            {
                listed.machine.name =
                    format!("{}-{}", machine.name, machine.id).trim_start_matches('-').into();
            }
            let entry = self.journal.entry(&account.id, &machine.name)?;
            let entry = entry.filter(|entry| machine.has_nonce(&entry.mark.nonce));
            let map = entry.and_then(|entry| entry.map).filter(|path| path.is_file());
            let mut own = None;
            if let Some(path) = &map {
                if !maps.contains_key(path) {
                    maps.insert(path.clone(), self.config.map(path)?.0);
                }
                own = maps[path].iter().find(|wanted| wanted.name == machine.name);
            }
            let own = own.map(|wanted| Ok(wanted.profile.clone()));
            let named = || self.config.profile(&machine.mark.as_ref()?.profile);
            let profile = own.or_else(named).unwrap_or_else(|| self.config.bare(provider))?;
            contacts.push(Contact { listed, profile, map });
        }
        let host = async |contact: &Contact| {
            let Listed { machine, account } = &contact.listed;
            Ok::<_, Diagnostic>(match address(account, machine, &contact.profile).await {
                Ok(Some(address)) => Ok(self.host(contact, machine, address, false).await?),
                Ok(None) => Err(left_out(machine, "it has no address")),
                Err(error) => Err(left_out(machine, &error.message)),
            })
        };
        let mut hosts = Vec::new();
        for found in
            futures::stream::iter(&contacts).map(|c| host(c)).buffered(8).collect::<Vec<_>>().await
        {
            found?.map_or_else(|warning| warnings.push(warning), |host| hosts.push(host));
        }
        Ok((hosts, warnings))
    }

    async fn host(
        &self,
        contact: &Contact,
        machine: &Machine,
        address: String,
        wait: bool,
    ) -> Result<Host> {
        let Contact { listed, profile, map } = contact;
        let windows = machine.windows || profile.login.windows;
        profile.login.obstacles.first().cloned().map_or(Ok(()), Err)?;
        let timeout = if wait { profile.login.host_key_timeout } else { Duration::ZERO };
        let HostKeys { file, is_pinned, unverified } =
            self.host_keys(listed, windows, timeout).await?;
        let text = |ip: Option<std::net::IpAddr>| ip.map(|ip| ip.to_string());
        let facts = Map::new()
            .with("provider", listed.provider())
            .with("profile", machine.mark.as_ref().map(|mark| mark.profile.as_str()))
            .with("account", listed.account())
            .with("id", machine.id.as_str())
            .with("location", machine.location.as_str())
            .with("private_ip", text(machine.private_ip))
            .with("public_ip", text(machine.public_ip));
        let mut data =
            profile.login.data.clone().with("cloud", facts).with("ssh_hostname", address.as_str());
        if let Some(file) = file {
            data.insert("ssh_known_hosts_file", file.to_string_lossy().into_owned());
        }
        if is_pinned {
            data.insert("ssh_strict_host_key_checking", "yes");
        }
        if let Some(gateway) = &profile.login.gateway {
            let own = data.get(SSH_ARGUMENTS).and_then(Value::as_text).unwrap_or_default();
            let arguments = format!("{} {own}", gateway.arguments().await?);
            data.insert(SSH_ARGUMENTS, arguments.trim_end());
        }
        if windows {
            data.insert("ssh_shell", "powershell");
        }
        for (key, password) in &profile.login.passwords {
            let text = password.text.as_str();
            match password.is_secret {
                true => data.insert(*key, Map::new().with("secret", text)),
                false => data.insert(*key, text),
            }
        }
        let groups =
            [listed.provider()].into_iter().chain(machine.mark.iter().map(|m| &*m.profile));
        let own = profile.login.keys().map(PathBuf::from).chain(map.clone());
        let sources = self.config.private_paths().into_iter().chain(own).collect();
        let groups = groups.filter(|group| !group.is_empty()).map(str::to_owned).collect();
        let name = machine.name.clone();
        Ok(Host { name, address, windows, is_pinned, unverified, groups, data, sources })
    }
}

async fn address(
    account: &Account,
    machine: &Machine,
    profile: &Profile,
) -> Result<Option<String>> {
    let address = match &profile.login.address {
        Some(given) => Some(given.clone()),
        None => account.address(machine, profile).await?.map(|ip| ip.to_string()),
    };
    match address.as_ref().and_then(|text| text.parse().ok()) {
        Some(ip) if !may_be_called(ip) => {
            Err(Diagnostic::new(format!("plan does not connect to {ip}")))
        }
        _ => Ok(address),
    }
}

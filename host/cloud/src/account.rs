//! One provider's credentials, put to use in one region or cluster.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use plan_core::{Diagnostic, Result};

use crate::config::{Access, Shape};
use crate::ec2::{self, Ec2};
use crate::http::Fault;
use crate::journal::{JournalEntry, Lock};
use crate::machine::{Made, Recalled};
use crate::proxmox::{self, Proxmox};
use crate::{Machine, Profile, Provider, Reveal};

pub struct Account {
    /// The same for all providers that lead here: `123456789012/eu-west-1`, or `pve.example.com:8006`.
    pub id: String,
    pub provider: Arc<Provider>,
    pub region: Option<String>,
    driver: Driver,
}

enum Driver {
    Ec2(Box<Ec2>),
    Proxmox(Box<Proxmox>),
}

impl Account {
    pub async fn open(
        provider: Arc<Provider>,
        region: Option<String>,
        reveal: &Reveal,
    ) -> Result<Account, Fault> {
        let (id, driver) = match &provider.access {
            Access::Ec2(access) => {
                let region = region.as_deref().unwrap_or_default();
                let api = ec2::Api::new(access, region, provider.retries, reveal).await?;
                (format!("{}/{region}", api.account().await?), Driver::Ec2(Box::new(Ec2(api))))
            }
            Access::Proxmox(access) => {
                let api = proxmox::Api::new(access, provider.retries, reveal).await?;
                (access.url.authority().to_owned(), Driver::Proxmox(Box::new(Proxmox::new(api))))
            }
        };
        Ok(Account { id, provider, region, driver })
    }

    /// With those that are gone but still listed.
    pub async fn list(&self, expects_spot_requests: bool) -> Result<Vec<Machine>, Fault> {
        match &self.driver {
            Driver::Ec2(ec2) => ec2.list(expects_spot_requests).await,
            Driver::Proxmox(proxmox) => proxmox.list().await,
        }
    }

    pub async fn recall(&self, entry: &JournalEntry) -> Result<Recalled> {
        match &self.driver {
            Driver::Ec2(ec2) => ec2.recall(entry).await,
            Driver::Proxmox(proxmox) => proxmox.recall(entry).await,
        }
    }

    /// When it fails, `entry.sent` is unset if it is certain that nothing was made.
    pub async fn create(
        &self,
        profile: &Profile,
        reveal: &Reveal,
        entry: &mut JournalEntry,
        lock: &Lock,
        say: &dyn Fn(&str),
    ) -> Result<Made> {
        match (&self.driver, &profile.shape) {
            (Driver::Ec2(ec2), Shape::Ec2(launch)) => {
                ec2.create(launch, profile.login.address_timeout, entry, lock, say).await
            }
            (Driver::Proxmox(proxmox), Shape::Proxmox(cloning)) => {
                proxmox.create(cloning, reveal, entry, lock, say).await
            }
            _ => unreachable!("a profile is read by its provider's driver"),
        }
    }

    /// Says what a change to that id will first wait for, if anything.
    pub async fn explain_delay(&self, id: &str, say: &dyn Fn(&str)) -> Result<()> {
        if let Driver::Proxmox(proxmox) = &self.driver
            && !id.is_empty()
            && let Some(delay) = proxmox.delay(id).await?
        {
            say(&delay);
        }
        Ok(())
    }

    /// Proxmox lists only what the credentials may see.
    pub fn may_hide_machines(&self) -> bool {
        matches!(self.driver, Driver::Proxmox(_))
    }

    pub async fn destroy(&self, machine: &Machine, say: &dyn Fn(&str)) -> Result<()> {
        match &self.driver {
            Driver::Ec2(ec2) => ec2.destroy(machine).await,
            Driver::Proxmox(proxmox) => proxmox.destroy(machine, say).await,
        }
    }

    pub async fn refresh(&self, machine: &Machine) -> Result<Machine> {
        match &self.driver {
            Driver::Ec2(ec2) => Ok(ec2.refresh(machine).await?),
            Driver::Proxmox(proxmox) => proxmox
                .refresh(machine)
                .await?
                .ok_or_else(|| Diagnostic::new("it has been removed")),
        }
    }

    /// `None` while it has none.
    pub async fn address(&self, machine: &Machine, profile: &Profile) -> Result<Option<IpAddr>> {
        match (&self.driver, &profile.shape) {
            (_, Shape::Ec2(launch)) if launch.use_private_ip => Ok(machine.private_ip),
            (_, Shape::Proxmox(cloning)) if cloning.address.is_some() => Ok(cloning.address),
            (Driver::Proxmox(proxmox), _) => proxmox.address(machine).await,
            (Driver::Ec2(_), _) => Ok(machine.public_ip),
        }
    }

    /// EC2 lists addresses itself.
    pub async fn add_address(&self, machine: &mut Machine) {
        if let Driver::Proxmox(proxmox) = &self.driver
            && let Ok(Some(address)) = proxmox.address(machine).await
        {
            (machine.private_ip, machine.state) = (Some(address), "running".to_owned());
        }
    }

    /// Text with the machine's public keys in it. `None` while they may yet come.
    pub async fn host_keys(
        &self,
        machine: &Machine,
        windows: bool,
    ) -> Result<Option<String>, Fault> {
        match &self.driver {
            Driver::Ec2(ec2) => ec2.host_keys(machine).await,
            Driver::Proxmox(proxmox) => proxmox.host_keys(machine, windows).await,
        }
    }

    /// The same, for keys that can be had only while it first boots.
    pub async fn fleeting_host_keys(
        &self,
        machine: &Machine,
        timeout: Duration,
        say: &dyn Fn(&str),
    ) -> Result<Option<String>, Fault> {
        match &self.driver {
            Driver::Ec2(_) => Ok(None),
            Driver::Proxmox(proxmox) => proxmox.printed_host_keys(machine, timeout, say).await,
        }
    }

    /// A console shows the keys only for a while. An agent always has the present ones.
    pub fn has_current_host_keys(&self) -> bool {
        matches!(self.driver, Driver::Proxmox(_))
    }
}

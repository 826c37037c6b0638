//! Refreshing and upgrading a whole host, with the managers that share a [`Request`].

use plan_core::Verb;

use super::apk::Apk;
use super::dnf::manager::Dnf;
use super::pacman::Pacman;
use super::shared::command::{LOCK_TIMEOUT, require_root};
use super::shared::manager::{Manager, Request, refresh};
use crate::model::{Host, Operation, Stop};
use crate::schema::Seconds;

fields! {
    /// Refreshes apk's indexes, every time.
    pub struct ApkUpdate {
        /// How long to wait for apk's lock.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

fields! {
    /// Upgrades every package that has a newer version in apk's indexes.
    pub struct ApkUpgrade {
        /// Refresh the indexes first. The step then runs every time.
        update: bool = false,
        /// Take the repositories' version of each package, even an older one.
        available: bool = false,
        /// How long to wait for apk's lock.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

fields! {
    /// Refreshes dnf's metadata, every time. It upgrades nothing.
    pub struct DnfUpdate {
        /// Empty the whole cache first, as `dnf clean all` does.
        clean: bool = false,
    }
}

fields! {
    /// Upgrades every package that has a newer version in dnf's metadata.
    pub struct DnfUpgrade {
        /// Refresh the metadata first. The step then runs every time.
        update: bool = false,
    }
}

fields! {
    /// Refreshes pacman's databases, every time. Arch Linux wants an upgrade before the next install.
    pub struct PacmanUpdate {
        /// How long to wait for pacman's lock.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

fields! {
    /// Upgrades every package that has a newer version in pacman's databases.
    pub struct PacmanUpgrade {
        /// Refresh the databases first. The step then runs every time.
        update: bool = false,
        /// How long to wait for pacman's lock.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

impl Operation for ApkUpdate {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        update(host, &Apk { install: "add", lock_timeout: self.lock_timeout })
    }
}

impl Operation for ApkUpgrade {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let install = if self.available { "upgrade --available" } else { "upgrade" };
        everything(self.update).plan(host, &Apk { install, lock_timeout: self.lock_timeout })
    }
}

impl Operation for DnfUpdate {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if self.clean {
            host.reason(Verb::Empty.the("cache"));
        }
        update(host, &Dnf { clean: self.clean, ..Dnf::default() })
    }
}

impl Operation for DnfUpgrade {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        everything(self.update).plan(host, &Dnf { upgrade: true, ..Dnf::default() })
    }
}

impl Operation for PacmanUpdate {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        update(host, &Pacman { upgrade: false, lock_timeout: self.lock_timeout })
    }
}

impl Operation for PacmanUpgrade {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let pacman = Pacman { upgrade: true, lock_timeout: self.lock_timeout };
        everything(self.update).plan(host, &pacman)
    }
}

fn everything(update: bool) -> Request<'static> {
    Request { present: true, upgrade: true, update, ..Request::default() }
}

fn update<M: Manager>(host: &mut Host<'_>, manager: &M) -> Result<(), Stop> {
    let installed = M::installed(host);
    host.identity()?;
    refresh(host, manager);
    installed.and_then(|_| require_root(host, M::TOOL))
}

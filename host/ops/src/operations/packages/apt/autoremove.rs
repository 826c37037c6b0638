use super::dpkg::PACKAGE_SET;
use super::{get, marks};
use crate::model::{Host, Operation, Stop};
use crate::operations::packages::shared::command::{LOCK_TIMEOUT, flags, require_root};
use crate::operations::packages::shared::transaction::Transaction;
use crate::schema::Seconds;

fields! {
    /// Removes the packages that were installed only as dependencies, and are no longer needed.
    pub struct Autoremove {
        /// Delete their configuration files too.
        purge: bool = false,
        /// How long to wait for apt's lock. The step then fails, and says who holds it.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

impl Operation for Autoremove {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        host.reaches(plan_core::grants::Grant::Packages, "*", "it may remove any package");
        let arguments = flags([(self.purge, "--purge")]) + "autoremove";
        let sparing = marks::sparing(host, &[]);
        let preview = get::preview(host, &(sparing + &arguments))?;
        // What an earlier step installs or removes decides what is needed.
        if let Some(step) = PACKAGE_SET.changer(host) {
            host.wait_for(&step);
        }
        let command = |shown: &_| get::command(&arguments, shown, self.lock_timeout);
        Transaction::new(PACKAGE_SET, Vec::new()).plan(host, preview, command)?;
        require_root(host, "apt")
    }
}

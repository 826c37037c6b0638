use super::dpkg::{PACKAGE_SET, wait_for_unholding, will_be_held};
use super::{get, marks};
use crate::model::{Host, Operation, Stop};
use crate::operations::packages::shared::command::{LOCK_TIMEOUT, flags, require_root};
use crate::operations::packages::shared::transaction::{Preview, Transaction};
use crate::schema::Seconds;

fields! {
    /// Upgrades every package that has a newer version in apt's lists, and is not held.
    ///
    /// With nothing to upgrade it is unchanged. It does not refresh the lists: put `apt.update` first.
    pub struct Upgrade {
        /// Also remove the packages that were installed only as dependencies, and are no longer needed.
        auto_remove: bool = false,
        /// Install and remove other packages where an upgrade needs that, as `apt-get dist-upgrade` does.
        full: bool = false,
        /// How long to wait for apt's lock. The step then fails, and says who holds it.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

impl Operation for Upgrade {
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let action = if self.full { "dist-upgrade" } else { "upgrade" };
        let arguments = flags([(self.auto_remove, "--auto-remove")]) + action;
        let sparing = if self.auto_remove { marks::sparing(host, &[]) } else { String::new() };
        let mut preview = get::preview(host, &(sparing + &arguments))?;
        if let Preview::Changes(changes) = &mut preview {
            changes.retain(|it| {
                !PACKAGE_SET.is_surely_gone(host, &it.name) && !will_be_held(host, &it.name)
            });
            if changes.is_empty() {
                wait_for_unholding(host);
                if let Some(step) = PACKAGE_SET.changer(host).filter(|_| self.auto_remove) {
                    host.wait_for(&step);
                }
            }
        }
        Transaction { takes_newest: true, ..Transaction::new(PACKAGE_SET, Vec::new()) }.plan(
            host,
            preview,
            |shown| get::command(&arguments, shown, self.lock_timeout),
        )?;
        require_root(host, "apt")
    }
}

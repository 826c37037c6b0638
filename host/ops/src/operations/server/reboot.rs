use plan_core::{Diagnostic, Verb};

use crate::model::{Host, Operation, Stop};
use crate::schema::Seconds;
use crate::{Sources, action};

fields! {
    /// Reboots the host, and goes on once it answers with another boot id.
    ///
    /// It runs every time, so it usually has a `when`.
    pub struct Reboot {
        /// Seconds before the first try at reconnecting. The pauses then grow, up to 10 seconds.
        interval: Seconds = Seconds::whole(1),
        /// Seconds after which a host that is not back fails.
        reboot_timeout: Seconds = Seconds::whole(300),
    }
}

impl Operation for Reboot {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        match self.interval.0.as_millis() {
            ..100 => Err(Diagnostic::new("`interval` must be at least 0.1")),
            _ => Ok(()),
        }
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (reboot, systemctl) =
            (host.commands().program("reboot"), host.commands().program("systemctl"));
        host.only_root_may("reboot")?;
        let command = match (reboot, systemctl) {
            (Err(Stop::Error(_)), Ok(systemctl)) => format!("{systemctl} reboot"),
            (reboot, _) => reboot?,
        };
        host.reason(Verb::Reboot);
        let wait = action::Reboot { interval: self.interval.0, timeout: self.reboot_timeout.0 };
        host.commands().reboot(command, wait);
        Ok(())
    }
}

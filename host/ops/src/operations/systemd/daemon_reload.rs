use plan_core::Map;

use super::manager::Manager;
use crate::model::{Again, Host, Operation, Stop, call};

fields! {
    /// Makes systemd read its unit files again.
    ///
    /// It runs every time, so give it a condition. `systemd.service` does this by itself before it
    /// starts, restarts or reloads a unit whose files have changed.
    pub struct DaemonReload {
        /// Address the manager of the user that the step runs as, not the system's.
        user_mode: bool = false,
    }
}

impl Operation for DaemonReload {
    fn subject(&self) -> String {
        Manager { user_mode: self.user_mode }.kind().to_owned()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let manager = Manager { user_mode: self.user_mode };
        // Every manager has this unit, so reading it shows that the manager answers.
        together!(manager.read(host, "basic.target"), manager.require_access(host))?;
        manager.reload_again_after_undo(host);
        manager.reload(host)
    }
}

impl Manager {
    pub fn reload_again_after_undo(self, host: &mut Host<'_>) {
        let call = call("systemd.daemon_reload", Map::new().with("user_mode", self.user_mode));
        host.again_after_undo(Again { call, service: None });
    }
}

use super::manager::Manager;
use crate::catalogue::Operation;
use crate::model::{Host, Stop};

fields! {
    /// Makes systemd read its unit files again.
    ///
    /// It runs every time, so give it a condition. `systemd.service` does this by itself before it
    /// starts, restarts or reloads a unit whose files have changed.
    pub struct DaemonReload {
        /// Address the manager of the user that the step runs as, not the system's.
        user_mode: bool = false => Nothing,
    }
}

impl Operation for DaemonReload {
    fn subject(&self) -> String {
        Manager { user_mode: self.user_mode }.kind().to_owned()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let manager = Manager { user_mode: self.user_mode };
        host.on_linux("systemd.daemon_reload", |host| {
            let access = manager.require_access(host);
            // Every manager has this unit, so reading it shows that the manager answers.
            manager.read(host, "basic.target")?;
            access?;
            manager.reload(host)
        })
    }
}

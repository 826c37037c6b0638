use plan_core::powershell::Call;

use crate::catalogue::Fact;
use crate::model::{Host, Stop};
use crate::operations::packages::shared::ledger::Ledger;
use crate::schema::Name;

fields! {
    /// The path of a program in `PATH` or in an `sbin` folder, or null if there is none.
    pub struct Which {
        /// The program's name, without a folder.
        command: Name => Nothing,
    }
}

impl Fact for Which {
    type Output = Option<String>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<String>, Stop> {
        if self.command.0.contains('/') {
            let error = plan_core::Diagnostic::new("`command` must not hold a `/`");
            return Err(error.hint("`files.stat` tells whether a path exists").into());
        }
        if host.is_windows() {
            let path =
                host.call(Call::new("Send-Program").text(&self.command.0), "searching PATH")?;
            return Ok(Some(path).filter(|path| !path.is_empty()));
        }
        // A package of the same name is likely to bring or take the program.
        for manager in ["dpkg", "rpm", "apk", "pacman"] {
            Ledger(manager).watch(host, &self.command.0);
        }
        host.find_program(&self.command.0)
    }
}

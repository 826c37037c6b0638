use crate::model::{Fact, Host, Stop};
use crate::operations::packages::shared::package_set::PackageSet;
use crate::schema::Name;

fields! {
    /// The path of a program in `PATH` or in an `sbin` folder, or null if there is none.
    pub struct Which {
        /// The program's name, without a folder.
        #[needs(Nothing)] command: Name,
    }
}

impl Fact for Which {
    type Output = Option<String>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<String>, Stop> {
        if self.command.0.contains('/') {
            let error = plan_core::Diagnostic::new("`command` must not hold a `/`");
            return Err(error.hint("`files.stat` tells whether a path exists").into());
        }

        // A package of the same name is likely to bring or take the program.
        for manager in ["dpkg", "rpm", "apk", "pacman"] {
            PackageSet(manager).watch(host, &self.command.0);
        }
        host.commands().find_program(&self.command.0)
    }
}

//! Runs git as the owner of a repository. Its hooks and settings are that user's to write, so git
//! that ran as root there would run that user's commands as root.

use plan_core::Diagnostic;
use plan_core::shell::quote;

use crate::HostPath;
use crate::model::{Host, Owner, Stop};
use crate::probe::Output;

/// Nothing prompts, and no probe refreshes the index or fetches an object.
const SETUP: &str = "set -e; cd /; unset GIT_DIR GIT_WORK_TREE; \
    export LC_ALL=C GIT_TERMINAL_PROMPT=0 GIT_OPTIONAL_LOCKS=0";

pub struct Git {
    /// What goes before a quoted script, to run it as another user.
    switch: Option<String>,
    /// Shell text that enters the working tree, if there is one.
    enter: String,
    /// The user and the working tree, for the names of probes.
    place: String,
}

impl Git {
    /// Without root there is no switching, and git itself judges whether it trusts the repository.
    pub fn as_user(host: &mut Host<'_>, user: Option<&Owner>) -> Result<Git, Stop> {
        let (identity, _, runuser) = together!(
            host.identity(),
            host.commands().program("git"),
            host.commands().find_program("runuser")
        )?;
        let other = user.filter(|user| identity.is_root() && **user != identity.user);
        if let Some(user) = other.filter(|user| user.name.parse::<u32>().is_ok()) {
            let problem = format!("git runs as the folder's owner, but no user has the id {user}");
            let hint = "give the folder to a user, with `chown -R`";
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
        let switch = match (other.map(|user| quote(&*user.name)), runuser) {
            (None, _) => None,
            (Some(user), Some(runuser)) => Some(format!("{} -u {user} -- sh -c", quote(runuser))),
            (Some(user), None) => Some(format!("su -s /bin/sh {user} -c")),
        };
        let place = other.map(|user| format!(" as {user}")).unwrap_or_default();
        Ok(Git { switch, enter: String::new(), place })
    }

    /// Runs in a working tree, whose own settings may be what reaches its remote. Were its `.git`
    /// broken, git would use one further up but for the ceiling.
    pub fn inside(self, tree: &HostPath) -> Git {
        let (tree, above) = (tree.quoted(), tree.parent().quoted());
        let place = format!("{} in {tree}", self.place);
        Git { enter: format!("cd {tree}; export GIT_CEILING_DIRECTORIES={above}; "), place, ..self }
    }

    pub fn command(&self, script: &str) -> String {
        let script = format!("{SETUP}; {}{script}", self.enter);
        match &self.switch {
            Some(switch) => format!("{switch} {}", quote(script)),
            None => script,
        }
    }

    /// With the step's `env` and `timeout`, which reaching a remote may need.
    pub fn ask<'a>(
        &self,
        host: &mut Host<'a>,
        name: &str,
        script: &str,
    ) -> Result<&'a Output, Stop> {
        let command = self.command(&format!("export GIT_NO_LAZY_FETCH=1; {script}"));
        host.command_output(Some(format!("git.{name}{}", self.place)), &command)
    }

    pub fn run(&self, host: &mut Host<'_>, script: &str) {
        host.commands().run(self.command(script));
    }
}

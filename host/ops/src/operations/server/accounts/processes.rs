//! The processes of a user.

use std::collections::BTreeSet;

use plan_core::shell::{quote, without_comments};
use plan_core::{Diagnostic, Verb, text};

use crate::model::{Account, Host, Stop};
use crate::operations::service::{ACTED, Activity, RUNNING, activity};
use crate::operations::systemd::manager::{LINGERING, Manager};

/// Their jobs and sessions come and go, which a reason must not, and they outlive them.
const LAUNCHERS: [&str; 5] =
    ["atd.service", "cron.service", "crond.service", "ssh.service", "sshd.service"];

#[derive(Default)]
pub struct Running {
    user: String,
    /// `None` for a user that an earlier step creates, who has no processes.
    uid: Option<u32>,
    /// Their names, sorted, each once.
    programs: Vec<String>,
    /// The system's units that have `User=` set to it, and would start them again.
    services: Vec<String>,
    /// The other services that have one of them, as a web server has workers.
    employers: Vec<String>,
    /// `userdel` and `usermod` would refuse.
    is_busy: bool,
    /// This run descends from one of them.
    pub has_ancestor: bool,
}

impl Running {
    pub fn read(host: &mut Host<'_>, account: &Account) -> Result<Running, Stop> {
        let own = Running { user: account.name.clone(), uid: account.id, ..Running::default() };
        let Some(script) = own.script("describe") else { return Ok(own) };
        let name = format!("processes {} {}", own.user, own.uid.unwrap_or_default());
        let text = host.output(name, format!("( {script} )"))?.text();
        let all = |key: &str| -> Vec<String> {
            let values = text.lines().filter_map(|line| line.strip_prefix(key));
            values.map(str::to_owned).collect::<BTreeSet<String>>().into_iter().collect()
        };
        Ok(Running {
            programs: all("Program="),
            services: all("Service="),
            employers: all("Employer="),
            is_busy: !all("Busy=").is_empty(),
            has_ancestor: !all("Ancestor=").is_empty(),
            ..own
        })
    }

    fn script(&self, last: &str) -> Option<String> {
        let functions = without_comments(include_str!("processes.sh"));
        Some(format!("uid={} user={}\n{functions}\n{last}", self.uid?, quote(&self.user)))
    }

    /// `consequence` is like "it cannot be removed".
    pub fn require_none(
        &self,
        host: &mut Host<'_>,
        consequence: &str,
        hint: &str,
    ) -> Result<(), Stop> {
        if !self.is_busy {
            return Ok(());
        }
        ACTED.wait_for(host, "");
        let programs = text::list(&self.programs, 5);
        let problem = format!("the user `{}` has processes, so {consequence}", self.user);
        Err(Diagnostic::new(problem).note(format!("it runs {programs}")).hint(hint).into())
    }

    /// Ends them, and any that start before the step runs.
    pub fn end(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let lingers = host.paths().exists(format!("{LINGERING}/{}", self.user))?;
        let manager = Manager { user_mode: false };
        manager.stop_all(host, &self.services)?;
        for service in self.employers.iter().filter(|it| !LAUNCHERS.contains(&it.as_str())) {
            let key = manager.key(host, service)?;
            if activity(host, &key, Activity::Up) == Activity::Up {
                host.reason(Verb::End.the("processes").named([service]));
                RUNNING.set(host, &key, None);
            }
        }
        if lingers {
            host.reason(Verb::Disable.the("lingering"));
            host.commands().run(format!("loginctl disable-linger {}", quote(&self.user)));
        }
        // Which they are changes all the time, and a reason must not.
        host.reason(Verb::End.the("processes"));
        if !self.programs.is_empty() {
            let programs = text::list(&self.programs, 10);
            host.warn(Diagnostic::new(format!("this ends what `{}` runs: {programs}", self.user)));
        }
        ACTED.set(host, "", ());
        if let Some(script) = self.script("loginctl terminate-user $uid 2>/dev/null; end") {
            host.commands().run(script);
        }
        Ok(())
    }
}

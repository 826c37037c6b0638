use plan_core::Diagnostic;
use plan_core::grants::Grant;

use super::schedule;
use super::stored::Stored;
use super::table::{Job, MARKERS};
use crate::model::{Host, Operation, Stop, Table, Thing, Topic, call};
use crate::schema::{Fields, Name};
use crate::{HostPath, Sources};

/// The schedule of each user's command that has no name.
const SCHEDULES: Topic<String> = Topic::new("cron job");

fields! {
    /// Makes sure that a user's crontab has a job, or that it does not. Other lines stay as they are.
    ///
    /// A job is known by its `cron_name`, or else by its command. So give names to jobs whose
    /// command may change, and to jobs that run one command at different times. Names that pyinfra
    /// or Ansible wrote are recognised.
    pub struct Crontab {
        /// As cron reads it, so a literal `%` is written `\%`.
        #[needs(Command)] command: String,
        /// Whether the job should be there.
        present: bool = true,
        /// Whose crontab. By default, that of the user that the step runs as.
        #[needs(Privilege)] user: Option<Name> = None,
        /// A name, kept in a comment above the job.
        #[needs(Nothing)] cron_name: Option<Name> = None,
        /// From 0 to 59, in cron's syntax, such as `*/5` or `0,30`.
        #[needs(Nothing)] minute: Name = any(),
        /// From 0 to 23.
        #[needs(Nothing)] hour: Name = any(),
        /// From 1 to 31.
        #[needs(Nothing)] day_of_month: Name = any(),
        /// From 1 to 12, or `jan` to `dec`.
        #[needs(Nothing)] month: Name = any(),
        /// From 0 to 7, or `sun` to `sat`.
        #[needs(Nothing)] day_of_week: Name = any(),
        /// Such as `@reboot` or `@daily`, instead of the five fields.
        #[needs(Nothing)] special_time: Option<String> = None,
        /// A file such as `/etc/cron.d/backup`, in place of the user's crontab. It is removed once it is empty.
        #[needs(Write)] file: Option<HostPath> = None,
        /// With `false`, keep the job as a comment. It needs a `cron_name`.
        enabled: Option<bool> = None,
        /// What stands before a new job's name: `# plan: `, `# pyinfra-name=` or `#Ansible: `.
        #[needs(Nothing)] marker: String = MARKERS[0].to_owned(),
    }
}

fn any() -> Name {
    Name("*".to_owned())
}

impl Operation for Crontab {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        self.command = self.command.trim().to_owned();
        if self.command.is_empty() || self.command.contains(['\n', '\r']) {
            return Err(Diagnostic::new("`command` must be one line that is not empty"));
        }
        if self.cron_name.as_ref().is_some_and(|name| name.0.trim() != name.0) {
            return Err(Diagnostic::new("`cron_name` must not start or end with a space"));
        }
        if self.enabled.is_some() && self.cron_name.is_none() {
            return Err(Diagnostic::new("`enabled` needs a `cron_name`"));
        }
        if !MARKERS.contains(&self.marker.as_str()) {
            return Err(Diagnostic::new(format!(
                "`marker` must be one of `{}`",
                MARKERS.join("`, `")
            )));
        }
        schedule::check(self.fields(), self.special_time.as_deref())
    }

    fn subject(&self) -> String {
        self.cron_name.as_ref().map_or(&self.command, |name| &name.0).clone()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let edited = self.edit(host);
        let result = self.claim(host).and(edited);
        let is_settled = result.is_ok() && host.trace.actions.is_empty() && !host.is_conditional();
        if self.present && !is_settled && self.command.replace(r"\%", "").contains('%') {
            let warning = Diagnostic::new("cron ends the command at its first `%`");
            host.warn(warning.hint(r"write `\%` for a literal one"));
        }
        result
    }
}

impl Crontab {
    fn schedule(&self) -> String {
        self.special_time.clone().unwrap_or_else(|| self.fields().join(" "))
    }

    /// Two steps for one job at two times would replace each other on every run.
    fn claim(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if !self.present || self.cron_name.is_some() {
            return Ok(());
        }
        let own = &*host.identity()?.user.name;
        let user = self.user.as_ref().map_or(own, |user| &user.0);
        let schedule = self.schedule();
        let first = SCHEDULES.claim(host, &format!("{user}:{}", self.command), schedule.clone());
        let Some(first) = first.filter(|first| *first != schedule) else { return Ok(()) };
        let problem = format!(
            "an earlier step runs the same command at {first}, and this would replace its job"
        );
        Err(host.refuse(Diagnostic::new(problem).hint("to keep both, give each a `cron_name`")))
    }

    fn edit(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let given = self.user.as_ref().map(|user| user.0.as_str());
        let Some(stored) = Stored::find(host, given, &self.file)? else {
            if self.present {
                return Err(Table::Users.lacks(given.unwrap_or_default()));
            }
            host.wait_for_commands();
            return Ok(());
        };
        let (user, old) = (&stored.user, &stored.text);
        host.manages(self.thing(user), self.present);
        let schedule =
            if self.enabled == Some(false) { "#" } else { "" }.to_owned() + &self.schedule();
        let command =
            if self.file.is_some() { &format!("{user} {}", self.command) } else { &self.command };
        let name = self.cron_name.as_ref().map(|name| name.0.as_str());
        let job = Job {
            name,
            schedule: &schedule,
            command,
            marker: &self.marker,
            sees_comments: self.enabled.is_some(),
        };
        let (new, reasons) = job.edit(old, self.present)?;
        if reasons.is_empty() {
            return Ok(());
        }
        let (old_commands, displaces) = job.predecessors(old)?;
        let is_new = old_commands.is_empty();
        if self.present && displaces {
            let warning =
                Diagnostic::new("this replaces a job that runs the same command at another time");
            host.warn(warning.hint("to keep both, give each a `cron_name`"));
        }
        host.replaces(format!("the job `{}` of {user}", self.subject()), old_commands.join("\n"));
        for command in old_commands {
            host.reaches(Grant::Commands, command, "its job would be replaced or removed");
        }
        if self.present && is_new {
            let removal =
                Crontab { present: false, user: Some(Name(user.clone())), ..self.clone() };
            host.makes(self.thing(user), call("crontab.crontab", removal.into_canonical()));
        }
        stored.replace(host, new, self.thing(user), reasons)
    }

    fn thing(&self, user: &str) -> Thing {
        Thing::named("cron job", format!("`{}` of {user}", self.subject()))
    }

    fn fields(&self) -> [&str; 5] {
        [&self.minute, &self.hour, &self.day_of_month, &self.month, &self.day_of_week]
            .map(|field| field.0.as_str())
    }
}

use plan_core::grants::Grant;
use plan_core::shell::quote;
use plan_core::{Diagnostic, Digest};

use super::schedule;
use super::table::Job;
use crate::Sources;
use crate::backend::posix::toolbox::with_tools;
use crate::model::{Host, Operation, Stop, Table, Topic};
use crate::probe::CONFIDENTIAL;
use crate::schema::Name;

/// By user.
const TABLES: Topic<Vec<u8>> = Topic::new("crontab");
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
        let (identity, mut crontab, found) = together!(
            host.identity(),
            host.commands().program("crontab"),
            given.map(|user| host.accounts().find_owner(Table::Users, user)).transpose()
        )?;
        let own = &*identity.user.name;
        let user = given.unwrap_or(own);
        if found == Some(None) {
            if self.present {
                return Err(Table::Users.lacks(user));
            }
            host.wait_for_commands();
            return Ok(());
        }
        if user != own {
            host.only_root_may("use another user's crontab")?;
            crontab += &format!(" -u {}", quote(user));
        }
        let old = match TABLES.get(host, user) {
            Some(expected) => expected,
            _ if user != own && host.accounts().row(Table::Users, user)?.is_none() => Vec::new(),
            _ => read(host, user, &crontab)?,
        };
        let schedule = self.schedule();
        let name = self.cron_name.as_ref().map(|name| name.0.as_str());
        let job = Job { name, schedule: &schedule, command: &self.command };
        let (new, reasons) = job.edit(&old, self.present)?;
        if reasons.is_empty() {
            return Ok(());
        }
        let (old_commands, displaces) = job.predecessors(&old)?;
        if self.present && displaces {
            let warning =
                Diagnostic::new("this replaces a job that runs the same command at another time");
            host.warn(warning.hint("to keep both, give each a `cron_name`"));
        }
        host.replaces(format!("the job `{}` of {user}", self.subject()), old_commands.join("\n"));
        for command in old_commands {
            host.reaches(Grant::Commands, command, "its job would be replaced or removed");
        }
        reasons.into_iter().for_each(|reason| host.reason(reason));
        host.files().note_private_diff(&format!("crontab of {user}"), &old, &new)?;
        TABLES.set(host, user, new.clone());
        let command = format!(
            "{crontab} -l 2>/dev/null | tool_has_sum sha256 {} || \
             {{ echo 'the crontab changed while the plan was being applied' >&2; exit 1; }}; {crontab} -",
            Digest::of(&old)
        );
        host.commands().run_with_input(with_tools(&command), new);
        Ok(())
    }

    fn fields(&self) -> [&str; 5] {
        [&self.minute, &self.hour, &self.day_of_month, &self.month, &self.day_of_week]
            .map(|field| field.0.as_str())
    }
}

/// `crontab` has one status for every failure, and its folder is closed to users, so only its own
/// words for "there is none" count as that. The second are BusyBox's.
fn read(host: &mut Host<'_>, user: &str, crontab: &str) -> Result<Vec<u8>, Stop> {
    let output = host.output(format!("crontab {user}"), format!("{CONFIDENTIAL}{crontab} -l"))?;
    let said = output.complaint();
    let is_none = said.contains("no crontab for")
        || said.contains("can't open") && said.contains("No such file");
    if !is_none {
        output.succeeded("crontab")?;
    }
    Ok(output.stdout.clone())
}

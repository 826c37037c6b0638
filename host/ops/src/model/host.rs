//! One step's view of its host. Paths, accounts and effects add their methods in their own files.

use plan_core::{Diagnostic, Entry, Label, Privilege, Reason, text};

use super::{Diffs, Model, Stop, Trace};
use crate::action::{Action, Reboot, Run};
use crate::probe::{Answer, Answers, Identity, Needs, Output, Probe, Script};
use crate::{Blobs, Options};

/// What stays the same for all steps of one pass over a host.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub answers: &'a Answers,
    pub blobs: &'a dyn Blobs,
    /// For steps that do not set their own.
    pub privilege: &'a Privilege,
    pub diffs: Diffs,
}

pub struct Host<'a> {
    pub(crate) context: Context<'a>,
    pub(crate) model: &'a mut Model,
    pub(crate) options: &'a Options,
    pub(crate) privilege: Privilege,
    pub(crate) trace: Trace,
    /// The steps before this one, which apply has already run. No verdict may turn on them.
    pub(crate) earlier: &'a [Entry],
    /// The deploy's whole sequence. `RunningCheck` must know of any verdict that turns on a later step.
    pub(crate) sequence: &'a [Entry],
    needs: &'a mut Needs,
}

/// Reading. Questions that do not depend on each other go in [`together!`](crate::together).
impl<'a> Host<'a> {
    pub(crate) fn new(
        context: Context<'a>,
        model: &'a mut Model,
        options: &'a Options,
        needs: &'a mut Needs,
    ) -> Host<'a> {
        let privilege = options.privilege(context.privilege);
        let trace = Trace::default();
        Host { context, model, options, privilege, trace, earlier: &[], sequence: &[], needs }
    }

    pub(crate) fn ask(&mut self, probe: Probe) -> Result<&'a Answer, Stop> {
        let answers = self.context.answers;
        if let Some(answer) = answers.get(&self.privilege, &probe) {
            return Ok(answer);
        }
        if !answers.is_offline() {
            let needs = self.needs.entry(self.privilege.clone()).or_default();
            // Most checks that read a tool's answer go on to ask whether they may use that tool.
            let is_unknown = || answers.get(&self.privilege, &Probe::Identity).is_none();
            needs.extend(
                (matches!(probe, Probe::Script(_)) && is_unknown()).then_some(Probe::Identity),
            );
            needs.insert(probe);
        }
        Err(Stop::Need)
    }

    pub fn blobs(&self) -> &'a dyn Blobs {
        self.context.blobs
    }

    pub fn identity(&mut self) -> Result<&'a Identity, Stop> {
        match self.ask(Probe::Identity)? {
            Answer::Identity(identity) => Ok(identity),
            other => Err(unanswered("who the user is", other)),
        }
    }

    /// Runs shell text of `plan`'s own that writes nothing, with `LC_ALL=C`. See [`Script`] for its `name`.
    pub fn output(
        &mut self,
        name: impl Into<String>,
        text: impl Into<String>,
    ) -> Result<&'a Output, Stop> {
        self.trace.volatile = true;
        self.settled_output(name, text)
    }

    /// As [`Host::output`], for state that only a command changes, never an edit to a file.
    pub fn settled_output(
        &mut self,
        name: impl Into<String>,
        text: impl Into<String>,
    ) -> Result<&'a Output, Stop> {
        match self.ask(Probe::Script(Script { text: text.into(), name: name.into() }))? {
            Answer::Output(output) => Ok(output),
            other => Err(unanswered("the host's state", other)),
        }
    }

    /// Runs a command with the step's `env`, `chdir` and `stdin`. The user's own has no `name`.
    pub fn command_output(
        &mut self,
        name: Option<String>,
        command: &str,
    ) -> Result<&'a Output, Stop> {
        let stdin = self.options.input();
        self.user_command(name, command, stdin, true)
    }

    pub(super) fn user_command(
        &mut self,
        name: Option<String>,
        command: &str,
        stdin: Option<Vec<u8>>,
        is_fact: bool,
    ) -> Result<&'a Output, Stop> {
        self.trace.volatile = true;
        let options = self.options.run_options();
        match self.ask(Probe::Command {
            command: command.to_owned(),
            name,
            stdin,
            options,
            is_fact,
        })? {
            Answer::Output(output) => Ok(output),
            other => {
                Err(unanswered(&format!("the result of `{}`", text::shorten(command, 200)), other))
            }
        }
    }

    /// Makes sure that the step can become its user, who may be an earlier step's to create.
    pub(crate) fn check_privilege(&mut self) -> Result<(), Stop> {
        if self.privilege.is_login() || self.context.answers.is_offline() {
            return Ok(());
        }
        let Ok(Answer::Failed(why)) = self.ask(Probe::Identity) else { return Ok(()) };
        let user = self.privilege.user().unwrap_or_default().to_owned();
        self.trace.doubt = super::USERS.peek(self, &user).map(|it| it.step().clone());
        Err(Stop::error(why))
    }

    /// The step is conditional, since what it finds depends on `step`.
    pub fn wait_for(&mut self, step: &Label) {
        self.trace.doubt.get_or_insert_with(|| step.clone());
    }

    /// Call it when the step's subject is missing: a pending package or command may bring it.
    pub fn doubt_after_opaque(&mut self) {
        if let Some(step) = &self.model.opaque {
            self.trace.doubt.get_or_insert_with(|| step.clone());
        }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.trace.doubt.is_some()
    }
}

/// Deciding.
impl Host<'_> {
    /// Says what the step changes, or why.
    pub fn reason(&mut self, reason: impl Into<Reason>) {
        self.trace.reasons.push(reason.into());
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        self.trace.warnings.push(warning);
    }

    pub fn act(&mut self, action: Action) {
        if matches!(action, Action::Run(Run { opaque: false, .. })) {
            super::guards::COMMAND.set(self, "", ());
        }
        self.trace.irreversible |= !action.is_modelled();
        self.trace.actions.push(action);
    }

    /// Runs the user's own command, with the step's `stdin` and `success_exit_codes`.
    pub fn run_user_command(&mut self, command: &str) {
        let stdin = self.options.input();
        let accepted = self.options.success_exit_codes.clone();
        self.act(Action::Run(Run {
            stdin,
            accepted,
            is_users: true,
            ..self.prepare_run(command.to_owned(), true)
        }));
    }

    /// Runs a command that may do anything, such as a package manager.
    pub fn run_opaque(&mut self, command: impl Into<String>) {
        self.act(Action::Run(self.prepare_run(command.into(), true)));
    }

    /// Runs a command whose effects on later steps the operation states itself.
    pub fn run(&mut self, command: impl Into<String>) {
        self.act(Action::Run(self.prepare_run(command.into(), false)));
    }

    /// Runs a command that takes the host down, and waits for it to come back.
    pub fn reboot(&mut self, command: impl Into<String>, reboot: Reboot) {
        // The shutdown may end the command with SIGHUP, SIGKILL or SIGTERM.
        let run =
            Run { accepted: vec![0, 129, 137, 143], ..self.prepare_run(command.into(), true) };
        self.act(Action::Reboot(run, reboot));
    }

    fn prepare_run(&self, command: String, opaque: bool) -> Run {
        Run {
            command,
            stdin: None,
            accepted: vec![0],
            options: self.options.run_options(),
            opaque,
            is_users: false,
        }
    }
}

pub(crate) fn unanswered(what: &str, answer: &Answer) -> Stop {
    match answer {
        Answer::Failed(why) => Stop::error(format!("cannot read {what}: {why}")),
        _ => Stop::error(format!("cannot read {what}")),
    }
}

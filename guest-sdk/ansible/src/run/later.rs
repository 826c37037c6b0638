//! Leaves a task for the apply, and says what planning then knows of its variables.

use plan_core::shell::quote;
use plan_sdk::Value as Wire;

use super::action::{Turn, concealed};
use super::blocks::Attempt;
use super::condition::Promise;
use super::context::Guard;
use super::outcome::{More, Outcome};
use super::{Condition, Context, Runner, builtins, rules};
use crate::engine::{self, Handle};
use crate::modules::Step;
use crate::playbook::task::FREE_FORM;
use crate::stop::{Result, Stop};
use crate::template::secrets;
use crate::vars::store::{self, Layer};
use crate::vars::{facts, raw};

pub struct Block {
    pub name: String,
    /// It has no steps, so those after it stay exact.
    pub only_looks: bool,
    pub when: Option<Wire>,
}

/// A fact's name starts with `ansible_facts.`.
pub fn foresee_unknown(names: impl IntoIterator<Item = impl AsRef<str>>) {
    for name in names {
        match name.as_ref().strip_prefix("ansible_facts.") {
            Some(fact) => store::foresee(Layer::Facts, fact, None),
            None => store::foresee(Layer::Set, name.as_ref(), None),
        };
    }
}

/// If the block itself failed, the deploy would start again without it, and without its `register`.
fn fail_by_step(turn: Turn, stop: &Stop) -> Result<()> {
    let message = stop.problem().and_then(|it| it.message.lines().next()).unwrap_or_default();
    let line = format!("printf '%s\\n' {} >&2; exit 1", quote(secrets::hide(message)));
    let name = turn.label().unwrap_or_else(|| turn.action.module.clone());
    let step = Step::new("server.shell").with("commands", [line]).option("name", name);
    engine::emit(step.kind, step.arguments, step.options, &turn.context.path).map(drop)
}

impl Runner {
    pub(super) fn later(
        &mut self,
        block: Block,
        context: &Context,
        code: impl FnOnce(&mut Runner) -> Result<()>,
    ) -> Handle {
        let mut options = vec![
            ("name".to_owned(), block.name.as_str().into()),
            ("waits".to_owned(), true.into()),
        ];
        options.extend(block.only_looks.then(|| ("only_looks".to_owned(), true.into())));
        options.extend(block.when.map(|it| ("when".to_owned(), it)));
        let (handle, runs) = engine::enter("later", options, &context.path);
        if runs {
            let planned = self.state.clone();
            (self.state.guarded_depth, self.state.last_step) = (0, None);
            self.state.notices.clear();
            store::live(|| {
                if let Err(stop) = code(self) {
                    // Asking how the last step ended has the steps so far carried out.
                    self.state
                        .last_step
                        .into_iter()
                        .for_each(|it| drop(Condition::Changed(it).holds()));
                    super::fail(
                        &crate::template::trouble::with_suggestion(stop).in_task(&context.path),
                    );
                }
            });
            self.state = planned;
        }
        engine::leave(&context.path);
        if self.state.guarded_depth > 0 {
            self.state.attempts.push(Attempt {
                step: handle,
                name: Some(block.name),
                outcome: None,
            });
        }
        handle
    }

    /// The conditions that `plan` can decide become the block's, so that a handler stays owed.
    pub(super) fn split_guards(context: &Context) -> (Option<Wire>, Context) {
        let conditions = context
            .guards
            .iter()
            .filter_map(|it| if let Guard::Condition(it) = it { Some(it.clone()) } else { None });
        let mut inner = context.clone();
        inner.guards.retain(|it| !matches!(it, Guard::Condition(it) if it.to_wire().is_some()));
        (Condition::all(conditions).loosened(), inner)
    }

    /// `done` are the turns of its loop that have been planned.
    pub(super) fn defer(&mut self, turn: Turn, mut done: Vec<Outcome>) -> Result<()> {
        let Turn { action, context, .. } = turn;
        let is_builtin = builtins::NAMES.contains(&&*action.module);
        let module = (!is_builtin && !raw::is_template(&action.module))
            .then(|| turn.module())
            .transpose()?;
        // An argument that may come to `omit` is judged when its value is known.
        let is_sure = |value: &minijinja::Value| {
            !value.is_none() && raw::source(value).is_none_or(|it| !it.contains("omit"))
        };
        let written = action
            .arguments
            .iter()
            .flat_map(raw::entries)
            .filter(|(name, it)| is_sure(it) && name != FREE_FORM && !raw::is_template(name));
        written
            .into_iter()
            .try_for_each(|(name, _)| module.map_or(Ok(()), |it| it.argument(&name).map(drop)))?;

        let has_pauses =
            !action.until.is_empty() || super::loops::control(turn.task, "pause").is_some();
        let looks = is_builtin || module.is_some_and(|it| it.only_looks());
        let earlier = Condition::any(done.iter().map(|it| it.changed.clone()));
        let ([changed, failed, skipped], (when, inner)) =
            ([(); 3].map(|()| Promise::new()), Runner::split_guards(context));
        skipped.keep(Condition::Is(true));
        let mut has_run = false;
        let only_looks = looks && !has_pauses;
        let is_read_after_failure =
            self.state.guarded_depth > 0 && action.register.is_some() && !only_looks;
        let name = turn.label().unwrap_or_else(|| action.module.clone());
        let block = self.later(Block { name, only_looks, when }, context, |runner| {
            has_run = true;
            let outcome = match runner.turns(Turn { context: &inner, ..turn }, &mut done) {
                Err(stop) if is_read_after_failure && stop.is_rescuable() => {
                    return fail_by_step(turn, &stop);
                }
                outcome => outcome?,
            };
            runner.register(action, &outcome);
            changed.keep(outcome.changed);
            failed.keep(outcome.failed);
            skipped.keep(outcome.skipped);
            Ok(())
        });
        // Not before the block, whose task may read what an earlier one has registered by that name.
        if !has_run {
            self.register(action, &Outcome::skipped());
        }
        self.state.tasks_run += 1;
        let never_changes = rules::Table::of(&action.changed_when, turn, false)
            .and_then(|it| it.constant())
            == Some(false);
        let changed = match action.changed_when.is_empty() {
            _ if never_changes => Condition::Is(false),
            true if looks || action.module == "uri" => Condition::Is(false),
            true => Condition::any([earlier, Condition::Changed(block)]),
            false => changed.condition(),
        };
        let failed = if context.written("ignore_errors").is_some() {
            failed.condition()
        } else {
            self.failure_of(block)
        };
        let outcome = Outcome {
            changed: changed.clone(),
            failed,
            skipped: skipped.condition(),
            more: More::Unknown,
            ..Outcome::of(Vec::new())
        };
        action
            .register
            .iter()
            .for_each(|name| drop(store::foresee(Layer::Set, name, Some(outcome.value()))));
        foresee_unknown(facts::set_by(&action.module, action));
        builtins::foresee(turn);
        self.notify_for(turn, changed)
    }

    /// For a step whose output says whether its task has failed.
    pub(super) fn enforce_later(&mut self, turn: Turn, outcome: Outcome) -> Outcome {
        let name =
            format!("{}: failed_when", turn.label().unwrap_or_else(|| turn.action.module.clone()));
        let when = (!outcome.skipped.clone()).loosened();
        let block = self.later(Block { name, only_looks: true, when }, turn.context, |_| {
            rules::enforce(turn, outcome.clone())
                .map(drop)
                .map_err(|stop: Stop| concealed(stop, turn.context))
        });
        Outcome { failed: self.failure_of(block), ..outcome }
    }

    /// Only a `rescue` or an `always` gets past a failure, and so can ask about one.
    fn failure_of(&self, block: Handle) -> Condition {
        if self.state.guarded_depth > 0 { Condition::Failed(block) } else { Condition::Is(false) }
    }
}

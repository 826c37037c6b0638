//! One task that names a module: its loop, its `when`, its failure, and what follows from its result.

use indexmap::IndexMap;
use minijinja::Value;

use super::context::{Guard, all_hold};
use super::loops::{self, Item};
use super::outcome::Outcome;
use super::rules::enforce;
use super::{Condition, Context, Runner, builtins};
use crate::modules::{Arguments, Module, short_name};
use crate::playbook::task::{Action, FREE_FORM, Task};
use crate::project::{self, SETTINGS};
use crate::stop::{Problem, Result, Stop};
use crate::template::{self, to_text};
use crate::vars::store::Layer;
use crate::vars::{self, is_live, raw};
use plan_data::words;

/// A task, at one turn of its loop.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub task: &'a Task,
    pub action: &'a Action,
    pub context: &'a Context,
}

impl Turn<'_> {
    pub fn label(&self) -> Option<String> {
        self.context.label(self.task.keywords.get("name"))
    }

    pub fn module_name(&self) -> Result<String> {
        let name = raw::resolve(&raw::text(&self.action.module, None), &self.context.scope)?;
        Ok(short_name(&to_text(&name)?).to_owned())
    }

    pub fn module(&self) -> Result<&'static Module> {
        let name = self.module_name()?;
        let is_in =
            |base: &String| project::exists(&project::join(base, &format!("library/{name}.py")));
        match Module::find(&name) {
            _ if self.context.scope.search_path.iter().any(is_in) => Err(Stop::unsupported(
                format!("the module `{name}`, which is Python code in `library`"),
            )),
            found => found.ok_or_else(|| Stop::unsupported(format!("the module `{name}`"))),
        }
    }

    /// With the module's defaults, and still as they are written.
    pub fn written_arguments(&self) -> Result<IndexMap<String, Value>> {
        let (scope, module) = (&self.context.scope, self.module_name()?);
        let entries = |map: &Value| match raw::source(map) {
            Some(_) => raw::bind(map, scope).map(|it| vars::entries(&it).collect()),
            None => Ok(raw::entries(map)),
        };
        let mut maps = Vec::new();
        for defaults in &self.context.module_defaults {
            maps.extend(
                entries(defaults)?
                    .into_iter()
                    .filter(|it| short_name(&it.0) == module)
                    .map(|it| it.1),
            );
        }
        let mut all = IndexMap::new();
        for map in maps.iter().chain(&self.action.arguments) {
            for (key, value) in entries(map)? {
                all.insert(to_text(&raw::resolve(&raw::text(&key, None), scope)?)?, value);
            }
        }
        let takes_text = [
            "command",
            "include_tasks",
            "import_tasks",
            "include_vars",
            "meta",
            "raw",
            "script",
            "shell",
        ]
        .contains(&&*module);
        if let Some(text) = (!takes_text).then(|| all.shift_remove(FREE_FORM)).flatten() {
            let given = raw::resolve(&text, scope)?;
            let (pairs, rest) = words::parse(given.as_str().unwrap_or_default(), false);
            if !rest.is_empty() {
                return Err(Stop::failed(format!(
                    "`{module}` takes `key=value`, and `{rest}` is not that"
                )));
            }
            all.extend(
                pairs.into_iter().map(|(key, it)| (key, it.into())).chain(vars::entries(&given)),
            );
        }
        Ok(all)
    }

    pub fn arguments(&self, module: &Module) -> Result<Arguments> {
        let (scope, mut values) = (&self.context.scope, IndexMap::new());
        for (name, written) in self.written_arguments()? {
            let value = raw::resolve(&written, scope)?;
            if !value.is_none() && !template::is_omit(&value) {
                values.insert(module.argument(&name)?, value);
            }
        }
        let host = self.context.host()?;
        let host = if module.only_looks() { self.context.for_looking(host)? } else { host };
        Arguments { module: self.module_name()?, values, host, scope: scope.clone() }.with_homes()
    }

    /// The scope in which `changed_when` and the like see the result.
    pub fn scope_with(&self, result: Value) -> vars::Scope {
        self.context.scope.with_own(self.action.register.clone().map(|name| (name, result)))
    }
}

/// For a task that failed while it was being planned, or in a `later` block.
pub fn concealed(stop: Stop, context: &Context) -> Stop {
    match stop {
        Stop::Failed(problem) if context.is_concealed() => Stop::Failed(
            Problem {
                message: "the task has failed, and `no_log` hides why".to_owned(),
                hint: None,
                ..*problem
            }
            .into(),
        ),
        other => other,
    }
}

impl Runner {
    pub(super) fn is_due(&mut self, task: &Task, context: &Context) -> bool {
        if !self.state.has_started
            && context.is_selected()
            && let Some(start) = &SETTINGS.start_at
        {
            let label = context.label(task.keywords.get("name")).unwrap_or_default();
            self.state.has_started = label == *start || label.ends_with(&format!(" : {start}"));
        }
        let has_started = self.state.has_started || context.is_handler;
        has_started && !self.state.only_seeks_start && context.is_selected()
    }

    /// With the conditions of an `end_host` that only the apply can decide, and for `run_once` as the first host.
    pub(super) fn settled(&self, context: &Context) -> Result<Context> {
        let mut context = context.clone();
        context.guards.splice(..0, self.state.goes_on.iter().cloned().map(Guard::Condition));
        if context.is("run_once")?
            && let Some(first) = vars::hosts_of_play(&super::pattern_of_play()).first()
        {
            context.scope.host = first.as_str().into();
        }
        Ok(context)
    }

    pub(super) fn action(&mut self, task: &Task, action: &Action, context: &Context) -> Result<()> {
        if !self.is_due(task, context) {
            return Ok(());
        }
        let context = &self.settled(context)?;
        let turn = Turn { task, action, context };
        if let Some(name) = action.register.as_ref().filter(|_| self.state.guarded_depth > 0) {
            let before = vars::store::as_it_is(Layer::Set, name);
            self.state.assignments.push((self.state.attempts.len(), before));
        }
        let mut done = Vec::new();
        let outcome = match self.turns(turn, &mut done) {
            Err(Stop::Unknown) if !is_live() => return self.defer(turn, done),
            outcome => outcome?,
        };
        self.state.tasks_run += usize::from(outcome.skipped.constant() != Some(true));
        self.register(action, &outcome);
        self.notify_for(turn, outcome.changed)
    }

    /// A `notify` may name the loop's item. A change to any item then notifies for all of them.
    pub(super) fn notify_for(&mut self, turn: Turn, changed: Condition) -> Result<()> {
        let Turn { context, .. } = turn;
        match self.notify(context, changed.clone()) {
            Err(Stop::Undefined(_)) if turn.action.items.is_some() => {
                let items = Runner::items(turn).map_err(|stop| match stop {
                    Stop::Unknown => Stop::unsupported(
                        "a `notify` that names an item which only the apply can tell",
                    ),
                    other => other,
                })?;
                items.into_iter().flatten().try_for_each(|item| {
                    self.notify(&context.with_scope(context.scope.with_own(item)), changed.clone())
                })
            }
            notified => notified,
        }
    }

    pub(super) fn register(&mut self, action: &Action, outcome: &Outcome) {
        action
            .register
            .iter()
            .for_each(|name| drop(vars::store::set(Layer::Set, name, outcome.value())));
    }

    /// A loop that cannot be evaluated is no error where the task is skipped anyway.
    pub(super) fn items(turn: Turn) -> Result<Option<Vec<Item>>> {
        loops::items(turn.task, turn.action, turn.context).or_else(|stop| {
            match turn.context.gate().and_then(|it| it.holds()) {
                Ok(false) => Ok(None),
                Err(Stop::Unknown) => Err(Stop::Unknown),
                _ if turn.context.is_unsure && !is_live() => Err(Stop::Unknown),
                _ => Err(stop),
            }
        })
    }

    /// Goes on after the turns that are `done`.
    pub(super) fn turns(&mut self, turn: Turn, done: &mut Vec<Outcome>) -> Result<Outcome> {
        let items = match Runner::items(turn) {
            Ok(Some(items)) => items,
            Ok(None) => return self.turn(turn),
            Err(stop) => return self.on_failure(turn, stop),
        };
        for item in items.into_iter().skip(done.len()) {
            let context = &turn.context.with_scope(turn.context.scope.with_own(item.clone()));
            if let Some(seconds) = context
                .number(loops::control(turn.task, "pause").as_ref(), "pause")?
                .filter(|_| !done.is_empty())
            {
                self.sleep(Turn { context, ..turn }, seconds)?;
            }
            let mut outcome = self.turn(Turn { context, ..turn })?;
            outcome.always.extend(item);
            self.register(turn.action, &outcome);
            done.push(outcome);
        }
        Ok(Outcome::of_loop(done))
    }

    fn turn(&mut self, turn: Turn) -> Result<Outcome> {
        self.gated(turn).or_else(|stop| self.on_failure(turn, stop))
    }

    fn on_failure(&mut self, Turn { action, context, .. }: Turn, stop: Stop) -> Result<Outcome> {
        let stop = concealed(stop, context);
        match stop.problem().filter(|_| stop.is_rescuable()) {
            Some(_) if context.is_unsure && !is_live() => Err(Stop::Unknown),
            Some(problem) if context.is("ignore_errors")? => {
                context.warn(&format!("this task fails, which it ignores: {}", problem.message));
                Ok(Outcome::failure(&problem.message))
            }
            Some(problem) if !problem.is_registered => {
                self.register(action, &Outcome::failure(&problem.message));
                Err(stop)
            }
            _ => Err(stop),
        }
    }

    fn gated(&mut self, turn: Turn) -> Result<Outcome> {
        let gate = turn.context.gate()?.for_step(self.state.follows_rescue)?;
        if gate.constant().is_none()
            && let Some(outcome) = self.conditionally(turn, &gate)?
        {
            return Ok(outcome);
        }
        if !gate.holds()? {
            return Ok(Outcome::skipped());
        }
        if turn.context.is("check_mode")? {
            return Err(Stop::unsupported("`check_mode: true`"));
        }
        let name = turn.module_name()?;
        let is_builtin = builtins::NAMES.contains(&&*name);
        if turn.context.is_unsure && !is_live() && (is_builtin || turn.module()?.only_looks()) {
            return Err(Stop::Unknown);
        }
        match is_builtin {
            true => {
                let outcome = self.builtin(&name, turn).and_then(|it| self.judge(turn, it))?;
                // Another try would come to the same.
                match all_hold(&turn.action.until, &turn.scope_with(outcome.value()))? {
                    _ if turn.action.until.is_empty() => Ok(outcome),
                    true => enforce(turn, outcome),
                    false => enforce(turn, Outcome { failed: Condition::Is(true), ..outcome }),
                }
            }
            false => self.module(turn),
        }
    }

    /// Applies `changed_when` and `failed_when` to a result that is known.
    pub(super) fn judge(&mut self, turn: Turn, mut outcome: Outcome) -> Result<Outcome> {
        let Action { changed_when, failed_when, .. } = turn.action;
        if !changed_when.is_empty() {
            outcome.changed =
                Condition::Is(all_hold(changed_when, &turn.scope_with(outcome.value()))?);
        }
        if !failed_when.is_empty() {
            outcome.failed =
                Condition::Is(all_hold(failed_when, &turn.scope_with(outcome.value()))?);
        }
        if turn.action.until.is_empty() { enforce(turn, outcome) } else { Ok(outcome) }
    }
}

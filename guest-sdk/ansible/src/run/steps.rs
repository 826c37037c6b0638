//! From a module's translation to emitted steps, or to a command that runs while planning.

use plan_core::text::shorten;
use plan_sdk::Value as Wire;

use super::action::Turn;
use super::blocks::Attempt;
use super::context::all_hold;
use super::outcome::{More, Outcome};
use super::rules::{Table, enforce};
use super::{Condition, Runner, loops};
use crate::engine::{self, Fields, Handle, Host};
use crate::modules::{Step, Work};
use crate::stop::{Result, Stop};
use crate::template::{secrets, to_text};
use crate::vars::is_live;
use crate::vars::store::{self, Layer};

/// A translated task, with all that could fail worked out before its first step is emitted.
struct Prepared {
    work: Work,
    host: Host,
    /// For each of its steps.
    options: Fields,
    changes: Option<Table>,
    fails: Option<Table>,
    /// `until` takes more than a step's `retries`.
    repeats: bool,
    ignores_errors: bool,
}

fn get<'a>(fields: &'a Fields, name: &str) -> Option<&'a Wire> {
    fields.iter().find(|it| it.0 == name).map(|it| &it.1)
}

fn set(fields: &mut Fields, name: &str, value: impl Into<Wire>) {
    match (fields.iter_mut().find(|it| it.0 == name).map(|it| &mut it.1), value.into()) {
        (Some(Wire::Map(own)), Wire::Map(more)) => {
            more.into_iter().for_each(|(key, it)| set(own, &key, it))
        }
        (Some(own), value) => *own = value,
        (None, value) => fields.push((name.to_owned(), value)),
    }
}

fn retries(Turn { task, action, context }: Turn) -> Result<(i64, f64)> {
    let number = |key| context.number(task.keywords.get(key), key);
    let usual = if action.until.is_empty() { 0.0 } else { 3.0 };
    Ok((number("retries")?.unwrap_or(usual).max(0.0) as i64, number("delay")?.unwrap_or(5.0)))
}

fn prepare(turn: Turn) -> Result<Prepared> {
    let Turn { task, action, context } = turn;
    let module = turn.module()?;
    let arguments = turn.arguments(module)?;
    let work = (module.translate)(&arguments)?;
    let (is_command, mut options) = (work.output.is_some(), arguments.host.options.clone());
    let table = |tests| Table::of(tests, turn, is_command);
    let fails = if action.failed_when.is_empty() {
        Some(Table::of_failure(is_command))
    } else {
        table(&action.failed_when)
    };
    let repeats = !action.until.is_empty()
        && (fails.is_none() || table(&action.until).map(|it| it.negated()) != fails);
    if let (count @ 1.., delay) = retries(turn)?
        && !repeats
    {
        set(&mut options, "retries", count);
        set(&mut options, "retry_delay", delay);
    }
    let number =
        |key| context.number(task.keywords.get(key), key).map(|it| it.filter(|it| *it > 0.0));
    if number("async")?.is_some() && context.number(task.keywords.get("poll"), "poll")? == Some(0.0)
    {
        return Err(Stop::unsupported("`async` with `poll: 0`"));
    }
    let timeout = number("async")?
        .or(context.number(context.written("timeout"), "timeout")?.filter(|it| *it > 0.0));
    timeout.into_iter().for_each(|seconds| set(&mut options, "timeout", seconds));
    let switches = [
        ("run_once", context.is("run_once")?),
        (
            "serial",
            context.number(context.written("throttle"), "throttle")?.is_some_and(|it| it > 0.0),
        ),
        ("conceal", context.is("no_log")? || context.flag("diff")? == Some(false)),
    ];
    switches.into_iter().filter(|it| it.1).for_each(|(name, _)| set(&mut options, name, true));
    let (changes, ignores_errors) = (table(&action.changed_when), context.is("ignore_errors")?);
    Ok(Prepared { work, host: arguments.host, options, changes, fails, repeats, ignores_errors })
}

/// In a loop, a row also says which item it is for.
fn row_name(turn: Turn, step: &Step) -> Option<String> {
    let name = turn.label();
    if turn.context.is_concealed() {
        return name.or_else(|| Some(turn.action.module.clone()));
    }
    let given = || {
        turn.context
            .resolve(loops::control(turn.task, "label").as_ref())
            .ok()?
            .and_then(|it| to_text(&it).ok())
    };
    let subject = || match &step.arguments.first()?.1 {
        Wire::List(items) => Some(Vec::from_iter(items.iter().map(engine::text_of)).join(", ")),
        other => Some(engine::text_of(other)),
    };
    let item = turn
        .action
        .items
        .as_ref()
        .and_then(|_| given().or_else(subject))
        .filter(|it| !it.is_empty());
    let item = item.map(|it| {
        shorten(&Vec::from_iter(secrets::hide(&it).split_whitespace()).join(" "), 80).into_owned()
    });
    Some(item.into_iter().fold(name?, |name, item| format!("{name} ({item})")))
}

impl Prepared {
    fn never_changes(&self) -> bool {
        self.changes.as_ref().and_then(Table::constant) == Some(false)
    }

    /// The command's result now, if it may run while planning and nothing before it is pending.
    fn look(&self, turn: Turn) -> Result<Option<Outcome>> {
        let (Some(read), [step]) = (&self.work.output, &self.work.steps[..]) else {
            return Ok(None);
        };
        let (Some(Wire::List(commands)), 1) =
            (get(&step.arguments, "commands"), step.arguments.len())
        else {
            return Ok(None);
        };
        let (command, mut host) = (engine::text_of(&commands[0]), self.host.clone());
        step.options
            .iter()
            .filter(|it| !["routine", "success_exit_codes"].contains(&&*it.0))
            .for_each(|(name, it)| set(&mut host.options, name, it.clone()));
        if is_live()
            || turn.module_name()? == "tempfile"
            || turn.context.is_unsure
            || turn.context.is_handler
            || host.options.iter().any(|it| secrets::is_within(&it.1))
        {
            return Ok(None);
        }
        let is_concealed = turn.context.is_concealed();
        let is_declared =
            turn.context.flag("check_mode")? == Some(false) && !turn.action.changed_when.is_empty();
        // A command whose result nobody reads is there for its effect, so no grant is proposed.
        let question = if turn.action.register.is_some() { "may-look" } else { "is-look" };
        let is_granted = || {
            self.never_changes()
                && !is_concealed
                && engine::ask_controller(question, &command, Some(&turn.task.place))
                    == Wire::Bool(true)
        };
        if !(self.work.only_looks || is_declared || is_granted()) {
            return Ok(None);
        }
        let text = if is_concealed {
            Wire::Tagged("hidden".to_owned(), Box::new(vec!["", &command].into()))
        } else {
            command.into()
        };
        let ask = |host: Host| host.fact("server.command", plan_sdk::map! { "command" => text });
        match turn.context.for_looking(host).and_then(ask) {
            Err(Stop::Unknown) => Ok(None),
            printed => Ok(Some(Outcome {
                changed: Condition::Is(!self.work.hides_change),
                ..Outcome::of(read(Some(printed?.into()))?)
            })),
        }
    }
}

impl Runner {
    /// Emits the task's steps to wait on `gate`, if it has any and they are the same either way.
    pub(super) fn conditionally(
        &mut self,
        turn: Turn,
        gate: &Condition,
    ) -> Result<Option<Outcome>> {
        let acts = turn.module().is_ok_and(|it| !it.only_looks())
            && gate.to_wire().is_some()
            && matches!(turn.context.is("check_mode"), Ok(false));
        match acts.then(|| prepare(turn)) {
            Some(Ok(prepared)) if !prepared.work.steps.is_empty() && !prepared.repeats => {
                self.emit(turn, prepared, gate).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn module(&mut self, turn: Turn) -> Result<Outcome> {
        let (count, delay) = retries(turn)?;
        let mut attempt = 0;
        loop {
            attempt += 1;
            let prepared = prepare(turn)?;
            let repeats =
                prepared.repeats || prepared.work.steps.is_empty() && !turn.action.until.is_empty();
            let mut outcome = match self.known_outcome(turn, &prepared)? {
                Some(outcome) => outcome,
                None if repeats && !is_live() => return Err(Stop::Unknown),
                None if !repeats => return self.emit(turn, prepared, &Condition::Is(true)),
                None => self.emit(turn, prepared, &Condition::Is(true))?,
            };
            if turn.action.until.is_empty() {
                return Ok(outcome);
            }
            outcome.always.push(("attempts".to_owned(), attempt.into()));
            match all_hold(&turn.action.until, &turn.scope_with(outcome.value()))
                .or_else(|stop| if stop.is_rescuable() { Ok(false) } else { Err(stop) })?
            {
                true => return enforce(turn, outcome),
                false if !is_live() => return Err(Stop::Unknown),
                false if attempt <= count => self.sleep(turn, delay)?,
                false if turn.context.is("ignore_errors")? => {
                    return Ok(Outcome { failed: Condition::Is(true), ..outcome });
                }
                false => {
                    return Err(Stop::failed(format!(
                        "its `until` does not hold after {attempt} tries"
                    )));
                }
            }
        }
    }

    /// For a task that needs no step.
    fn known_outcome(&mut self, turn: Turn, prepared: &Prepared) -> Result<Option<Outcome>> {
        let work = &prepared.work;
        if work.steps.is_empty() {
            work.facts
                .iter()
                .for_each(|(name, value)| drop(store::set(Layer::Facts, name, value.clone())));
            let facts = (!work.facts.is_empty())
                .then(|| ("ansible_facts", crate::vars::map(work.facts.clone())));
            return self
                .judge(turn, Outcome::of(work.returned.iter().cloned().chain(facts).collect()))
                .map(Some);
        }
        let Some(seen) = prepared.look(turn)? else { return Ok(None) };
        // A failure may pass by the time of the apply, if the task is to be tried again.
        match self.judge(turn, seen) {
            Err(stop) if stop.is_rescuable() && retries(turn)?.0 > 0 => Ok(None),
            judged => Ok(Some(judged?).filter(|it| it.changed.constant() == Some(false))),
        }
    }

    pub(super) fn sleep(&mut self, turn: Turn, seconds: f64) -> Result<()> {
        let step = Step::new("server.shell").with("commands", format!("sleep {seconds}")).routine();
        self.state.last_step =
            Some(engine::emit(step.kind, step.arguments, step.options, &turn.context.path)?);
        Ok(())
    }

    fn emit(&mut self, turn: Turn, prepared: Prepared, gate: &Condition) -> Result<Outcome> {
        let (Prepared { work, changes, fails, repeats, ignores_errors, .. }, action) =
            (&prepared, turn.action);
        let is_command = work.output.is_some();
        let is_usual = *fails == Some(Table::of_failure(is_command));
        // The interpreter, and not `plan`, says whether the task has failed.
        let is_judged = *repeats
            || is_live() && self.state.guarded_depth > 0
            || if is_command { fails.is_none() } else { !is_usual };
        let (mut steps, is_tolerant) = (Vec::<Handle>::new(), *ignores_errors || is_judged);
        for step in &work.steps {
            let (mut arguments, mut options) = (step.arguments.clone(), prepared.options.clone());
            step.options.iter().for_each(|(name, it)| set(&mut options, name, it.clone()));
            row_name(turn, step).into_iter().for_each(|name| set(&mut options, "name", name));
            let after_change = step
                .follows_change
                .then(|| Condition::any(steps.iter().map(|it| Condition::Changed(*it))));
            let unless_failed =
                steps.iter().filter(|_| is_tolerant).map(|it| !Condition::Failed(*it));
            let when =
                Condition::all([gate.clone()].into_iter().chain(after_change).chain(unless_failed));
            when.to_wire()
                .into_iter()
                .filter(|_| when.constant() != Some(true))
                .for_each(|it| set(&mut options, "when", it));
            if prepared.never_changes() && (is_command || step.acts_every_time) {
                set(&mut options, "routine", true);
            }
            if is_command && (is_judged || !is_usual) {
                set(
                    &mut options,
                    "success_exit_codes",
                    fails
                        .as_ref()
                        .filter(|_| !is_judged)
                        .map_or(Vec::from_iter(0..256), |it| it.negated().holds_for(None)),
                );
            }
            if let Some(changes) =
                changes.as_ref().filter(|it| is_command && it.constant().is_none())
            {
                set(
                    &mut arguments,
                    "changed_exit_codes",
                    changes.holds_for(fails.as_ref().filter(|_| !is_judged)),
                );
            }
            if *ignores_errors || is_judged && !is_command {
                set(&mut options, "ignore_errors", true);
            }
            let handle = engine::emit(step.kind, arguments, options, &turn.context.path)?;
            self.state.last_step = Some(handle);
            steps.push(handle);
        }
        let more = match (&work.output, &work.on_demand) {
            (Some(read), _) => More::Output(steps[0], read.clone()),
            (_, Some((names, read))) => More::OnDemand(names, read.clone()),
            _ => More::Nothing,
        };
        let any = |test: fn(Handle) -> Condition, counts: bool| {
            Condition::any(steps.iter().filter(|_| counts).map(|it| test(*it)))
        };
        let mut outcome = Outcome {
            changed: any(Condition::Changed, !work.hides_change),
            // A `rescue` or an `always` may ask how the task has ended.
            failed: any(
                Condition::Failed,
                is_tolerant || is_live() || self.state.guarded_depth > 0,
            ),
            skipped: !gate.clone(),
            more,
            ..Outcome::of(work.returned.clone())
        };
        if is_command && is_judged {
            let own = outcome.clone();
            outcome.failed = Condition::all([
                gate.clone(),
                Condition::computed(move || own.has_failed_by_its_output()),
            ]);
        }
        let by_tests = |tests: &[_], result: &Outcome| {
            let (tests, scope) = (tests.to_vec(), turn.scope_with(result.value()));
            let test = move || all_hold(&tests, &scope);
            Condition::all([
                gate.clone(),
                Condition::of(&test).unwrap_or_else(|_| Condition::computed(test)),
            ])
        };
        outcome.changed = match changes.as_ref().map(Table::constant) {
            _ if action.changed_when.is_empty() => outcome.changed.clone(),
            Some(Some(false)) => Condition::Is(false),
            Some(_) if is_command => any(Condition::Changed, true),
            _ if is_command => Condition::all([
                any(Condition::Changed, true),
                by_tests(&action.changed_when, &outcome),
            ]),
            _ => by_tests(&action.changed_when, &outcome),
        };
        if is_judged && !action.failed_when.is_empty() {
            outcome.failed = by_tests(&action.failed_when, &outcome);
        }
        if self.state.guarded_depth > 0 && !is_tolerant {
            let attempt = |step: &Handle| Attempt {
                step: *step,
                name: turn.label(),
                outcome: Some(outcome.clone()),
            };
            self.state.attempts.extend(steps.iter().map(attempt));
        }
        if *repeats || !is_judged {
            return Ok(outcome);
        }
        match enforce(turn, outcome.clone()) {
            Err(Stop::Unknown) => Ok(self.enforce_later(turn, outcome)),
            enforced => enforced,
        }
    }
}

//! Blocks with a `rescue` or an `always`.
//!
//! A task that fails while planning is rescued here. A step that fails in the apply is rescued by `plan`,
//! and by then the variables that later tasks of its block set have been set, so those are taken back.

use std::sync::Arc;

use minijinja::value::{Object, Value};

use super::condition::may_act;
use super::later::Block;
use super::outcome::Outcome;
use super::{Condition, Context, Runner};
use crate::engine::{self, Handle};
use crate::playbook::task::{Task, Tasks};
use crate::stop::{Result, Stop};
use crate::template::trouble;
use crate::vars::store::{self, Overwritten};
use crate::vars::{self, is_live};

/// A step whose failure ends its block.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub step: Handle,
    pub name: Option<String>,
    pub outcome: Option<Outcome>,
}

/// What the tasks of a block have left for the apply.
struct Body {
    ended: Result<()>,
    attempts: Arc<[Attempt]>,
    /// Each with how many attempts are before it.
    assignments: Vec<(usize, Overwritten)>,
}

fn first_failure(attempts: &[Attempt]) -> Result<Option<usize>> {
    if !is_live() {
        return Err(Stop::Unknown);
    }
    Ok(attempts.iter().position(|it| matches!(Condition::Failed(it.step).holds(), Ok(true))))
}

/// `ansible_failed_task`, or else `ansible_failed_result`.
#[derive(Debug)]
struct Failure {
    attempts: Arc<[Attempt]>,
    is_task: bool,
}

impl Object for Failure {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let field = |at: Option<usize>| match at.map(|at| &self.attempts[at]) {
            Some(Attempt { name, .. }) if self.is_task => Ok(name
                .as_deref()
                .filter(|_| key.as_str() == Some("name"))
                .map(|it| task_name(it).into())),
            attempt => {
                let outcome = attempt
                    .and_then(|it| it.outcome.clone())
                    .unwrap_or_else(|| Outcome::of(Vec::new()));
                Outcome { failed: Condition::Is(true), ..outcome }
                    .get(key.as_str().unwrap_or_default())
            }
        };
        first_failure(&self.attempts).and_then(field).transpose().map(trouble::value_of)
    }
}

fn task_name(label: &str) -> &str {
    label.split_once(" : ").map_or(label, |it| it.1)
}

fn with_failure(context: &Context, task: Value, result: Value) -> Context {
    context.with_scope(
        context.scope.with_own([("ansible_failed_task", task), ("ansible_failed_result", result)]),
    )
}

impl Runner {
    pub(super) fn block(
        &mut self,
        [tasks, rescue, always]: [&Tasks; 3],
        context: &Context,
    ) -> Result<()> {
        if always.is_empty() {
            return self.rescued(tasks, rescue, context);
        }
        let body = self.guarded(context, |runner| runner.rescued(tasks, rescue, context));
        let end = self.state.end.take();
        let cleaned = self.part(context, "always", false, |runner| {
            // After a `rescue`, the variables are already as they should be.
            let known = if rescue.is_empty() && body.may_fail() {
                runner.doubt(&body, context)
            } else {
                Vec::new()
            };
            let cleaned = if end.is_some() { Ok(()) } else { runner.tasks(always, context) };
            restore(known);
            cleaned
        });
        self.state.end = self.state.end.or(end);
        self.close(context);
        cleaned.and(body.ended)
    }

    fn rescued(&mut self, tasks: &[Task], rescue: &[Task], context: &Context) -> Result<()> {
        if rescue.is_empty() {
            return self.tasks(tasks, context);
        }
        let first = self.state.attempts.len();
        let body = self.guarded(context, |runner| runner.tasks(tasks, context));
        self.state.attempts.truncate(first);
        self.state.follows_rescue |= body.may_fail();
        let rescued = match &body.ended {
            _ if !body.may_fail() => Ok(()),
            Ok(()) => self.part(context, "rescue", true, |runner| {
                runner.rescue_later(&body, rescue, context)
            }),
            // The rescue runs in any case, after the block.
            Err(_) => self.part(context, "rescue", true, |_| Ok(())),
        };
        self.close(context);
        match body.ended {
            Err(stop) if stop.is_rescuable() => {
                let problem = stop.problem().cloned().unwrap_or_default();
                let task =
                    vars::map(name_at(tasks, &problem.path, context).map(|it| ("name", it.into())));
                self.tasks(
                    rescue,
                    &with_failure(context, task, Outcome::failure(&problem.message).value()),
                )
            }
            ended => ended.and(rescued),
        }
    }

    /// Leaves its block open.
    fn guarded(&mut self, context: &Context, code: impl FnOnce(&mut Runner) -> Result<()>) -> Body {
        if !is_live() {
            engine::enter("block", Vec::new(), &context.path);
        }
        let (attempts, assignments) = (self.state.attempts.len(), self.state.assignments.len());
        self.state.guarded_depth += 1;
        let ended = code(self);
        self.state.guarded_depth -= 1;
        let assignments = self.state.assignments[assignments..].iter().filter(|it| it.0 > attempts);
        Body {
            ended,
            attempts: self.state.attempts[attempts..].into(),
            assignments: assignments.map(|(before, it)| (before - attempts, it.clone())).collect(),
        }
    }

    /// In a `later` block each failure is known at once, so `plan` need not know of the block.
    fn part(
        &mut self,
        context: &Context,
        kind: &str,
        recovers: bool,
        code: impl FnOnce(&mut Runner) -> Result<()>,
    ) -> Result<()> {
        if !is_live() {
            engine::enter(
                kind,
                Vec::from_iter(recovers.then(|| ("recover".to_owned(), true.into()))),
                &context.path,
            );
        }
        let ended = code(self);
        self.close(context);
        ended
    }

    fn close(&self, context: &Context) {
        if !is_live() {
            engine::leave(&context.path);
        }
    }

    fn rescue_later(&mut self, body: &Body, rescue: &[Task], context: &Context) -> Result<()> {
        let known = self.doubt(body, context);
        let [task, result] = [true, false].map(|is_task| {
            Value::from_object(Failure { attempts: body.attempts.clone(), is_task })
        });
        let end = self.state.end.take();
        let rescued =
            self.tasks(rescue, &Context { is_unsure: true, ..with_failure(context, task, result) });
        self.state.end = end;
        // Only a host that had no failure gets past a rescue that ends so.
        if rescue.last().is_some_and(|it| {
            it.keywords.when.is_empty() && it.action().is_some_and(|it| it.module == "fail")
        }) {
            restore(known);
        }
        rescued
    }

    /// Makes the variables unknown that were set after a step which may fail. Gives what they were.
    fn doubt(&mut self, body: &Body, context: &Context) -> Vec<(Overwritten, Option<Value>)> {
        if !body.assignments.is_empty() {
            let block = Block {
                name: "Find the task that failed".to_owned(),
                only_looks: true,
                when: None,
            };
            self.later(block, context, |_| {
                let failed = first_failure(&body.attempts)?.unwrap_or(usize::MAX);
                body.assignments
                    .iter()
                    .rev()
                    .filter(|it| it.0 > failed)
                    .for_each(|it| it.1.take_back());
                Ok(())
            });
        }
        body.assignments
            .iter()
            .map(|(_, it)| (it.clone(), store::foresee(it.layer, &it.name, None)))
            .collect()
    }
}

impl Body {
    fn may_fail(&self) -> bool {
        !is_live() && self.attempts.iter().any(|it| may_act(it.step))
    }
}

fn restore(known: Vec<(Overwritten, Option<Value>)>) {
    known.into_iter().rev().for_each(|(it, value)| drop(store::foresee(it.layer, &it.name, value)));
}

/// That of the task of the block that a failure's place lies in.
fn name_at(tasks: &[Task], path: &[crate::stop::Place], context: &Context) -> Option<String> {
    let is_before = |task: &&Task| {
        path.iter().any(|it| it.file == task.place.file && it.line >= task.place.line)
    };
    let task = tasks.iter().rfind(is_before)?;
    context.label(task.keywords.get("name")).map(|it| task_name(&it).to_owned())
}

//! Takes the plays and their tasks in order.

mod action;
mod blocks;
mod builtins;
mod condition;
mod context;
mod handlers;
mod includes;
mod later;
mod loops;
mod outcome;
mod plays;
mod roles;
mod rules;
mod specs;
mod steps;

use std::cell::RefCell;
use std::collections::HashSet;

pub use self::condition::Condition;
use self::context::Context;
use self::handlers::{Handler, Notice};
pub use self::plays::{is_set_by_a_task, pattern_of_play};
use crate::engine::{self, Handle};
use crate::modules::Module;
use crate::playbook::task::{Body, Task};
use crate::project::SETTINGS;
use crate::stop::{Place, Problem, Result, Stop};
use crate::template::trouble;
use crate::vars::store::Overwritten;

#[derive(Default)]
struct Runner {
    state: State,
    unsupported: Vec<Problem>,
}

/// What the code of a `later` block changes here is taken back at its end.
#[derive(Clone, Default)]
struct State {
    handlers: Vec<Handler>,
    notices: Vec<Notice>,
    roles_done: HashSet<String>,
    /// Those that were not skipped. A role counts as done only if it had one.
    tasks_run: usize,
    /// It has passed the task that `--start-at` names.
    has_started: bool,
    /// The play is for other hosts, but may have that task.
    only_seeks_start: bool,
    /// A step of this play may fail, and the host go on without the steps after it.
    follows_rescue: bool,
    /// `meta` has ended the play for this host, or only the role.
    end: Option<End>,
    /// The play goes on only if these hold.
    goes_on: Vec<Condition>,
    /// In blocks with a `rescue` or an `always`: the steps that may fail, and what was set after how many.
    attempts: Vec<blocks::Attempt>,
    assignments: Vec<(usize, Overwritten)>,
    guarded_depth: usize,
    last_step: Option<Handle>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Role,
    Play,
}

thread_local!(static PLACE: RefCell<Option<Place>> = const { RefCell::new(None) });

/// That of the running task.
pub fn current_place() -> Option<Place> {
    PLACE.with_borrow(Clone::clone)
}

pub fn knows(module: &str) -> bool {
    includes::NAMES.contains(&module)
        || builtins::NAMES.contains(&module)
        || Module::find(module).is_some()
}

pub fn playbook() {
    let mut runner = Runner::default();
    runner.state.has_started = SETTINGS.start_at.is_none();
    let ended = runner.plays().err().map(trouble::with_suggestion);
    runner.refuse_unsupported();
    if let Some(stop) = ended {
        fail(&stop);
    }
    if let Some(name) = SETTINGS.start_at.as_ref().filter(|_| !runner.state.has_started) {
        engine::log(
            engine::Level::Warning,
            &format!("this host has no task \"{name}\" to start at"),
            &[],
        );
    }
}

fn fail(stop: &Stop) -> ! {
    match stop {
        Stop::Unsupported(it) => engine::fail(&Problem {
            message: format!("plan does not support {}", it.message),
            ..*it.clone()
        }),
        _ if let Some(problem) = stop.problem() => engine::fail(problem),
        _ => engine::fail(&Problem {
            message: "this needs a value that only the apply can tell, and it cannot wait for that"
                .to_owned(),
            path: Vec::from_iter(current_place()),
            ..Problem::default()
        }),
    }
}

impl Runner {
    fn tasks(&mut self, tasks: &[Task], outer: &Context) -> Result<()> {
        for task in tasks {
            if self.state.end.is_some() {
                break;
            }
            self.task(task, outer)?;
        }
        Ok(())
    }

    fn task(&mut self, task: &Task, outer: &Context) -> Result<()> {
        PLACE.set(Some(task.place.clone()));
        let ended = outer.enter(&task.keywords, &task.place).and_then(|context| match &task.body {
            Body::Block { tasks, rescue, always } => self.block([tasks, rescue, always], &context),
            Body::Action(action) if includes::NAMES.contains(&&*action.module) => {
                self.include(task, action, &context, outer)
            }
            Body::Action(action) => self.action(task, action, &context),
        });
        match ended.map_err(|stop| stop.in_task(&outer.path_to(&task.place))) {
            // The rest may have more, and is only read: the plan fails at its end.
            Err(Stop::Unsupported(problem)) if !crate::vars::is_live() => {
                self.unsupported.push(*problem);
                later::foresee_unknown(task.action().and_then(|it| it.register.as_ref()));
                Ok(())
            }
            ended => ended,
        }
    }

    fn refuse_unsupported(&self) {
        let line = |it: &Problem| {
            let hint = it.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
            format!(
                "{}: {}{hint}",
                it.path.last().map(Place::to_string).unwrap_or_default(),
                it.message
            )
        };
        let lines = indexmap::IndexSet::<String>::from_iter(self.unsupported.iter().map(line));
        match self.unsupported.first() {
            None => {}
            Some(only) if lines.len() == 1 => fail(&Stop::Unsupported(only.clone().into())),
            Some(first) => {
                let message = format!(
                    "plan does not support {} things in this playbook\n{}",
                    lines.len(),
                    Vec::from_iter(lines).join("\n")
                );
                engine::fail(&Problem { message, hint: None, ..first.clone() })
            }
        }
    }
}

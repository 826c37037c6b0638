//! Handlers. Each becomes a task that waits on the changes that notify it.

use std::sync::{Arc, Mutex};

use plan_core::sync::lock;

use super::context::{Guard, texts};
use super::{Condition, Context, Runner};
use crate::playbook::task::{Body, Tasks};
use crate::stop::{Place, Result, Stop};
use crate::vars::is_live;

/// A handler may notify one that is defined before it, which then runs in another round.
const MOST_ROUNDS: usize = 5;

#[derive(Clone)]
pub struct Handler {
    tasks: Tasks,
    index: usize,
    context: Context,
}

#[derive(Clone)]
pub struct Notice {
    /// Empty for any handler.
    pub name: String,
    pub condition: Condition,
    /// What tasks that were left for the apply have notified in fact.
    pub actual: Option<Arc<Mutex<Vec<Notice>>>>,
    pub path: Vec<Place>,
}

impl Notice {
    /// Under which condition it is for a handler with these names.
    fn calls(&self, names: &[String]) -> Condition {
        if !self.name.is_empty() && !names.contains(&self.name) {
            return Condition::Is(false);
        }
        let Some(actual) = self.actual.clone() else { return self.condition.clone() };
        let names = names.to_vec();
        let in_fact = move || match lock(&actual).clone() {
            notices if is_live() => {
                Condition::any(notices.iter().map(|it| it.calls(&names))).holds()
            }
            _ => Err(Stop::Unknown),
        };
        Condition::all([self.condition.clone(), Condition::computed(in_fact)])
    }
}

impl Handler {
    /// Its own names, and the topics that it listens to.
    fn names(&self) -> Result<[Vec<String>; 2]> {
        let (keywords, context) = (&self.tasks[self.index].keywords, &self.context);
        let scope = context.scope.with(crate::vars::Rank::Task, &keywords.vars);
        // One whose name cannot be evaluated cannot be notified either.
        let own =
            keywords.get("name").and_then(|it| texts(it, &scope, false).ok()).unwrap_or_default();
        let of_role = context
            .role
            .iter()
            .flat_map(|role| [&*role.name, role.name.rsplit('.').next().unwrap_or_default()]);
        let qualified = Vec::from_iter(
            of_role.flat_map(|role| own.iter().map(move |name| format!("{role} : {name}"))),
        );
        Ok([
            [own, qualified].concat(),
            keywords.get("listen").map_or(Ok(Vec::new()), |it| texts(it, &scope, false))?,
        ])
    }
}

impl Runner {
    pub(super) fn add_handlers(&mut self, tasks: &Tasks, context: &Context) -> Result<()> {
        for (index, task) in tasks.iter().enumerate() {
            let inner = || context.enter(&task.keywords, &task.place);
            match &task.body {
                Body::Block { tasks, .. } => self.add_handlers(tasks, &inner()?)?,
                Body::Action(action) if action.module == "import_tasks" => {
                    let (tasks, context) = super::includes::load_tasks(super::action::Turn {
                        task,
                        action,
                        context: &inner()?,
                    })?;
                    self.add_handlers(&tasks, &context)?;
                }
                _ if self
                    .state
                    .handlers
                    .iter()
                    .any(|it| it.tasks[it.index].place == task.place) => {}
                _ => self.state.handlers.push(Handler {
                    tasks: tasks.clone(),
                    index,
                    context: Context { is_handler: true, ..context.clone() },
                }),
            }
        }
        Ok(())
    }

    pub(super) fn notify(&mut self, context: &Context, condition: Condition) -> Result<()> {
        let Some(names) = context.written("notify").filter(|_| condition.constant() != Some(false))
        else {
            return Ok(());
        };
        let names = texts(names, &context.scope, false)?.into_iter().filter(|it| !it.is_empty());
        self.state.notices.extend(names.map(|name| Notice {
            name,
            condition: condition.clone(),
            actual: None,
            path: context.path.clone(),
        }));
        Ok(())
    }

    /// Runs the handlers from the one at `first` on, and leaves the notices that are for none of them.
    pub(super) fn run_handlers(&mut self, first: usize) -> Result<()> {
        if self.state.notices.is_empty() {
            return Ok(());
        }
        let handlers = self.state.handlers[first..].to_vec();
        let mut names = handlers.iter().map(Handler::names).collect::<Result<Vec<_>>>()?;
        // Of several handlers with one name, the last counts.
        for index in 0..names.len() {
            let (own, later) = names.split_at_mut(index + 1);
            own[index][0].retain(|name| later.iter().all(|it| !it[0].contains(name)));
        }
        let names = Vec::from_iter(names.iter().map(|it| it.concat()));
        let mut seen = vec![0; handlers.len()];
        for index in (0..MOST_ROUNDS).flat_map(|_| 0..handlers.len()) {
            let fresh = &self.state.notices
                [std::mem::replace(&mut seen[index], self.state.notices.len())..];
            let called = Condition::any(fresh.iter().map(|it| it.calls(&names[index])));
            if called.constant() != Some(false) && self.state.end.is_none() {
                let Handler { tasks, index, mut context } = handlers[index].clone();
                context.guards.insert(0, Guard::Condition(called));
                self.task(&tasks[index], &context)?;
            }
        }
        self.state.notices.retain(|notice| {
            !notice.name.is_empty() && !names.iter().any(|it| it.contains(&notice.name))
                || first > 0 && notice.name.is_empty()
        });
        Ok(())
    }

    pub(super) fn flush_handlers(&mut self) -> Result<()> {
        self.run_handlers(0)?;
        let notices = std::mem::take(&mut self.state.notices);
        match notices
            .iter()
            .find(|it| it.actual.is_none() && !matches!(it.condition.holds(), Ok(false)))
        {
            Some(Notice { name, path, .. }) => {
                Err(Stop::invalid(format!("there is no handler \"{name}\"")).in_task(path))
            }
            None => Ok(()),
        }
    }
}

//! What a task comes to: steps, and the values that it returns.

use std::sync::Arc;

use minijinja::Value;
use plan_sdk::Value as Wire;

use crate::engine::{Fields, Printed};
use crate::stop::Result;

/// One call of an operation of the catalogue.
#[derive(Clone, Debug)]
pub struct Step {
    pub kind: &'static str,
    /// The first says what the step is about, and names its row in a loop.
    pub arguments: Fields,
    pub options: Fields,
    pub follows_change: bool,
    pub acts_every_time: bool,
}

impl Step {
    pub fn new(kind: &'static str) -> Step {
        Step {
            kind,
            arguments: Vec::new(),
            options: Vec::new(),
            follows_change: false,
            acts_every_time: false,
        }
    }

    /// `None` is left out.
    pub fn with(mut self, name: &str, value: impl Into<Wire>) -> Step {
        self.arguments
            .extend(Some((name.to_owned(), value.into())).filter(|it| it.1 != Wire::Null));
        self
    }

    /// It beats the task's own. `env` is added to the task's.
    pub fn option(mut self, name: &str, value: impl Into<Wire>) -> Step {
        self.options.extend(Some((name.to_owned(), value.into())).filter(|it| it.1 != Wire::Null));
        self
    }

    /// It runs only if an earlier step of the task has changed something.
    pub fn after_change(self) -> Step {
        Step { follows_change: true, ..self }
    }

    /// It never has nothing to do, so `changed_when: false` makes it routine.
    pub fn every_time(self) -> Step {
        Step { acts_every_time: true, ..self }
    }

    /// It runs at every apply, and Ansible reports no change for it.
    pub fn routine(self) -> Step {
        self.option("routine", true)
    }
}

pub type Values = Vec<(&'static str, Value)>;
pub type ReadValues = Arc<dyn Fn() -> Result<Values> + Send + Sync>;
/// `None` if a guard kept the command from running.
pub type ReadOutput = Arc<dyn Fn(Option<Printed>) -> Result<Values> + Send + Sync>;

/// The task has changed if any of its steps has.
#[derive(Clone, Default)]
pub struct Work {
    pub steps: Vec<Step>,
    /// What `register` gets beside `changed` and `failed`. A `failed` that is true fails the task.
    pub returned: Values,
    /// Returned values that take facts to tell. They are read when one of them is used.
    pub on_demand: Option<(&'static [&'static str], ReadValues)>,
    /// For `ansible_facts`.
    pub facts: Values,
    /// Set if the one step runs a command, whose output makes the returned values.
    pub output: Option<ReadOutput>,
    /// Ansible reports no change, though the step may make one.
    pub hides_change: bool,
    /// The command is known to change nothing, so it may run while planning.
    pub only_looks: bool,
}

impl Work {
    pub fn of(steps: impl IntoIterator<Item = Step>) -> Work {
        Work { steps: steps.into_iter().collect(), ..Work::default() }
    }

    pub fn returning(mut self, name: &'static str, value: impl Into<Value>) -> Work {
        self.returned.push((name, value.into()));
        self
    }

    pub fn returning_on_demand(
        self,
        names: &'static [&'static str],
        read: impl Fn() -> Result<Values> + Send + Sync + 'static,
    ) -> Work {
        Work { on_demand: Some((names, Arc::new(read))), ..self }
    }
}

impl From<Step> for Work {
    fn from(step: Step) -> Work {
        Work::of([step])
    }
}

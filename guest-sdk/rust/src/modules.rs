//! Calls the modules that `plan.toml` lists.

use std::ops::Deref;

use crate::draft::Draft;
use crate::generated::bindings::plan::guest::modules;
use crate::untyped::untyped_methods;
use crate::{Condition, FromValue, Step, Value};

/// `modules::call("nginx.site").arg("domain", "example.com").emit()`
#[track_caller]
pub fn call(operation: impl Into<String>) -> Call {
    Call(Draft::new(operation.into(), "emit"))
}

/// `modules::fact("users.present_users").get::<Vec<String>>()`
#[track_caller]
pub fn fact(name: impl Into<String>) -> Fact {
    Fact(Draft::new(name.into(), "get"))
}

/// See [`call`]. Its options surround every step that the module emits.
#[must_use = "a module is not called until `emit` is"]
pub struct Call(Draft);

/// See [`fact`].
#[must_use = "a fact is not read until `get` is called"]
pub struct Fact(Draft);

/// A step that stands for all that the module emitted, and the value that it returned.
#[derive(Clone, Debug)]
pub struct Called {
    /// Null where it returned nothing.
    pub value: Value,
    step: Step,
}

impl Deref for Called {
    type Target = Step;

    fn deref(&self) -> &Step {
        &self.step
    }
}

impl Call {
    untyped_methods!();

    /// Goes before the name of each of its steps.
    pub fn name(self, name: impl Into<String>) -> Call {
        Call(self.0.option("name", name.into().into()))
    }

    /// Run its steps only if this holds at apply.
    pub fn when(self, condition: Condition) -> Call {
        Call(self.0.option("when", condition.0))
    }

    /// Runs the module, which adds its steps to the plan.
    pub fn emit(mut self) -> Called {
        let (value, step) = self.0.send(modules::call);
        Called { value: Value::from_tree(value).unwrap_or_default(), step: Step(step) }
    }
}

impl Fact {
    untyped_methods!();

    /// Reads the fact.
    pub fn get<T: FromValue>(self) -> T {
        self.0.read(modules::fact)
    }
}

//! Options for every step and fact of a stretch of the deploy.

use std::cell::RefCell;

use crate::draft::{Draft, Entries, set};
use crate::{Condition, Value};

thread_local! {
    static CURRENT: RefCell<Entries> = const { RefCell::new(Vec::new()) };
}

/// `scope().sudo(true).run(|| { … })`. A step's own options win; `env` and `when` add up.
#[track_caller]
pub fn scope() -> Scope {
    Scope(Draft::new("a scope", "run"))
}

/// See [`scope`].
#[must_use = "a scope does nothing until `run` is called"]
pub struct Scope(Draft);

impl Scope {
    option_methods!();

    /// Run the steps inside only if this holds at apply.
    pub fn when(self, condition: Condition) -> Scope {
        Scope(self.0.option("when", condition.0))
    }

    /// Calls `body` with these options in force.
    pub fn run<T>(mut self, body: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self.0.finish());
        let result = body();
        CURRENT.set(outer);
        result
    }
}

pub(crate) fn surround(own: Entries) -> Entries {
    let mut options: Vec<(String, Value)> = CURRENT.with_borrow(Vec::clone);
    if options.is_empty() {
        return own;
    }
    own.into_iter().for_each(|(name, value)| set(&mut options, &name, value));
    options
}

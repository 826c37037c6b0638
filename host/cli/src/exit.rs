//! The exit statuses, which are part of the public contract.

use crate::{render, terminal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Pending = 3,
}

impl Exit {
    /// For a run that has acted. [`Exit::BadInput`] would say that nothing was changed.
    pub fn after_acting(succeeded: bool, reported: Result<(), plan_core::Diagnostic>) -> Exit {
        if let Err(error) = &reported {
            terminal::stderr(&render::diagnostics::error(error));
        }
        if succeeded && reported.is_ok() { Exit::Done } else { Exit::Failed }
    }
}

//! What the engine says while it works.

use crate::StepResult;

pub enum Event<'a> {
    /// A host has been evaluated and checked, or has failed at that.
    HostPlanned {
        host: &'a str,
        failed: bool,
    },
    /// Another apply holds the host. It is said once.
    WaitingForLock {
        host: &'a str,
        holder: &'a str,
    },
    /// The rows with these indexes start together.
    RowsStarted(std::ops::Range<usize>),
    StepFinished {
        host: &'a str,
        label: &'a str,
        result: StepResult,
    },
}

pub trait Observer: Send + Sync {
    fn event(&self, event: Event<'_>);
}

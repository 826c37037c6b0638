//! What the options `routine` and `conceal` make of a step that has been checked.

use plan_core::{Change, Diagnostic, MASKED, Note, Reason};

use crate::action::Action;
use crate::model::Trace;

pub fn concealed_failure() -> Diagnostic {
    Diagnostic::new("the step has failed, and it conceals why")
        .hint("to see that, leave out its `conceal` or `no_log`")
}

/// Keeps what kind of change it is, and none of its values.
pub fn conceal(trace: &mut Trace) {
    let bare = |reason: Reason| match reason {
        Reason::Change(it) => Some(
            Change { names: Vec::new(), from: None, to: None, within: None, why: None, ..it }
                .into(),
        ),
        _ => None,
    };
    trace.reasons = std::mem::take(&mut trace.reasons).into_iter().filter_map(bare).collect();
    (trace.diffs, trace.warnings) = Default::default();
    for action in &mut trace.actions {
        if let Action::Run(run) = action {
            run.shown = Some(MASKED.to_owned());
        }
    }
}

/// Authors also call a step routine to silence a real change. So where other steps are pending it may
/// do anything, and only on a host that is at rest is it taken at its word.
pub fn make_routine(trace: &mut Trace, is_at_rest: bool) {
    trace.reasons.push(Note::Routine.into());
    for action in &mut trace.actions {
        if let Action::Run(run) = action {
            run.opaque &= !is_at_rest;
        }
    }
}

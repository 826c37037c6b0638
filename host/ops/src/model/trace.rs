//! All that one step read and decided.

use plan_core::grants::Need;
use plan_core::{Diagnostic, Diff, Value};

use super::overlay::Slot;
use super::{Kind, Node};
use crate::HostPath;
use crate::action::Action;

#[derive(Default)]
pub(crate) struct Trace {
    pub reasons: Vec<String>,
    pub diffs: Vec<Diff>,
    pub warnings: Vec<Diagnostic>,
    pub actions: Vec<Action>,
    /// The step whose outcome this one's verdict waits on.
    pub doubt: Option<String>,
    /// The step may not do what it asks. Nothing makes that conditional, or ignores it.
    pub refused: bool,
    /// What a module would need for it, beyond what its arguments and paths show.
    pub grants: Vec<Need>,
    /// Its reasons name such a step.
    pub was_doubted: bool,
    /// It read something that is not a path, such as a command's output.
    pub volatile: bool,

    /// The paths that it is about, resolved.
    pub subjects: Vec<HostPath>,
    /// It is about what lies below its subject too.
    pub is_tree: bool,
    /// Every path that it resolved, and every key of assumed state that it read.
    pub located: Vec<HostPath>,
    pub keys: Vec<String>,
    /// Paths where it saw an earlier step's effect, and folders that it listed.
    pub reads: Vec<HostPath>,
    pub listed: Vec<HostPath>,

    pub touches: Vec<Touch>,
    pub undo: Vec<(HostPath, Option<Slot>)>,
    /// Paths that it changes in a way that cannot be known.
    pub unknowns: Vec<HostPath>,
    pub assumptions: Vec<(String, Value)>,
    /// It has an effect that `touches` does not show, so no later step can undo it.
    pub irreversible: bool,
    /// The state of the host that its changes depend on.
    pub basis: Vec<(HostPath, Fingerprint)>,

    /// Files whose content it stands for, and those whose content it throws away.
    pub authored: Vec<HostPath>,
    pub discarded: Vec<HostPath>,
}

impl Trace {
    pub fn refusal() -> Trace {
        Trace { refused: true, ..Trace::default() }
    }

    pub fn is_opaque(&self) -> bool {
        self.actions.iter().any(Action::is_opaque)
    }
}

pub(crate) struct Touch {
    pub path: HostPath,
    pub before: Before,
    pub after: Option<Node>,
    /// The hard-linked file that it changes in place, and so under all of its names.
    pub inode: Option<HostPath>,
}

pub(crate) enum Before {
    Known(Option<Node>),
    /// As the host has it. Nobody has asked yet.
    OnHost,
}

impl Touch {
    /// Making a directory or changing a mode leaves alone what the paths below it name.
    pub fn affects_below(&self) -> bool {
        self.after.as_ref().is_none_or(|node| matches!(node.kind, Kind::Link(_)))
    }
}

/// Enough of a path's state to tell that it has drifted. For a private file it holds no digest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// Such as "a file with mode 644, owned by 0:0".
    pub state: String,
    /// Empty where the change does not depend on the content.
    pub content: String,
}

impl Fingerprint {
    /// Whether the two cannot be of one state.
    pub fn rules_out(&self, other: &Fingerprint) -> bool {
        let both_know = !self.content.is_empty() && !other.content.is_empty();
        self.state != other.state || both_know && self.content != other.content
    }
}

//! All that one step read and decided.

use plan_core::grants::Permission;
use plan_core::{Diagnostic, Diff, Label, Reason};
use rustc_hash::FxHashSet;

use super::expected::{AnyValue, Key};
use super::overlay::Slot;
use super::{FileType, Kind, Node, Reversal};

use crate::HostPath;
use crate::action::Action;

#[derive(Default)]
pub(crate) struct Trace {
    pub reasons: Vec<Reason>,
    pub diffs: Vec<Diff>,
    pub warnings: Vec<Diagnostic>,
    pub actions: Vec<Action>,
    /// The step whose outcome this one's verdict waits on.
    pub doubt: Option<Label>,
    /// The step may not do what it asks. Nothing makes that conditional, or ignores it.
    pub refused: bool,
    /// What a module would need for it, beyond what its arguments and paths show.
    pub grants: Vec<Permission>,
    /// Its reasons name such a step.
    pub was_doubted: bool,
    /// It read something that is not a path, such as a command's output.
    pub volatile: bool,

    /// The paths that it is about, resolved.
    pub subjects: Vec<HostPath>,
    /// Its label does not say which path it is about, so its reasons must.
    pub names_paths: bool,
    /// It is about what lies below its subject too.
    pub is_tree: bool,
    /// Every path that it resolved, and every key of assumed state that it read.
    pub located: Vec<HostPath>,
    pub keys: Vec<Key>,
    /// Those of them that are the system's own settings, which it only looked at.
    pub incidental: Vec<HostPath>,
    /// What the operation keeps for itself, with all below. A module that may call it needs no grant there.
    pub own: Vec<HostPath>,
    /// Paths where it saw an earlier step's effect, and folders that it listed.
    pub reads: Vec<HostPath>,
    pub listed: Vec<HostPath>,

    pub touches: Vec<Touch>,
    pub undo: Vec<(HostPath, Option<Slot>)>,
    /// Paths that it changes in a way that cannot be known.
    pub unknowns: Vec<HostPath>,
    pub assumptions: Vec<(Key, AnyValue)>,
    /// It has an effect that `touches` does not show, so no later step can undo it.
    pub irreversible: bool,
    /// What it finds may turn on the host that it runs for.
    pub sees_other_hosts: bool,
    /// The files that a resource puts secrets in, and whether its mode says that others may read each.
    pub secret_files: Vec<(HostPath, bool)>,
    /// Once its actions have run, it must be checked again and find nothing to do.
    pub needs_confirming: bool,
    /// It stands for steps that are not known yet.
    pub is_later: bool,
    /// The state of the host that its changes depend on.
    pub preconditions: Vec<(HostPath, Fingerprint)>,

    /// Files whose content it stands for, and those whose content it throws away.
    pub authored: Vec<HostPath>,
    pub discarded: Vec<HostPath>,

    /// Its check got to the end.
    pub is_whole: bool,
    pub reversal: Option<Box<Reversal>>,
}

impl Trace {
    pub fn refusal() -> Trace {
        Trace { refused: true, ..Trace::default() }
    }

    pub fn owns(&self, path: &HostPath) -> bool {
        self.own.iter().any(|own| own == path || path.below(own).is_some())
    }

    /// The paths for whose lookup a module needs a grant.
    pub fn audited_reads(&self) -> Vec<HostPath> {
        let incidental: FxHashSet<&HostPath> = self.incidental.iter().collect();
        let is_audited = |path: &&HostPath| {
            !self.owns(path) && (!incidental.contains(path) || self.subjects.contains(path))
        };
        self.located.iter().filter(is_audited).cloned().collect()
    }

    pub fn is_opaque(&self) -> bool {
        self.is_later || self.actions.iter().any(Action::is_opaque)
    }
}

pub(crate) struct Touch {
    pub path: HostPath,
    pub before: Before,
    pub after: Option<Node>,
    /// The hard-linked file that it changes in place, and so under all of its names.
    pub inode: Option<HostPath>,
    /// The hard-linked file that had this name until now, or still has.
    pub name_of: Option<HostPath>,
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
    pub state: PathState,
    /// Empty where the change does not depend on the content.
    pub content: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PathState {
    Absent,
    Link(HostPath),
    /// Windows tells no permissions.
    Entry(FileType, Option<Permissions>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Permissions {
    pub mode: u32,
    /// An id, or the name of one that has none yet.
    pub user: String,
    pub group: String,
}

impl From<Option<&Node>> for PathState {
    fn from(node: Option<&Node>) -> PathState {
        match node {
            None => PathState::Absent,
            Some(Node { kind: Kind::Link(target), .. }) => PathState::Link(target.clone()),
            Some(Node { kind, mode, user, group }) => {
                let permissions =
                    || Permissions { mode: mode.0, user: user.word(), group: group.word() };
                PathState::Entry(kind.file_type(), (!user.name.is_empty()).then(permissions))
            }
        }
    }
}

impl Fingerprint {
    /// Whether the two cannot be of one state.
    pub fn rules_out(&self, other: &Fingerprint) -> bool {
        let both_know = !self.content.is_empty() && !other.content.is_empty();
        self.state != other.state || both_know && self.content != other.content
    }
}

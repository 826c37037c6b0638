//! Why a step acts, as data. Only the renderer has words for it.
//!
//! The serde form is what `--json` prints and saved plans hold: add, but never rename or remove.

mod change;
mod unguarded;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::change::{Change, Verb, Why};
pub use self::unguarded::Unguarded;

/// A step's name, or else its kind and subject.
pub type Label = Arc<str>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Change(Change),
    Cause(Cause),
    Note(Note),
    /// From a saved plan of format 1, which has only words.
    Text {
        words: String,
        is_removal: bool,
    },
}

/// Why a step runs at all, or why nobody can tell yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", deny_unknown_fields, rename_all = "snake_case")]
pub enum Cause {
    /// The steps that decide its condition.
    Triggered {
        steps: Vec<Label>,
    },
    /// It runs only if something else in its block changes.
    BlockChanges,
    /// An earlier run triggered it, and did not get that far.
    Owed,
    /// What it will find depends on a step that has yet to run.
    Unknown {
        step: Label,
    },
    /// It would fail now, but an earlier step may mend that.
    WouldFail {
        error: String,
    },
    Offline,
    NotRecorded,
    /// It is a `later` block, whose steps are decided at its turn.
    Later,
    /// It rescues a block, if that fails.
    Rescue,
    /// It runs even if its block fails, which may leave it something to do.
    Always,
    /// It is delegated, and looks at what its own host may change first.
    OwnHost,
}

/// What was seen, or what a change implies. Apply compares only those that [widen](Reason::widens) it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", deny_unknown_fields, rename_all = "snake_case")]
pub enum Note {
    Missing {
        path: String,
    },
    Guard {
        argument: String,
        holds: bool,
    },
    GuardExited {
        argument: String,
        status: i32,
        stderr: String,
    },
    ContentNotRecorded {
        path: String,
    },
    Setid {
        bit: String,
        owner: String,
        path: String,
    },
    SetidLeftOff {
        bit: String,
        path: String,
    },
    /// `path` is `None` for the step's own subject.
    HardLinksKeepContent {
        path: Option<String>,
    },
    HardLinksChange {
        path: Option<String>,
    },
    ClosedForSecret {
        path: Option<String>,
    },
    ClosedAsSource {
        mode: String,
    },
    OpenUnlikeSource,
    MountsLeft {
        paths: Vec<String>,
    },
    Withheld {
        paths: Vec<String>,
    },
    SshdWouldIgnoreKeys {
        path: String,
    },
    NotReadAtBoot {
        path: String,
    },
    MayBeGenerated,
    /// Without a `step`, after the step's own refresh.
    PackagesMayDiffer {
        step: Option<Label>,
    },
    RefusedBeforeRefresh {
        error: String,
    },
    MarkedPackagesStay,
    NoPackageIndex {
        tool: String,
    },
    NoDryRun {
        tool: String,
    },
    NotDownloaded,
    /// It is not as this deploy last left it.
    ChangedOnHost {
        path: Option<String>,
    },
    /// It is as this deploy last left it, so the deploy is what has changed.
    ChangedInDeploy,
    /// The journal will have no copy of what is there now.
    TooLargeToKeep {
        path: Option<String>,
    },
    /// An undo lets somebody in again whom its run shut out.
    GivesAccessBack {
        what: String,
    },
    /// It can cut off the way in, and the host would not restore that.
    Unguarded {
        why: Unguarded,
    },
    /// It runs at every apply, and is no change.
    Routine,
    /// Found during an apply.
    Drifted {
        path: String,
    },
}

impl Reason {
    pub fn as_change(&self) -> Option<&Change> {
        if let Reason::Change(change) = self { Some(change) } else { None }
    }

    pub fn is_unguarded(&self) -> bool {
        matches!(self, Reason::Note(Note::Unguarded { .. }))
    }

    /// Work, data or the way in is lost, or a file runs as somebody else. No row may leave it out.
    pub fn is_grave(&self) -> bool {
        match self {
            _ if self.is_unguarded() => true,
            Reason::Change(change) => change.is_removal(),
            Reason::Note(note) => matches!(
                note,
                Note::Setid { .. } | Note::SetidLeftOff { .. } | Note::GivesAccessBack { .. }
            ),
            Reason::Text { is_removal, .. } => *is_removal,
            Reason::Cause(_) => false,
        }
    }

    /// The step reaches further, or knows less, than its changes alone say.
    pub fn widens(&self) -> bool {
        matches!(
            self,
            Reason::Note(
                Note::HardLinksChange { .. } | Note::NoPackageIndex { .. } | Note::NoDryRun { .. }
            )
        )
    }

    /// All that may have come from a host, and so may hold a secret.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Reason::Change(change) => change.texts_mut(),
            Reason::Cause(Cause::WouldFail { error: text })
            | Reason::Note(
                Note::GuardExited { stderr: text, .. }
                | Note::RefusedBeforeRefresh { error: text }
                | Note::ContentNotRecorded { path: text }
                | Note::Missing { path: text }
                | Note::NotReadAtBoot { path: text }
                | Note::Drifted { path: text }
                | Note::SetidLeftOff { path: text, .. }
                | Note::SshdWouldIgnoreKeys { path: text }
                | Note::HardLinksKeepContent { path: Some(text) }
                | Note::HardLinksChange { path: Some(text) }
                | Note::ClosedForSecret { path: Some(text) },
            ) => vec![text],
            Reason::Note(Note::Setid { owner, path, .. }) => vec![owner, path],
            Reason::Note(Note::MountsLeft { paths } | Note::Withheld { paths }) => {
                paths.iter_mut().collect()
            }
            _ => Vec::new(),
        }
    }
}

impl<T: Into<Change>> From<T> for Reason {
    fn from(change: T) -> Reason {
        Reason::Change(change.into())
    }
}

impl From<Cause> for Reason {
    fn from(cause: Cause) -> Reason {
        Reason::Cause(cause)
    }
}

impl From<Note> for Reason {
    fn from(note: Note) -> Reason {
        Reason::Note(note)
    }
}

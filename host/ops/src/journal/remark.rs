//! What a plan says beside its rows. The serde form is what `--json` prints and saved plans hold.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", deny_unknown_fields, rename_all = "snake_case")]
pub enum Remark {
    /// An undo leaves `what` of that step as it is.
    NotUndone { step: String, what: String, why: Obstacle },
    /// The deploy looked after it, and no longer declares it.
    Dropped { what: String, fate: Fate },
}

/// Why something stays.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// Nobody can tell what a command did.
    Command,
    /// `plan` has no step that takes it back.
    Lasting,
    /// The journal has no copy of what it was.
    NotKept,
    /// It has changed since.
    Drift,
    /// It is a folder, with something in it that stays.
    NotEmpty,
    /// Nothing tells whether it has changed since.
    Unverified,
    /// It goes only together with a path that stays.
    Tied,
    /// The file's other names got the change too, and the path no longer leads to them.
    OtherLinks,
    /// It takes root, and the journal is not root's.
    NeedsRoot,
    /// These packages would go with it.
    NeededBy(Vec<String>),
    /// Another deploy looks after it too.
    Shared,
    /// The step for it would fail.
    Error(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// The deploy made it, so `--prune` would remove it.
    Removable,
    /// This plan removes it.
    Pruned,
    /// It is a folder that stays, but `--prune` would remove what the deploy made in it.
    PartlyRemovable,
    PartlyPruned,
    /// The deploy only found or edited it, or it may hold data. It is never removed.
    Unmanaged,
    /// This plan's apply takes it off the list, and leaves it on the host.
    LetGo,
    Kept(Obstacle),
}

impl Remark {
    /// An undo that leaves such a thing has not done what was asked.
    pub fn is_failure(&self) -> bool {
        let Remark::NotUndone { why, .. } = self else { return false };
        !matches!(why, Obstacle::Command | Obstacle::Lasting | Obstacle::NotEmpty)
    }
}

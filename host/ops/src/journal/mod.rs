//! What a host's journal says of each step, and what follows from that. `docs/undo.md` describes it.
//!
//! - `step` and `change` are what is written down before a step runs.
//! - `tracks` follows each path through a run, and `paths` holds that against the host.
//! - `undo` takes a run back, and `diffs` shows it.
//! - `ledger` has what a deploy looks after, and `dropped` what it no longer does. `removals` has what an undo gives back to it.
//! - Both `undo` and `dropped` end in `proposal`s, which become ordinary steps.

mod change;
mod declared;
mod diffs;
mod dropped;
mod hard_links;
mod keeper;
mod ledger;
mod paths;
mod proposal;
mod remark;
mod removals;
mod step;
mod tracks;
mod undo;

pub use self::change::{After, Entry, PathChange, signature_script, too_large_to_keep};
pub use self::declared::{Declared, step_key};
pub use self::diffs::diffs;
pub use self::dropped::{Dropped, Leftovers, leftovers};
pub use self::keeper::{Keeper, RunsAs};
pub use self::ledger::{Answer, Basis, Declarer, Ledger, Owned, TreeLine};
pub use self::proposal::{Admitted, Proposal, admit};
pub use self::remark::{Fate, Obstacle, Remark};
pub use self::step::{Ended, StepEntry};
pub use self::undo::{Undo, undo};

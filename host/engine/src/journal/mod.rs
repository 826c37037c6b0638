//! The journal on each host: what every run did, with copies of what it replaced, and what each deploy
//! looks after. `plan_ops::journal` has the reasoning, and `docs/formats.md` the layout.
//!
//! - `place` finds it, and `format` is what it holds.
//! - `recorder` writes a run as it goes, and `bookkeeper` the deploy's ledger.
//! - `reader` reads runs back, for `history` and `undo`.
//! - `ownership` finds, while planning, what a deploy has dropped.

mod bookkeeper;
mod format;
mod history;
mod ownership;
mod place;
mod reader;
mod recorder;
mod scripts;
mod undo;

pub use self::bookkeeper::Bookkeeper;
pub use self::format::{End, Header, RunOutcome};
pub use self::history::{HistoryRequest, HostHistory, RunReport, Topic};
pub use self::ownership::{OnDropped, Ownership, Reviewer, answer_of, note_origins, question_key};
pub use self::place::{Journal, JournalFinder};
pub use self::reader::Sites;
pub use self::recorder::Recorder;
pub use self::scripts::{as_script, not_written};
pub use self::undo::{PlannedUndo, UndoRequest};

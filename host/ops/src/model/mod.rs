//! The model of a host: what it answered, overlaid with the effects of the steps so far.

#[macro_use]
mod together;

mod accounts;
mod bytes;
mod contents;
mod diff;
mod directory_service;
mod effects;
mod expected;
mod exposure;
mod guards;
mod handover;
mod host;
mod in_place;
mod inheritance;
mod kernel;
mod members;
mod modes;
mod mounts;
mod node;
mod overlay;
mod pending;
mod privacy;
mod removal;
mod resolve;
mod secrets;
mod special_bits;
mod spelling;
mod system;
mod system_folders;

mod trace;
mod users;
mod windows;

use plan_core::Diagnostic;

pub use accounts::{Attributes, Owner, Table};
pub use bytes::{Bytes, Repeat};
pub use diff::Diffs;
pub(crate) use diff::LARGEST_DIFF;
pub use effects::WriteOptions;
pub use expected::{Expected, Topic};
pub use handover::FIND_SETID;
pub use host::{Context, Host};
pub use kernel::{LINUX, MACOS};
pub use node::{Body, Checksum, FileType, Kind, Node};
pub use overlay::Model;
pub use resolve::{Follow, Place, Want};
pub use special_bits::unasked_root_bits;
pub use spelling::Wanted;
pub use system_folders::{Aim, Harm};
pub use together::Together;
pub use trace::{Fingerprint, PathState, Permissions};
pub use users::{Account, GROUPS, USERS};
pub(crate) use {
    expected::Key,
    overlay::below,
    trace::{Before, Touch, Trace},
};

/// Why a check did not reach its end.
#[derive(Debug)]
pub enum Stop {
    /// An answer is missing. It has been asked for, and the check will run again.
    Need,
    /// The step would fail. After a pending opaque step, that makes it conditional instead.
    Error(Box<Diagnostic>),
}

impl Stop {
    pub fn error(message: impl Into<String>) -> Stop {
        Diagnostic::new(message).into()
    }

    pub(crate) fn needs_root(problem: String) -> Stop {
        Diagnostic::new(format!("permission denied: {problem}"))
            .hint("pass `--sudo`, or give this step the option `sudo`")
            .into()
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Stop {
        Stop::Error(Box::new(error))
    }
}

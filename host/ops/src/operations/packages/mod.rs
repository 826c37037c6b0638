//! Package managers, a folder each.

pub mod apt;

/// What several of the managers share.
pub(crate) mod shared {
    pub mod command;
    pub mod ledger;
    pub mod transaction;
}

//! Package managers. One with several operations has a folder.

pub mod apk;
pub mod apt;
pub mod dnf;
pub mod pacman;
pub mod pip;
pub mod server;
pub mod upkeep;

/// What several of the managers share.
pub(crate) mod shared {
    pub mod command;
    pub mod config;
    pub mod ledger;
    pub mod manager;
    mod marks;
    pub mod package_file;
    pub mod transaction;
}

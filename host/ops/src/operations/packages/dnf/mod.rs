//! These serve as the `yum.*` operations too.

mod key;
mod packages;
mod repo;
mod rpm;

pub(crate) mod manager;
mod table;

pub use self::{key::Key, packages::Packages, repo::Repo, rpm::Rpm};

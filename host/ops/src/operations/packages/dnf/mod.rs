//! These serve as the `yum.*` operations too.

mod packages;
mod repo;
mod rpm;

pub(crate) mod manager;
mod table;

pub use self::{packages::Packages, repo::Repo, rpm::Rpm};

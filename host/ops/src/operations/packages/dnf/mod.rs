//! These serve as the `yum.*` operations too.

pub mod key;
pub mod packages;
pub mod repo;
pub mod rpm;

pub(crate) mod manager;
mod table;

pub mod autoremove;
pub mod deb;
pub mod key;
pub mod packages;
pub mod repo;
pub mod update;
pub mod upgrade;

pub(crate) mod dpkg;
mod get;
mod keyring;
mod lists;
mod marks;
mod paragraphs;
pub(crate) mod sources;
mod spec;

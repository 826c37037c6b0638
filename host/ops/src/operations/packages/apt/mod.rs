pub mod deb;
pub mod key;
pub mod packages;
pub mod repo;
pub mod update;
pub mod upgrade;

pub(crate) mod dpkg;
pub mod get;
pub mod keyring;
pub mod lists;
pub mod marks;
pub mod paragraphs;
pub(crate) mod sources;
pub mod spec;

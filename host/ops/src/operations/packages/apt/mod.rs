mod deb;
mod key;
mod packages;
mod repo;
mod update;
mod upgrade;

pub(crate) mod dpkg;
mod get;
mod keyring;
mod lists;
mod marks;
mod paragraphs;
pub(crate) mod sources;
mod spec;

pub use self::{
    deb::Deb, key::Key, packages::Packages, repo::Repo, update::Update, upgrade::Upgrade,
};

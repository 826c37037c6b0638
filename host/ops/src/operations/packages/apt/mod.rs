mod packages;
mod update;

pub(crate) mod dpkg;
mod get;
mod lists;
mod spec;

pub use self::{packages::Packages, update::Update};

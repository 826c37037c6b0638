mod packages;
mod venv;

pub(crate) mod environment;
mod file;
mod install;
mod requirement;

pub use self::{packages::Packages, venv::Venv};

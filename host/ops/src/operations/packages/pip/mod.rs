mod packages;
mod venv;

pub(crate) mod environment;
mod requirements;

pub use self::{packages::Packages, venv::Venv};

pub mod packages;
pub mod venv;

pub(crate) mod environment;
pub mod file;
pub mod install;
pub mod requirement;

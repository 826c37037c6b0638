pub mod packages;
pub mod venv;

pub(crate) mod environment;
mod file;
mod install;
mod requirement;

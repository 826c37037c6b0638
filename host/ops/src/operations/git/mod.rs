mod checkout;
mod config;
mod remote;
mod repo;
mod runner;
mod script;
mod submodules;
mod tags;
mod update;

pub use self::{config::Config, repo::Repo};

mod checkout;
mod config;
mod remote;
mod repo;
mod runner;

pub use self::{config::Config, repo::Repo};

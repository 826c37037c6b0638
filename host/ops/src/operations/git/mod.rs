mod checkout;
mod config;
mod remote;
mod repo;
mod runner;
mod script;
mod submodules;
mod tags;
mod update;

use crate::model::{OperationEntry, operation};

pub fn operations() -> Vec<OperationEntry> {
    vec![operation::<config::Config>("git.config"), operation::<repo::Repo>("git.repo")]
}

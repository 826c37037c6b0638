//! A project on this machine: its `plan.toml`, inventories, modules and secrets, and what a guest may
//! read of it. Nothing here touches the terminal: the [`Frontend`] does.

mod access;
mod candidates;
pub mod cloud;
pub mod config;
mod controller;
pub mod deploy;
mod frontend;
mod guest;
pub mod init;
pub mod inventory;
pub mod modules;
pub mod outputs;
pub mod playbook;
pub mod provenance;
pub mod provision;
mod python;
pub mod retry;
pub mod saved;
pub mod vault;

pub use frontend::Frontend;

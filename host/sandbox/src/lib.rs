//! Runs a deploy once per host: in a fresh instance, deterministically, and within limits.
//!
//! [`Sandbox::load`] compiles and links once. [`Deploy::run`] then serves one host, whose side of
//! the contract is a [`Services`].

mod bundle;
mod cache;
mod contract;
mod engine;
mod instance;
mod limits;
mod load;
mod project;
mod services;
mod tree;
mod wasi;

pub use bundle::Bundle;
pub use engine::Sandbox;
pub use instance::{Deploy, Inputs};
pub use limits::Limits;
pub use project::{Project, Refusal};
pub use services::{Level, Pending, Services};

//! Providers, profiles, maps and their drivers. `docs/clouds.md` is the manual.
//!
//! `config` turns salt-cloud's files into immutable values. A [`Cloud`] compares what is wanted with
//! what the accounts hold, and gives steps to show and then to carry out. The `journal` is written
//! before each call that makes a machine, so that a later run finishes it and makes no second one.

mod access;
mod account;
mod cloud;
mod config;
mod create;
mod destroy;
mod ec2;
mod former_region;
mod host_keys;
mod http;
mod journal;
mod machine;
mod proxmox;
mod settings;
mod tls;
mod unseen;
mod wait;

pub use access::{Contact, Host};
pub use cloud::{Cloud, Listed, Listing};
pub use config::{Config, Profile, Provider, Wanted, credentials_in};
pub use create::{Action, Creation};
pub use destroy::{Removal, Target};
pub use machine::{Machine, Mark};
pub use settings::{Credential, Remark, Reveal};
pub use wait::Patience;

mod activity;
mod daemon_reload;
mod enablement;
mod generators;
mod install;
pub(crate) mod journal;
pub(crate) mod managed_links;
pub(crate) mod manager;
mod neighbours;
mod service;
mod ties;
mod unit;
mod wiring;

pub use self::{daemon_reload::DaemonReload, service::Service};

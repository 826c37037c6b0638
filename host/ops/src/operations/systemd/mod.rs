mod daemon_reload;
pub(crate) mod manager;
mod service;

pub use self::{daemon_reload::DaemonReload, service::Service};

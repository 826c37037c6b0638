mod activity;
mod daemon_reload;
mod enablement;
mod generators;
mod install;
pub(crate) mod journal;
pub(crate) mod managed_links;
pub(crate) mod manager;
mod mask;
mod neighbours;
mod service;
mod ties;
mod unit;
mod wiring;

use crate::model::{OperationEntry, operation};

pub fn operations() -> Vec<OperationEntry> {
    vec![
        operation::<daemon_reload::DaemonReload>("systemd.daemon_reload").on_linux(),
        operation::<mask::Mask>("systemd.mask").on_linux(),
        operation::<service::Service>("systemd.service").on_linux(),
    ]
}

//! One file for each operation. Its family's `mod.rs` gives it its name.

pub mod crontab;
pub mod files;
pub mod git;
pub mod openrc;
pub mod packages;
pub mod server;
pub mod service;
pub mod systemd;

pub fn all() -> Vec<crate::model::OperationEntry> {
    [
        crontab::operations,
        files::operations,
        git::operations,
        openrc::operations,
        packages::operations,
        server::operations,
        systemd::operations,
    ]
    .map(|family| family())
    .concat()
}

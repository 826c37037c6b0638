//! One file for each operation. `catalogue` gives each its name.

pub mod crontab;
pub mod files;
pub mod git;
pub mod openrc;
pub mod packages;
pub mod server;
pub mod systemd;

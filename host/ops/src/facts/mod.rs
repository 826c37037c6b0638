//! Facts describe the host as it is before the run. `catalogue` gives each its name.

pub mod addresses;
pub mod files;
pub mod find_in_file;
pub mod hardware;
pub mod packages;
pub mod server;
pub mod systemd;

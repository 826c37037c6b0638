//! Facts describe the host as it is before the run. `catalogue` gives each its name.

pub mod files;
pub mod packages;
pub mod server;

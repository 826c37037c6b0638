//! Facts describe the host as it is before the run. `catalogue.rs` gives each its name.

pub mod files;
pub mod server;

//! One file for each operation. `catalogue` gives each its name.

pub mod files;
pub mod packages;
pub mod server;

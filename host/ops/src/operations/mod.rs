//! One file for each operation. `catalogue.rs` gives each its name.

pub mod files;
pub mod server;

//! The project's files. `std::fs` does not work on `wasm32-unknown-unknown`.

use crate::Bytes;
use crate::generated::bindings::plan::guest::project;

/// A file's content. The path is relative to the project folder.
pub fn read(path: &str) -> Result<Bytes, String> {
    project::read(path).map(Bytes)
}

/// The names in a folder, sorted.
pub fn entries(path: &str) -> Result<Vec<String>, String> {
    project::entries(path)
}

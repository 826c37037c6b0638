//! Built-in operations and facts, and the model of a host that they are checked against.
//!
//! Nothing here does I/O. An operation asks its [`model::Host`] questions. Where an answer is
//! missing, [`simulate`] gathers the [`probe`]s of all steps, the engine sends them together, and
//! the steps are checked again. What an operation decides is a list of [`action`]s.

#[macro_use]
pub mod schema;
#[macro_use]
pub mod model;

pub mod action;
pub mod archive;
pub mod catalogue;
pub mod description;
mod facts;
pub mod grants;
mod manifest;

mod operations;
mod options;
mod path;
pub mod probe;
pub mod simulate;
mod sources;
pub mod toolbox;
pub mod windows;

pub use manifest::{Excludes, Manifest, ManifestEntry, ManifestKind};
pub use options::{Options, RunOptions};
pub use path::HostPath;
pub use sources::{Blobs, Sources, stored_digests};

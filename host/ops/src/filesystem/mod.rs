//! A host's files, as values.

mod bytes;
mod found;
mod node;
mod owner;

pub(crate) use bytes::History;
pub use bytes::{Bytes, Repeat};
pub use found::{DefaultAcl, Found};
pub use node::{Body, Checksum, FileType, Kind, Node};
pub use owner::{Identity, Owner};

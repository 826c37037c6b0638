//! Tar and zip archives. One in the project and one on a host are listed by the same rules.

mod header;
mod listing;
mod member;

pub use header::{Header, Shape, is_tar_header, refuse};
pub use listing::Listing;
pub use member::{Extent, Member, Stream};

/// Tar's unit. A block of zeros ends an archive.
pub const BLOCK: u64 = 512;
pub const LONGEST_PATH: u64 = 4096;
pub const NOT_AN_ARCHIVE: &str = "it is neither a tar nor a zip archive";

/// A zip is known by its first bytes, unless a program comes before it.
pub fn is_named_zip(name: &[u8]) -> bool {
    name.to_ascii_lowercase().ends_with(b".zip")
}

//! A file in an archive on a host, which is read there as one stream of bytes.

use std::sync::Arc;

use plan_core::Digest;

use crate::HostPath;

#[derive(Debug, PartialEq, Eq)]
pub struct Stream {
    pub archive: HostPath,
    /// A call of one of the functions in `open.sh`.
    pub command: &'static str,
    /// Others may not read the archive, so nothing about its content is recorded.
    pub is_private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extent {
    pub offset: u64,
    pub length: u64,
    /// It is a sparse file with its headers, and not the content itself.
    pub is_sparse: bool,
}

/// A file in an archive on the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub stream: Arc<Stream>,
    pub extent: Extent,
    pub size: u64,
    pub digest: Digest,
    /// Seconds since 1970.
    pub modified: Option<u64>,
}

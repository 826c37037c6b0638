//! Where modules come from: paths and OCI registries, the lock that pins them, and their cache.
//!
//! A module is only bytes here. Nothing in this crate builds or runs one.

mod cache;
mod credentials;
mod lock;
mod manifest;
mod registry;
mod source;

pub use cache::Cache;
pub use lock::{Lock, Pin, from_toml};
pub use manifest::add_to_manifest;
pub use registry::Registry;
pub use source::{Reference, Source};

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use plan_core::{Diagnostic, Digest, Result};

/// Names both digests.
pub fn verify(bytes: &[u8], expected: Digest, what: &str) -> Result<()> {
    match Digest::of(bytes) {
        found if found == expected => Ok(()),
        found => Err(Diagnostic::new(format!("{what} is not the module that was expected"))
            .note(format!("expected sha256:{expected}"))
            .note(format!("found    sha256:{found}"))),
    }
}

/// Through a rename, so that a reader sees the old content or the new.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        let mode = real.metadata().map_or(0o644, |old| old.permissions().mode());
        file.as_file().set_permissions(std::fs::Permissions::from_mode(mode))?;
        file.write_all(bytes)?;
        file.persist(real).map(drop).map_err(std::io::Error::from)
    };
    write().map_err(|error| Diagnostic::cannot("write", path, error))
}

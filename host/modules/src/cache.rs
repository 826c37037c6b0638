//! Modules that were fetched, by their SHA-256. Each is checked whenever it is read.

use std::path::PathBuf;

use plan_core::{Digest, Result};

use crate::{replace_file, verify};

pub struct Cache(pub Option<PathBuf>);

impl Cache {
    fn path(&self, digest: Digest) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join(format!("{digest}.wasm")))
    }

    /// A changed entry is refused, not fetched again: somebody should know that it changed.
    pub fn get(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        let Some(path) = self.path(digest) else { return Ok(None) };
        let Ok(bytes) = std::fs::read(&path) else { return Ok(None) };
        verify(&bytes, digest, &format!("the cached file {}", path.display()))
            .map_err(|error| error.hint("remove that file, and `plan` fetches the module again"))?;
        Ok(Some(bytes))
    }

    /// Any trouble costs only another fetch.
    pub fn put(&self, bytes: &[u8]) {
        if let Some((folder, path)) = self.0.as_ref().zip(self.path(Digest::of(bytes))) {
            let _ = std::fs::create_dir_all(folder).map(|()| replace_file(&path, bytes));
        }
    }
}

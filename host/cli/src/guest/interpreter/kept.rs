//! What is slow to make, kept in the cache. Any trouble with it costs a build, and nothing more.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use plan_core::Diagnostic;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::with_progress;
use crate::guest::cache_folder;
use crate::render::diagnostics;
use crate::terminal;

const KEEP_OTHERS: Duration = Duration::from_secs(30 * 24 * 3600);

pub fn key<'a>(tool: &str, files: impl Iterator<Item = (&'a str, &'a [u8])>) -> u128 {
    let mut hasher = Xxh3::new();
    hasher.update(tool.as_bytes());
    for (name, content) in files {
        hasher.update(format!("\0{name}\0{}\0", content.len()).as_bytes());
        hasher.update(content);
    }
    hasher.digest128()
}

pub fn or_make(
    sort: &str,
    key: u128,
    make: impl FnOnce() -> Result<Vec<u8>, Diagnostic>,
) -> Result<Vec<u8>, Diagnostic> {
    let Some(folder) = cache_folder().map(|cache| cache.join("interpreters")) else {
        return make();
    };
    let path = folder.join(format!("{sort}-{key:032x}"));
    if let Some(bytes) = read(&path) {
        return Ok(bytes);
    }
    let _ = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    let _lock = lock(&folder, sort);
    if let Some(bytes) = read(&path) {
        return Ok(bytes);
    }
    let bytes = make()?;
    let _ = prune(&folder, sort);
    if let Err(error) = store(&folder, &path, &bytes) {
        let warning = Diagnostic::new(format!("cannot keep what was built: {error}"))
            .at(folder.display())
            .hint("every run builds it again until PLAN_CACHE_DIR names a folder to keep it in");
        terminal::stderr(&diagnostics::warning(&warning));
    }
    Ok(bytes)
}

/// It only spares a second build: without it, a rename still replaces an entry whole.
fn lock(folder: &Path, sort: &str) -> io::Result<File> {
    let file = File::create(folder.join(format!("{sort}.lock")))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        with_progress(&format!("waiting for another run's {sort} build"), || file.lock())?;
    }
    Ok(file)
}

/// An entry is its content, and then a checksum.
fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = fs::read(path).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    let length = (xxh3_128(content).to_le_bytes() == *checksum).then_some(content.len())?;
    bytes.truncate(length);
    Some(bytes)
}

fn store(folder: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.write_all(&xxh3_128(content).to_le_bytes())?;
    file.persist(path)?;
    Ok(())
}

fn prune(folder: &Path, sort: &str) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let is_old = entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEEP_OTHERS);
        if is_old && entry.file_name().to_string_lossy().starts_with(&format!("{sort}-")) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

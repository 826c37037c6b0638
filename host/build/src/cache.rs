//! What is slow to make, kept in the cache. Any trouble with it costs a build, and nothing more.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plan_core::{Diagnostic, Notifier, Result};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::folders;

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

pub(crate) fn or_make(
    sort: &str,
    key: u128,
    notifier: Notifier,
    make: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    if let Some(bytes) = get(sort, key) {
        return Ok(bytes);
    }
    let _lock = folder().map(|folder| lock(&folder, sort, notifier));
    if let Some(bytes) = get(sort, key) {
        return Ok(bytes);
    }
    let bytes = make()?;
    if let Some((error, folder)) = put(sort, key, &bytes).err().zip(folder()) {
        let warning = Diagnostic::new(format!("cannot keep what was built: {error}"))
            .at(folder.display())
            .hint("every run builds it again until PLAN_CACHE_DIR names a folder to keep it in");
        notifier.warn(&warning);
    }
    Ok(bytes)
}

fn folder() -> Option<PathBuf> {
    Some(folders::cache()?.join("interpreters"))
}

fn create(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// It only spares a second build: without it, a rename still replaces an entry whole.
fn lock(folder: &Path, sort: &str, notifier: Notifier) -> io::Result<File> {
    create(folder)?;
    let file = File::create(folder.join(format!("{sort}.lock")))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        let _busy = notifier.busy(&format!("waiting for another run's {sort} build"));
        file.lock()?;
    }
    Ok(file)
}

/// An entry is its content, and then a checksum.
pub fn get(sort: &str, key: u128) -> Option<Vec<u8>> {
    let mut bytes = fs::read(folder()?.join(format!("{sort}-{key:032x}"))).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    let length = (xxh3_128(content).to_le_bytes() == *checksum).then_some(content.len())?;
    bytes.truncate(length);
    Some(bytes)
}

pub fn put(sort: &str, key: u128, content: &[u8]) -> io::Result<()> {
    let Some(folder) = folder() else { return Ok(()) };
    create(&folder)?;
    let _ = prune(&folder, sort);
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    file.write_all(content)?;
    file.write_all(&xxh3_128(content).to_le_bytes())?;
    file.persist(folder.join(format!("{sort}-{key:032x}")))?;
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

//! Compiled components, kept by content, engine version and settings.
//!
//! An entry is native code that runs unchecked, so it is loaded only when it matches its checksum,
//! from a folder that only its owner can write. Any trouble with the cache costs a compile.

use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use plan_core::Digest;
use wasmtime::Engine;
use wasmtime::component::Component;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

const KEEP: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn new(folder: Option<PathBuf>) -> Cache {
        Cache { folder: folder.filter(|folder| is_private(folder).unwrap_or(false)) }
    }

    pub fn key(engine: &Engine, wasm: &[u8]) -> String {
        let mut settings = Xxh3::new();
        (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut settings);
        format!("{}-{:016x}", Digest::of(wasm), settings.finish())
    }

    #[allow(unsafe_code)]
    pub fn load(&self, engine: &Engine, key: &str) -> Option<Component> {
        let path = self.folder.as_ref()?.join(key);
        let expected = fs::read_to_string(path.with_extension("sum")).ok()?;
        let code = path.with_extension("cwasm");
        if checksum(&code).ok()?.to_string() != expected {
            return None;
        }
        // SAFETY: `store` wrote these very bytes from `Component::serialize`, and entries are only
        // ever replaced by a rename, which leaves a mapped file as it is.
        unsafe { Component::deserialize_file(engine, code) }.ok()
    }

    pub fn store(&self, key: &str, component: &Component) {
        let (Some(folder), Ok(code)) = (&self.folder, component.serialize()) else { return };
        let path = folder.join(key);
        let _ = prune(folder);
        let _ = replace(folder, &path.with_extension("cwasm"), &code).and_then(|()| {
            replace(folder, &path.with_extension("sum"), xxh3_128(&code).to_string().as_bytes())
        });
    }
}

fn is_private(folder: &Path) -> io::Result<bool> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    Ok(metadata.mode() & 0o022 == 0 && metadata.uid() == rustix::process::geteuid().as_raw())
}

fn checksum(path: &Path) -> io::Result<u128> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Xxh3::new(), vec![0; 128 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.digest128()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn replace(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn prune(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEEP) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

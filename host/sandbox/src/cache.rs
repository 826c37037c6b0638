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

use crate::Cost;
use crate::compile::Compiled;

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
        // SAFETY: `store` wrote these very bytes from a `Compiled`, and entries are only
        // ever replaced by a rename, which leaves a mapped file as it is.
        unsafe { Component::deserialize_file(engine, code) }.ok()
    }

    /// What compiling an entry took.
    pub fn cost(&self, key: &str) -> Option<Cost> {
        let path = self.folder.as_ref()?.join(key).with_extension("cost");
        postcard::from_bytes(&fs::read(path).ok()?).ok()
    }

    pub fn store(&self, key: &str, compiled: &Compiled) {
        let Some(folder) = &self.folder else { return };
        let _ = prune(folder);
        let cost = postcard::to_stdvec(&compiled.cost).expect("a cost is plain data");
        let sum = xxh3_128(compiled.code()).to_string();
        let _ = [("cost", &cost[..]), ("cwasm", compiled.code()), ("sum", sum.as_bytes())]
            .iter()
            .try_for_each(|(ending, bytes)| {
                replace(folder, &folder.join(key).with_extension(ending), bytes)
            });
    }
}

#[allow(unsafe_code)]
pub fn open(engine: &Engine, compiled: &Compiled) -> wasmtime::Result<Component> {
    // SAFETY: these bytes are what `Engine::precompile_component` gave in a child of this process.
    unsafe { Component::deserialize(engine, compiled.code()) }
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

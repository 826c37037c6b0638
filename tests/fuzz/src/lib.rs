//! Fuzz targets for the parsers that `plan` has of its own. `README.md` says how to run them.

mod check;
mod targets;

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

pub struct Target {
    pub name: &'static str,
    /// Takes any bytes, and panics only for a fault. Tells whether they were valid input.
    pub run: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 4] = [
    Target { name: "answers", run: targets::answers::run, seeds: targets::answers::seeds },
    Target { name: "edits", run: targets::edits::run, seeds: targets::edits::seeds },
    Target {
        name: "inventories",
        run: targets::inventories::run,
        seeds: targets::inventories::seeds,
    },
    Target {
        name: "saved-plans",
        run: targets::saved_plans::run,
        seeds: targets::saved_plans::seeds,
    },
];

pub fn target(name: &str) -> &'static Target {
    TARGETS
        .iter()
        .find(|target| target.name == name)
        .unwrap_or_else(|| panic!("no target `{name}`"))
}

/// Stands between the parts of an input, so that a part can grow without upsetting the others.
const SEPARATOR: &[u8] = b"\xfe\xfd\xfc";

fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split_str(SEPARATOR)
}

fn join(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    bstr::join(SEPARATOR, parts)
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

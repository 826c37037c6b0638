//! The standard modules, and the interpreter of playbooks. `build.rs` builds them into this binary where
//! Rust has its WebAssembly target. Elsewhere, as after a plain `cargo install`, each is built from its
//! carried source on first use.

use std::fs;
use std::process::Stdio;

use plan_core::{Diagnostic, Notifier, Result, text};

use crate::cargo::TARGET;
use crate::{folders, interpreter, rust, sdk};

static BUILT: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

pub fn module(name: &str, notifier: Notifier) -> Result<Vec<u8>> {
    guest("modules", &format!("standard-{name}"), &format!("the module `{name}`"), notifier)
}

pub fn playbook_interpreter(notifier: Notifier) -> Result<Vec<u8>> {
    guest("ansible", "plan-ansible", "the interpreter of playbooks", notifier)
}

/// `workspace` is its folder in `guest-sdk/`.
fn guest(workspace: &str, package: &str, title: &str, notifier: Notifier) -> Result<Vec<u8>> {
    let file = package.replace('-', "_");
    if let Some((_, wasm)) = BUILT.iter().find(|(built, _)| *built == file) {
        return Ok(wasm.to_vec());
    }
    let what = format!("{title}, which this `plan` was installed without,");
    let cache =
        folders::cache().ok_or_else(|| Diagnostic::new(format!("{what} needs a cache folder")))?;
    let sources = || {
        let parts = ["ansible", "modules", "rust", ".."].into_iter();
        parts.flat_map(|part| {
            sdk::files(part)
                .map(move |(path, content)| (format!("guest-sdk/{part}/{path}"), content))
        })
    };
    let version = xxhash_rust::xxh3::xxh3_128(
        &sources().flat_map(|(_, it)| it).copied().collect::<Vec<u8>>(),
    );
    let root = cache.join(format!("standard/{version:032x}"));
    let target = root.join("target");
    let built = target.join(TARGET).join(format!("release/{file}.wasm"));
    if !built.exists() {
        let mut missing = sources()
            .filter(|(path, content)| !fs::read(root.join(path)).is_ok_and(|it| it == *content));
        missing.try_for_each(|(path, content)| interpreter::write(&root, &path, content))?;
        let (folder, _busy) = (
            root.join("guest-sdk").join(workspace),
            notifier.busy(&format!("building {title}, once")),
        );
        let mut cargo = rust::cargo(&folder, &what)?;
        cargo.args(["build", "--release", "--locked", "--target", TARGET, "--package", package]);
        cargo.arg("--target-dir").arg(target).current_dir(folder).stdin(Stdio::null());
        let output = cargo
            .output()
            .map_err(|error| Diagnostic::new(format!("cannot run cargo: {error}")))?;
        if !output.status.success() {
            return Err(Diagnostic::new(format!("{what} does not build"))
                .note(text::tail(&output.stderr, 20)));
        }
    }
    fs::read(&built).map_err(|error| Diagnostic::cannot("read", &built, error))
}

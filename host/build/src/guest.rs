//! A guest as WebAssembly, and the sandbox that compiles it.

use std::any::Any;
use std::path::Path;

use plan_core::{Diagnostic, Notifier, text};
use plan_sandbox::{Bundle, Sandbox};

use crate::folders;

pub const LARGEST_WASM: u64 = 512 << 20;
/// Compiling this much takes long enough to be worth a word.
const SLOW_TO_COMPILE: usize = 2 << 20;

pub struct Guest {
    pub wasm: Vec<u8>,
    pub bundle: Bundle,
}

/// A `.wasm` file.
pub(crate) fn open(path: &Path) -> Result<Guest, Diagnostic> {
    let mut wasm = read_wasm(path)?;
    let bundle = Bundle::detach(&mut wasm).map_err(|error| error.at(path.display()))?;
    Ok(Guest { wasm, bundle })
}

pub fn read_wasm(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let unreadable =
        |error: std::io::Error| Diagnostic::new(format!("cannot read {}: {error}", path.display()));
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > LARGEST_WASM {
        let limit = text::size(LARGEST_WASM);
        return Err(Diagnostic::new(format!(
            "a .wasm file must be a regular file of at most {limit}"
        ))
        .at(path.display()));
    }
    std::fs::read(path).map_err(unreadable)
}

/// It has room for `instances` guests at once.
pub fn sandbox(instances: usize) -> Result<Sandbox, Diagnostic> {
    Sandbox::new(instances, folders::cache().map(|cache| cache.join("compiled")))
}

pub fn note_compiling(what: &str, wasm: &[u8], notifier: Notifier) -> Option<Box<dyn Any>> {
    (wasm.len() > SLOW_TO_COMPILE)
        .then(|| notifier.busy(&format!("compiling {what} for this machine, once")))
}

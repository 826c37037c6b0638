//! Keeps a flag that writes a file from overwriting an input.
//!
//! Each output replaces only an earlier one of its kind, or an empty file such as `mktemp` makes.
//! An input can be either of those, so here they are also told apart by identity.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Result};

use crate::config;

/// The start of a component: WebAssembly's magic bytes, a version, and the layer.
const COMPONENT: &[u8; 8] = b"\0asm\x0d\0\x01\0";

/// For a saved plan or a list of hosts, whose writer refuses any other file that is not empty.
pub fn check(output: Option<&Path>, deploy: Option<&Path>, inventories: &[String]) -> Result<()> {
    let empty = output.filter(|path| path.metadata().is_ok_and(|it| it.len() == 0));
    empty.map_or(Ok(()), |output| refuse_input(output, deploy, inventories))
}

fn refuse_input(output: &Path, deploy: Option<&Path>, inventories: &[String]) -> Result<()> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    let Some(written) = identity(output) else { return Ok(()) };
    let start = deploy.unwrap_or(Path::new(".")).canonicalize().unwrap_or_default();
    let settings = start.ancestors().map(|folder| folder.join(config::FILE));
    let inventories = inventories.iter().map(|source| plan_inventory::expand_home(source));
    let mut inputs = inventories.chain(deploy.map(PathBuf::from)).chain(settings);
    match inputs.find(|input| identity(input) == Some(written)) {
        Some(input) => {
            Err(unwritable(output, &format!("this command reads it, as {}", input.display())))
        }
        None => Ok(()),
    }
}

pub fn check_component(output: &Path, source: &Path) -> Result<()> {
    refuse_input(output, Some(source), &[])?;
    if !output.metadata().is_ok_and(|it| it.is_dir() || it.is_file() && it.len() > 0) {
        return Ok(());
    }
    let mut start = [0; COMPONENT.len()];
    match File::open(output).and_then(|mut file| file.read_exact(&mut start)) {
        Ok(()) if start == *COMPONENT => Ok(()),
        _ => Err(unwritable(output, "it exists, and is not a built deploy or module")),
    }
}

fn unwritable(path: &Path, why: &str) -> Diagnostic {
    Diagnostic::cannot("write", path, why).hint("name another file")
}

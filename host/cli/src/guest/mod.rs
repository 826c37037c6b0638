//! Turns what the user names as DEPLOY into WebAssembly, building it if it is source.

mod rust;

use std::io::Read;
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, text};
use plan_sandbox::{Bundle, Project};

const LARGEST_WASM: u64 = 512 << 20;

pub struct Guest {
    pub wasm: Vec<u8>,
    pub bundle: Bundle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// An interpreter may read its sources from the project.
    Run,
    /// The bundle must hold every source.
    Ship,
}

pub fn load(deploy: &Path, _project: &Project, _purpose: Purpose) -> Result<Guest, Diagnostic> {
    let built = if deploy.is_dir() || deploy.ends_with("Cargo.toml") {
        let manifest = if deploy.is_dir() { deploy.join("Cargo.toml") } else { deploy.to_owned() };
        if !manifest.is_file() {
            return Err(Diagnostic::new("this folder is not a deploy: it has no Cargo.toml")
                .at(deploy.display()));
        }
        rust::build(&manifest)?
    } else if deploy.extension().is_some_and(|extension| extension == "rs") {
        return Err(Diagnostic::new("a Rust deploy is a crate")
            .at(deploy.display())
            .hint("name the folder that has its Cargo.toml"));
    } else {
        deploy.to_owned()
    };
    let mut wasm = read(&built)?;
    let bundle = Bundle::detach(&mut wasm).map_err(|error| error.at(deploy.display()))?;
    Ok(Guest { wasm, bundle })
}

fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let unreadable =
        |error: std::io::Error| Diagnostic::new(format!("cannot read {}: {error}", path.display()));
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > LARGEST_WASM {
        let limit = text::size(LARGEST_WASM);
        return Err(Diagnostic::new(format!("a deploy must be a regular file of at most {limit}"))
            .at(path.display()));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|mut file| file.read_to_end(&mut bytes))
        .map_err(unreadable)?;
    Ok(bytes)
}

/// `$PLAN_CACHE_DIR`, or `plan` in the user's cache folder. All in it can be made again.
pub fn cache_folder() -> Option<PathBuf> {
    folder("PLAN_CACHE_DIR", "XDG_CACHE_HOME", ".cache")
}

/// `$PLAN_TOOLS_DIR`, or `plan` in the user's data folder: toolchains that were installed for `plan`.
fn tools_folder() -> Option<PathBuf> {
    folder("PLAN_TOOLS_DIR", "XDG_DATA_HOME", ".local/share")
}

fn folder(own: &str, standard: &str, in_home: &str) -> Option<PathBuf> {
    let variable =
        |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable(own).or_else(|| {
        Some(variable(standard).or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("plan"))
    })
}

fn is_installed(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

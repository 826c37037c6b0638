//! Turns what the user names as DEPLOY into WebAssembly, building it if it is source.

mod c;
mod go;
mod inputs;
mod interpreter;
mod javascript;
pub mod python;
mod rust;
pub mod sdk;
mod toolchain;

use std::io::Read;
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, text};
use plan_sandbox::{Bundle, Project, Sandbox};

use crate::progress::Spinner;

pub const LARGEST_WASM: u64 = 512 << 20;
/// Compiling this much takes long enough to be worth a word.
const SLOW_TO_COMPILE: usize = 2 << 20;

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

/// What `plan init` knows of a language.
pub struct Language {
    /// As `--lang` takes it.
    pub name: &'static str,
    /// Its folder under `guest-sdk/`.
    pub sdk: &'static str,
    /// The DEPLOY of a new project.
    pub deploy: &'static str,
    /// From a project's name to its files, by relative path.
    pub template: fn(&str) -> Vec<(String, String)>,
}

#[rustfmt::skip]
pub const LANGUAGES: &[Language] = &[
    Language { name: "javascript", sdk: "typescript", deploy: "deploy.js", template: javascript::plain_template },
    Language { name: "python", sdk: "python", deploy: "deploy.py", template: python::template },
    Language { name: "rust", sdk: "rust", deploy: ".", template: rust::template },
    Language { name: "go", sdk: "go", deploy: ".", template: go::template },
    Language { name: "c", sdk: "c", deploy: "deploy.c", template: c::template },
    Language { name: "typescript", sdk: "typescript", deploy: "deploy.ts", template: javascript::template },
];

pub fn language_names() -> Vec<&'static str> {
    LANGUAGES.iter().map(|language| language.name).collect()
}

pub fn load(deploy: &Path, project: &Project, purpose: Purpose) -> Result<Guest, Diagnostic> {
    if deploy.is_dir() {
        return load_folder(deploy, project);
    }
    match deploy.extension().and_then(|extension| extension.to_str()) {
        Some("toml") if deploy.ends_with("Cargo.toml") => open(&rust::build(deploy, project)?),
        Some("ts" | "mts" | "cts" | "js" | "mjs" | "cjs") => {
            javascript::load(deploy, project, purpose)
        }
        Some("py") => python::load(deploy, project, purpose),
        Some("rs") => Err(Diagnostic::new("a Rust deploy is a crate")
            .at(deploy.display())
            .hint("name the folder that has its Cargo.toml")),
        Some("c") => c::build(deploy, project),
        Some("go") => Err(Diagnostic::new("a Go deploy is a package")
            .at(deploy.display())
            .hint("name the folder that has this file")),
        _ => open(deploy),
    }
}

fn load_folder(folder: &Path, project: &Project) -> Result<Guest, Diagnostic> {
    let manifest = folder.join("Cargo.toml");
    if manifest.is_file() {
        open(&rust::build(&manifest, project)?)
    } else if go::is_package(folder) {
        go::build(folder, project)
    } else {
        Err(Diagnostic::new("this folder is not a deploy: it has no Cargo.toml and no .go file")
            .at(folder.display())
            .hint("a deploy in another language is named by its file"))
    }
}

fn owned_files(files: &[(&str, &str)]) -> Vec<(String, String)> {
    files.iter().map(|&(path, content)| (path.to_owned(), content.to_owned())).collect()
}

/// A `.wasm` file.
fn open(path: &Path) -> Result<Guest, Diagnostic> {
    let mut wasm = read(path)?;
    let bundle = Bundle::detach(&mut wasm).map_err(|error| error.at(path.display()))?;
    Ok(Guest { wasm, bundle })
}

pub fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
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
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|mut file| file.read_to_end(&mut bytes))
        .map_err(unreadable)?;
    Ok(bytes)
}

/// It has room for `instances` guests at once.
pub fn sandbox(instances: usize) -> Result<Sandbox, Diagnostic> {
    Sandbox::new(instances, cache_folder().map(|cache| cache.join("compiled")))
}

pub fn note_compiling(what: &str, wasm: &[u8]) -> Option<Spinner> {
    (wasm.len() > SLOW_TO_COMPILE)
        .then(|| Spinner::start(&format!("compiling {what} for this machine, once")))
}

/// `$PLAN_CACHE_DIR`, or `plan` in the user's cache folder. All in it can be made again.
pub fn cache_folder() -> Option<PathBuf> {
    folder("PLAN_CACHE_DIR", "XDG_CACHE_HOME", ".cache")
}

/// `$PLAN_TOOLS_DIR`, or `plan` in the user's data folder: toolchains that were installed for `plan`.
fn tools_folder() -> Option<PathBuf> {
    folder("PLAN_TOOLS_DIR", "XDG_DATA_HOME", ".local/share")
}

pub fn folder(own: &str, standard: &str, in_home: &str) -> Option<PathBuf> {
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

pub fn looks_like_deploy(path: &Path) -> bool {
    is_source(path) || path.extension().is_some_and(|ending| ending == "wasm")
}

/// Whether [`load`] would build it, or else explain how to name it.
pub fn is_source(path: &Path) -> bool {
    let endings = ["c", "cjs", "cts", "go", "js", "mjs", "mts", "py", "rs", "toml", "ts"];
    path.is_dir()
        || path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

//! The languages, and which of them a path is in.

use std::path::Path;

use plan_core::{Diagnostic, Notifier, Result};
use plan_sandbox::Project;

use crate::guest::{Guest, open};
use crate::{c, go, javascript, new_module, python, rust};

const SCRIPT_ENDINGS: [&str; 6] = ["ts", "mts", "cts", "js", "mjs", "cjs"];

/// What `plan init` knows of a language.
pub struct Language {
    /// As `--lang` takes it.
    pub name: &'static str,
    /// Its folder under `guest-sdk/`.
    pub sdk: &'static str,
    /// The DEPLOY of a new project.
    pub deploy: &'static str,
    /// The files of a new project, by relative path.
    pub template: &'static [(&'static str, &'static str)],
    /// The source of a new module, which takes the place of the deploy's.
    pub module: Option<&'static str>,
}

#[rustfmt::skip]
pub const LANGUAGES: &[Language] = &[
    Language { name: "javascript", sdk: "typescript", deploy: "deploy.js", template: javascript::PLAIN_TEMPLATE, module: Some(new_module::TYPESCRIPT) },
    Language { name: "python", sdk: "python", deploy: "deploy.py", template: python::TEMPLATE, module: Some(new_module::PYTHON) },
    Language { name: "rust", sdk: "rust", deploy: ".", template: rust::TEMPLATE, module: Some(new_module::RUST) },
    Language { name: "go", sdk: "go", deploy: ".", template: go::TEMPLATE, module: Some(new_module::GO) },
    Language { name: "c", sdk: "c", deploy: "deploy.c", template: c::TEMPLATE, module: None },
    Language { name: "typescript", sdk: "typescript", deploy: "deploy.ts", template: javascript::TEMPLATE, module: Some(new_module::TYPESCRIPT) },
];

/// `secret_variables` names those of the environment that a compiler must not see.
pub fn load(
    deploy: &Path,
    project: &Project,
    secret_variables: impl FnOnce() -> Result<Vec<String>>,
    notifier: Notifier,
) -> Result<Guest> {
    let refused = |why: &str, hint: &str| Err(Diagnostic::new(why).at(deploy.display()).hint(hint));
    let manifest = if deploy.is_dir() { &deploy.join("Cargo.toml") } else { deploy };
    if manifest.ends_with("Cargo.toml") && manifest.is_file() {
        return open(&rust::build(manifest, project, &secret_variables()?, notifier)?, notifier);
    }
    match deploy.extension().and_then(|extension| extension.to_str()) {
        _ if python::function::named(deploy).is_some() => python::load(deploy, project, notifier),
        _ if go::is_package(deploy) => go::build(deploy, project, notifier),
        _ if deploy.is_dir() => refused(
            "this folder is not a deploy: it has no Cargo.toml and no .go file",
            "a deploy in another language is named by its file",
        ),
        Some(ending) if SCRIPT_ENDINGS.contains(&ending) => {
            javascript::load(deploy, project, notifier)
        }
        Some("py") => python::load(deploy, project, notifier),
        Some("c") => c::build(deploy, project, notifier),
        _ if is_playbook(deploy) => {
            refused("a playbook is not built", "plan it as it is, and ship it with `--out`")
        }
        Some("rs") => {
            refused("a Rust deploy is a crate", "name the folder that has its Cargo.toml")
        }
        Some("go") => refused("a Go deploy is a package", "name the folder that has this file"),
        _ => open(deploy, notifier),
    }
}

/// The folder under `guest-sdk/` that a deploy's source is written against.
pub fn sdk_of(deploy: &Path) -> Option<&'static str> {
    match deploy.extension().and_then(|extension| extension.to_str()) {
        _ if deploy.ends_with("Cargo.toml") || deploy.join("Cargo.toml").is_file() => Some("rust"),
        _ if go::is_package(deploy) => Some("go"),
        Some(ending) if SCRIPT_ENDINGS.contains(&ending) => Some("typescript"),
        Some("py") => Some("python"),
        Some("c") => Some("c"),
        _ => None,
    }
}

pub fn is_playbook(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "yml" || ending == "yaml") && !path.is_dir()
}

pub fn looks_like_deploy(path: &Path) -> bool {
    has_deploy_ending(path) || is_playbook(path) || python::function::named(path).is_some()
}

pub(crate) fn has_deploy_ending(path: &Path) -> bool {
    is_source(path) || path.extension().is_some_and(|ending| ending == "wasm")
}

/// Whether [`load`] would build it, or else explain how to name it.
pub fn is_source(path: &Path) -> bool {
    let endings = ["c", "cjs", "cts", "go", "js", "mjs", "mts", "py", "rs", "toml", "ts"];
    path.is_dir()
        || path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

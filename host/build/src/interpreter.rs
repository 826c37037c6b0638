//! What interpreted languages share: one component, built once and kept, that runs every deploy.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use plan_core::{Diagnostic, Notifier, Result, text};
use plan_sandbox::Project;
use tempfile::TempDir;

use crate::{cache, folders, sdk};

const WIT: &str = include_str!("../../../wit/plan.wit");

pub struct Interpreter {
    pub language: &'static str,
    /// What builds it, with the version.
    pub tool: String,
    pub sources: Vec<(&'static str, &'static [u8])>,
    /// Gives the command that writes `interpreter.wasm` in a folder that has the sources and `wit/`.
    pub command: fn(&Path) -> Result<Command>,
}

impl Interpreter {
    pub fn load(&self, notifier: Notifier) -> Result<Vec<u8>> {
        cache::or_make(self.language, self.key(), notifier, || self.build(notifier))
    }

    fn files(&self) -> impl Iterator<Item = (&'static str, &'static [u8])> {
        self.sources.iter().copied().chain([("wit/plan.wit", WIT.as_bytes())])
    }

    pub fn key(&self) -> u128 {
        cache::key(&self.tool, self.files())
    }

    fn build(&self, notifier: Notifier) -> Result<Vec<u8>> {
        let Interpreter { language, tool, .. } = self;
        let scratch = scratch_with(self.files())?;
        let mut command = (self.command)(scratch.path())?;
        command.current_dir(scratch.path()).env_remove("RUST_BACKTRACE").stdin(Stdio::null());
        let _busy =
            notifier.busy(&format!("building the {language} interpreter with {tool}, once"));
        let failed =
            || Diagnostic::new(format!("{tool} could not build the {language} interpreter"));
        let output = command.output().map_err(|error| failed().note(error.to_string()))?;
        if !output.status.success() {
            return Err(failed().note(text::tail(&[output.stdout, output.stderr].concat(), 30)));
        }
        fs::read(scratch.path().join("interpreter.wasm"))
            .map_err(|error| failed().note(error.to_string()))
    }
}

pub fn scratch_with<'a>(mut files: impl Iterator<Item = (&'a str, &'a [u8])>) -> Result<TempDir> {
    let scratch = tempfile::tempdir().map_err(unwritable)?;
    files.try_for_each(|(name, content)| write(scratch.path(), name, content))?;
    Ok(scratch)
}

pub fn write(scratch: &Path, name: &str, content: &[u8]) -> Result<()> {
    let path = scratch.join(name);
    fs::create_dir_all(path.parent().unwrap_or(scratch))
        .and_then(|()| fs::write(path, content))
        .map_err(unwritable)
}

fn unwritable(error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write a temporary file: {error}"))
        .hint("set TMPDIR to a folder that can be written")
}

/// Where a program could be: in `own` below the tools folder, beside `plan`, and on PATH.
pub fn candidates(own: &str, program: &str) -> impl Iterator<Item = PathBuf> {
    let mut folders: Vec<PathBuf> =
        folders::tools().map(|tools| tools.join(own)).into_iter().collect();
    // pip puts a wheel's dependencies beside its program, and uv and pipx leave that folder off PATH.
    folders.extend(std::env::current_exe().ok().and_then(|own| Some(own.parent()?.to_owned())));
    folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let path = move |folder: PathBuf| std::path::absolute(folder.join(program)).ok();
    folders.into_iter().filter_map(path).filter(|path| path.is_file())
}

/// A key names a tool's version, so no other may build what is kept under it.
pub fn has_version(program: &Path, version: &str) -> bool {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output();
    output
        .is_ok_and(|it| text::from_bytes(&it.stdout).split_whitespace().any(|word| word == version))
}

/// The deploy's path within its project.
pub fn entry(deploy: &Path, project: &Project) -> Result<String> {
    let real = deploy.canonicalize().map_err(|error| Diagnostic::cannot("read", deploy, error))?;
    project.resolve_file(&real).map_err(|refusal| refusal.explain(deploy))?;
    let refused = |why: &str| Diagnostic::new(format!("a deploy {why}")).at(deploy.display());
    let relative =
        real.strip_prefix(project.root()).map_err(|_| refused("must be in its project folder"))?;
    relative.to_str().map(str::to_owned).ok_or_else(|| refused("must have a path that is UTF-8"))
}

/// Only editors read a project's copy of the SDK, so a deploy runs without it.
pub fn refresh_for_editors(
    project: &Project,
    entry: &str,
    settings: &str,
    language: &str,
    notifier: Notifier,
) {
    let (root, entry) = (project.root(), project.root().join(entry));
    if let Err(error) =
        sdk::refresh_if_named(root, entry.parent().unwrap_or(root), settings, language)
    {
        notifier.warn(&error);
    }
}

//! What building Go and building C have in common.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use plan_core::{Diagnostic, Digest, Notifier, Result, shell, text};

use crate::folders::{self, is_installed};

/// A program at `own` below the tools folder, or else the one of that name on PATH.
pub fn find(own: &str) -> Option<PathBuf> {
    let installed = folders::tools().map(|tools| tools.join(own)).filter(|path| path.is_file());
    let name = own.rsplit('/').next().unwrap_or(own);
    installed.or_else(|| is_installed(name).then(|| name.into()))
}

/// A path below the tools folder, as a word of a command line.
pub fn quoted_tools_path(name: &str) -> String {
    let path = folders::tools().unwrap_or_else(|| "tools".into()).join(name);
    shell::quote(path.as_os_str().as_encoded_bytes())
}

/// A deploy's own folder in the cache. One run has it at a time.
pub struct BuildDir {
    pub cache: PathBuf,
    pub folder: PathBuf,
    _lock: fs::File,
}

impl BuildDir {
    /// `source` has its links resolved.
    pub fn open(source: &Path) -> Result<BuildDir> {
        let cache = folders::cache().and_then(|cache| std::path::absolute(cache).ok()).ok_or_else(
            || Diagnostic::new("there is no cache folder to build in").hint("set PLAN_CACHE_DIR"),
        )?;
        let name = Digest::of(source.as_os_str().as_encoded_bytes()).to_string();
        let folder = cache.join("built").join(name);
        let lock = fs::create_dir_all(&folder)
            .and_then(|()| fs::File::open(&folder))
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(|error| unwritable(&folder, error))?;
        Ok(BuildDir { cache, folder, _lock: lock })
    }

    pub fn module(&self) -> PathBuf {
        self.folder.join("deploy.wasm")
    }

    /// Runs a compiler that writes [`BuildDir::module`], and passes on what it says.
    pub fn compile(&self, command: &mut Command, deploy: &Path, notifier: Notifier) -> Result<()> {
        let name =
            Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        if !self.module().exists() {
            notifier.say(&format!("building {} with {name}", deploy.display()));
        }
        let output = command.stdin(Stdio::null()).output().map_err(|error| {
            Diagnostic::new(format!("cannot run {name}: {error}")).at(deploy.display())
        })?;
        for line in text::from_bytes(&[output.stdout, output.stderr].concat()).lines() {
            notifier.say(&line.replace('\t', "    "));
        }
        if !output.status.success() {
            return Err(Diagnostic::new("the deploy does not build").at(deploy.display()));
        }
        Ok(())
    }
}

pub fn unwritable(path: &Path, error: std::io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write to the cache: {error}"))
        .at(path.display())
        .hint("PLAN_CACHE_DIR names another folder")
}

//! Lets the user edit a secrets file. This is the one time that its plain text is in a file.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, io};

use plan_core::Diagnostic;
use plan_secrets::Contents;

use crate::render::diagnostics;
use crate::terminal;

pub fn edit(contents: &Contents, name: &Path) -> Result<Contents, Diagnostic> {
    let failed = |error: io::Error| Diagnostic::new(format!("cannot start the editor: {error}"));
    let folder = Scratch::new().map_err(failed)?;
    let path = folder.path.join("secrets.toml");
    fs::write(&path, contents.text().as_bytes()).map_err(failed)?;
    let set = |variable: &str| env::var(variable).ok().filter(|editor| !editor.trim().is_empty());
    let editor = set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_else(|| "vi".to_owned());
    loop {
        // As git runs it, so that it may have arguments.
        let mut command = Command::new("sh");
        let status = command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(&path).status();
        let status = status.map_err(failed)?;
        if !status.success() {
            return Err(Diagnostic::new(format!(
                "the editor failed ({status}), so nothing was saved"
            )));
        }
        let text = plan_inventory::read_text(&path);
        match text.and_then(|text| Contents::parse(&text, name.display())) {
            Ok(edited) => return Ok(edited),
            Err(error) if !wants_another_try(&error) => return Err(error.note("nothing was saved")),
            Err(_) => {}
        }
    }
}

fn wants_another_try(error: &Diagnostic) -> bool {
    terminal::can_ask() && {
        terminal::stderr(&(diagnostics::error(error) + "Edit it again? [Y/n] "));
        let answer = io::stdin().lines().next().and_then(Result::ok);
        answer.is_some_and(|line| !line.trim().to_lowercase().starts_with('n'))
    }
}

/// A private folder, in memory where there is such a place. It takes an editor's swap files too.
struct Scratch {
    path: PathBuf,
    /// Removes the folder once its input closes, which happens even if `plan` is killed.
    cleaner: Child,
}

impl Scratch {
    fn new() -> io::Result<Scratch> {
        let make = |parent: PathBuf| {
            let private = fs::Permissions::from_mode(0o700);
            tempfile::Builder::new().prefix("plan-").permissions(private).tempdir_in(parent)
        };
        let in_memory = env::var_os("XDG_RUNTIME_DIR").into_iter().chain(["/dev/shm".into()]);
        let mut in_memory = in_memory.map(PathBuf::from).filter(|parent| parent.is_absolute());
        let folder = match in_memory.find_map(|parent| make(parent).ok()) {
            Some(folder) => folder,
            None => {
                let warning = Diagnostic::new("the plain text is on disk while it is edited")
                    .hint("set XDG_RUNTIME_DIR to a folder in memory");
                terminal::stderr(&diagnostics::warning(&warning));
                make(env::temp_dir())?
            }
        };
        let cleaner = Command::new("sh")
            .args(["-c", "trap '' HUP INT TERM; read -r _; rm -rf -- \"$1\"", "sh"])
            .arg(folder.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .spawn()?;
        Ok(Scratch { path: folder.keep(), cleaner })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.cleaner.wait();
    }
}

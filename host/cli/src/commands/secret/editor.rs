//! Lets the user edit a secrets file. This is the one time that its plain text is in a file.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use plan_core::{Diagnostic, Result};
use plan_project::vault::Scratch;
use plan_secrets::Contents;

use crate::progress::STDERR;
use crate::render::diagnostics;
use crate::terminal;

pub fn edit(contents: &Contents, name: &Path) -> Result<Contents> {
    let failed = |error: io::Error| Diagnostic::new(format!("cannot start the editor: {error}"));
    let folder = Scratch::new(STDERR).map_err(failed)?;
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

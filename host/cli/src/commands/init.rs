//! `plan init`.

use std::path::{Path, PathBuf};

use plan_build::LANGUAGES;
use plan_core::{Result, shell};

use crate::args::InitArgs;
use crate::exit::Exit;
use crate::terminal;

pub fn run(args: &InitArgs) -> Result<Exit> {
    let language = LANGUAGES.iter().find(|language| language.name == args.lang);
    let folder = args.folder.as_deref().unwrap_or(Path::new("."));
    let written = plan_project::init::write(folder, language.expect("the flag takes only these"))?;
    terminal::stdout(&format!(
        "Wrote {}{}.\nTo see what the deploy would change, run:\n\n  {}plan\n",
        written.files.join(", "),
        if written.has_added_to_gitignore { ", and added to .gitignore" } else { "" },
        enter(folder),
    ))?;
    Ok(Exit::Done)
}

/// The start of a command line that runs in `folder`.
fn enter(folder: &Path) -> String {
    if folder == Path::new(".") {
        return String::new();
    }
    let is_option = folder.as_os_str().as_encoded_bytes().starts_with(b"-");
    let folder = if is_option { Path::new(".").join(folder) } else { PathBuf::from(folder) };
    format!("cd {} && ", shell::quote(folder.as_os_str().as_encoded_bytes()))
}

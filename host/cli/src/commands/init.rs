//! `plan init`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, shell, text};
use plan_sandbox::Project;

use crate::args::InitArgs;
use crate::guest::{LANGUAGES, Language, sdk};
use crate::{Exit, terminal};

const INVENTORY: &str = r#"# `@local` is this machine. Add others by the names that you give to `ssh`.
all:
  hosts:
    "@local":
      greeting: Hello
"#;

const IGNORED: &str = "/.plan/\n/downloads/\n";

pub fn run(args: &InitArgs) -> Result<Exit, Diagnostic> {
    let language = LANGUAGES.iter().find(|language| language.name == args.lang);
    let language = language.expect("the flag takes only these");
    let folder = args.folder.as_deref().unwrap_or(Path::new("."));
    let unwritable = |path: &Path, error: io::Error| {
        Diagnostic::new(format!("cannot create {}: {error}", path.display()))
    };
    fs::create_dir_all(folder).map_err(|error| unwritable(folder, error))?;
    // It refuses a folder that could never be planned, such as the user's home.
    let project = Project::open(folder, &[], &[])?;
    let root = project.root();
    let mut files = files(language, &root.file_name().unwrap_or_default().to_string_lossy());
    let ignore_file = folder.join(".gitignore");
    let is_there = ignore_file.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    let ignored = files.extract_if(.., |(name, _)| is_there && name == ".gitignore").next();
    refuse_to_overwrite(folder, &files)?;
    if let Some((_, lines)) = &ignored {
        let file = fs::File::options().append(true).open(&ignore_file);
        file.and_then(|mut file| write!(file, "\n{lines}"))
            .map_err(|error| unwritable(&ignore_file, error))?;
    }
    if sdk::files(language.sdk).next().is_some() {
        sdk::refresh(root, language.sdk)?;
    }
    for (name, content) in &files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::File::create_new(&path)?.write_all(content.as_bytes()))
            .map_err(|error| unwritable(&path, error))?;
    }
    let names: Vec<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
    terminal::stdout(&format!(
        "Wrote {}{}.\nTo see what the deploy would change, run:\n\n  {}plan\n",
        names.join(", "),
        if ignored.is_some() { ", and added to .gitignore" } else { "" },
        enter(folder),
    ))?;
    Ok(Exit::Done)
}

/// A language's `.gitignore` adds to the common one.
fn files(language: &Language, name: &str) -> Vec<(String, String)> {
    let settings = format!(
        "format = 1\n\n[project]\nname = {}\n\n[defaults]\ndeploy = {:?}\ninventory = \"inventory.yml\"\n",
        toml::Value::from(name),
        language.deploy
    );
    let (ignored, own): (Vec<_>, Vec<_>) =
        (language.template)(name).into_iter().partition(|(path, _)| path == ".gitignore");
    let ignored = ignored.into_iter().fold(IGNORED.to_owned(), |all, (_, more)| all + &more);
    let common =
        [("plan.toml", settings), ("inventory.yml", INVENTORY.to_owned()), (".gitignore", ignored)];
    common.into_iter().map(|(path, content)| (path.to_owned(), content)).chain(own).collect()
}

/// Checked before anything is written, so that a refusal leaves no half of a project.
fn refuse_to_overwrite(folder: &Path, files: &[(String, String)]) -> Result<(), Diagnostic> {
    let obstacle = |(name, _): &(String, String)| {
        let mut parts = Path::new(name).ancestors().filter(|part| !part.as_os_str().is_empty());
        let part = parts.find(|part| folder.join(part).symlink_metadata().is_ok())?;
        (part == Path::new(name) || !folder.join(part).is_dir()).then(|| part.display().to_string())
    };
    let mut obstacles: Vec<String> = files.iter().filter_map(obstacle).collect();
    obstacles.dedup();
    if obstacles.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::new(format!("this folder already has {}", text::list(&obstacles, 8)))
        .at(folder.display())
        .hint("`plan init` overwrites nothing: name a new folder, as in `plan init deploy`"))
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

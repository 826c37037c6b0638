//! What a guest may read: its project, less the passwords of inventories and cloud files that its run
//! was not given.
//!
//! A file that spells one out is judged when it is reached, wherever it is. A file that an inventory
//! only takes one from is found by a search of the places where inventories are kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use plan_core::{Notifier, Result};
use plan_inventory::Unread;
use plan_sandbox::Project;

use crate::candidates::{self, Candidate, is_private_key, is_python, text};
use crate::config::Config;
use crate::python::others as python;

/// `own` are the files and the keys of the run's inventory.
pub fn for_run(config: &Config, own: Vec<PathBuf>, notifier: Notifier) -> Result<Project> {
    let project =
        Project::open(&config.root, &[own, config.hidden()].concat(), &config.project.allow)?;
    let files = candidates::find(&project);
    let mut withheld = sources_of_passwords(project.root(), &files);
    withheld.extend(python::sources_of_passwords(project.root(), &files, notifier));
    Ok(project.withholding(&withheld, move |path| match is_python(path) {
        true => text(path).is_some_and(|text| python::holds_password(path, &text, notifier)),
        false => holds_password(path),
    }))
}

/// A build leaves out Python's inventories itself, with the modules that only they import.
pub fn for_build(config: &Config) -> Result<Project> {
    let project = Project::open(&config.root, &config.secret_paths(), &config.project.allow)?;
    let withheld = sources_of_passwords(project.root(), &candidates::find(&project));
    Ok(project.withholding(&withheld, |path| !is_python(path) && holds_password(path)))
}

fn holds_password(path: &Path) -> bool {
    text(path).is_some_and(|text| {
        logins(path, &text).holds_password(&BTreeSet::new())
            || Unread::sets_secret_data(path, &text)
    })
}

fn logins(path: &Path, text: &str) -> Unread {
    let as_inventory = || Unread::may_log_in(text).then(|| Unread::of(path, text));
    plan_cloud::credentials_in(path, text).or_else(as_inventory).unwrap_or_default()
}

/// The files that hold a password or a variable that one is made from, and those that it is looked up in. Keys too.
fn sources_of_passwords(root: &Path, files: &[Candidate]) -> Vec<PathBuf> {
    let files = &Vec::from_iter(files.iter().filter(|(path, _)| !is_python(path)));
    let mut read: Vec<Unread> = files.iter().map(|(path, text)| logins(path, text)).collect();
    let mut names = BTreeSet::new();
    loop {
        let mut new: BTreeSet<String> = read.iter().flat_map(|it| it.references(&names)).collect();
        new.retain(|name| !names.contains(name));
        if new.is_empty() {
            break;
        }
        if names.is_empty() {
            let unparsed = read.iter_mut().zip(files).filter(|(it, _)| it.0.is_empty());
            unparsed.for_each(|(it, (path, text))| *it = Unread::of(path, text));
        }
        names.extend(new);
    }
    let mut found = Vec::new();
    for (variables, (path, _)) in read.iter().zip(files) {
        found.extend(variables.holds_password(&names).then(|| path.clone()));
        found.extend(variables.key_files(path).into_iter().filter(|key| is_private_key(key)));
        for name in variables.references(&names).iter().filter(|it| it.contains(['.', '/'])) {
            let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
            found.extend(folders.map(|folder| folder.join(name.trim_start_matches('/'))));
        }
    }
    found
}

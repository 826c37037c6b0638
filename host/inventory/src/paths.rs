//! Finds files, and those of a folder in the order in which they are read.

use std::path::{Path, PathBuf};

use plan_core::{Result, text};
use plan_data::Place;
use rustc_hash::FxHashSet;

use crate::syntax::decode;

/// In the order in which they are tried.
pub const VARS_EXTENSIONS: [&str; 3] = ["yml", "yaml", "json"];

/// Whether an entry of an inventory folder is a source, and not data, a backup or a document.
pub fn is_inventory(path: &Path) -> bool {
    const NAMES: [&str; 6] =
        ["__init__.py", "group_data", "group_vars", "host_vars", "vars_plugins", "__pycache__"];
    const EXTENSIONS: [&str; 11] =
        ["bak", "cfg", "md", "orig", "pyc", "pyo", "retry", "rpm", "rst", "swp", "txt"];
    !NAMES.iter().any(|name| path.ends_with(name))
        && !extension(path).is_some_and(|extension| EXTENSIONS.contains(&extension.as_str()))
}

/// Whether an entry of a folder such as `group_vars/web/` holds variables.
pub fn is_vars(path: &Path) -> bool {
    extension(path).is_none_or(|found| VARS_EXTENSIONS.contains(&found.as_str()) && !path.is_dir())
}

/// Sorted by name, depth first, without hidden files and editors' backups.
pub fn files(root: &Path, wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    // A link may lead back to a folder that is being read.
    let mut visited = FxHashSet::default();
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let unreadable = |error| decode::unreadable(&error, &Place::file(&path));
        let metadata = path.metadata().map_err(unreadable)?;
        if metadata.is_file() {
            files.push(path);
        } else if metadata.is_dir() && visited.insert(canonical(&path)) {
            let mut names = names(&path).map_err(unreadable)?;
            names.retain(|name| !name.starts_with('.') && !name.ends_with('~'));
            names.sort_unstable();
            pending.extend(names.iter().rev().map(|name| path.join(name)).filter(|p| wanted(p)));
        }
    }
    Ok(files)
}

pub fn names(folder: &Path) -> std::io::Result<Vec<String>> {
    folder.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// A hint that names the file beside it which was probably meant.
pub fn suggest_file(path: &Path) -> Option<String> {
    let entries = Path::new(".").join(path).parent()?.read_dir().ok()?.flatten();
    let names: Vec<String> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    let near = text::closest(path.file_name()?.to_str()?, names.iter().map(String::as_str))?;
    Some(format!("did you mean `{}`?", path.with_file_name(near).display()))
}

/// In lower case.
pub fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_string_lossy().to_ascii_lowercase())
}

/// The real path where there is one, and else an absolute one.
pub fn canonical(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path)
}

pub fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest.trim_start_matches('/')),
        _ => PathBuf::from(path),
    }
}

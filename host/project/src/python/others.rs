//! Tells the Python inventories that a run was not given from the project's other Python.

use std::path::{Path, PathBuf};

use plan_core::Notifier;
use plan_inventory::sets_password;

use super::inventory::Reader;
use super::outline::{Outline, Traits, is_named_as_inventory};
use crate::candidates::{Candidate, is_python};

pub fn holds_password(path: &Path, source: &str, notifier: Notifier) -> bool {
    sets_password(source)
        && is_inventory(path, source, notifier)
        && (is_named_so(path) || Traits::of(source, notifier).gives_password)
}

/// By its name, or since it makes a list as a group is made, and is no deploy.
fn is_inventory(path: &Path, source: &str, notifier: Notifier) -> bool {
    if path.iter().any(|folder| folder == "vendor" || folder == "site-packages") {
        return false;
    }
    if is_named_so(path) && !source.contains("pyinfra") && !source.contains("plan") {
        return true;
    }
    let traits = Traits::of(source, notifier);
    (is_named_so(path) || traits.defines_hosts) && !traits.calls_operations && !traits.imports_plan
}

fn is_named_so(path: &Path) -> bool {
    let above = path.ancestors().nth(2).unwrap_or(Path::new(""));
    is_named_as_inventory(&path.strip_prefix(above).unwrap_or(path).to_string_lossy())
}

/// What the inventories among `all` take a password from. Only running one tells, so those that
/// read something and may have a password are run, in the sandbox.
pub fn sources_of_passwords(root: &Path, all: &[Candidate], notifier: Notifier) -> Vec<PathBuf> {
    let holders = all.iter().filter(|(_, text)| sets_password(text));
    let holders: Vec<&str> = holders.filter_map(|(path, _)| path.file_stem()?.to_str()).collect();
    let (mut reader, mut found) = (Reader::quiet(notifier), Vec::new());
    for (path, source) in all.iter().filter(|(path, _)| is_python(path)) {
        let has_password = holds_password(path, source, notifier);
        let is_other = |name: &str| path.file_stem().is_some_and(|own| own != name);
        let may_have_one =
            has_password || holders.iter().any(|name| is_other(name) && source.contains(name));
        if !may_have_one || !is_inventory(path, source, notifier) {
            continue;
        }
        found.extend(has_password.then(|| path.clone()));
        let folder = path.parent().unwrap_or(root);
        if ["open", "read", "import"].iter().any(|word| source.contains(word)) {
            // For one that cannot run here, as for want of an environment variable.
            let guess = || {
                let opens = Outline::of("", source, notifier).opens;
                opens.iter().flat_map(|it| [root.join(it), folder.join(it)]).collect()
            };
            found.extend(reader.sources_of_passwords(path, source).unwrap_or_else(|_| guess()));
        }
    }
    let compiled: Vec<PathBuf> = found.iter().flat_map(|path| compiled(path)).collect();
    [found, compiled].concat()
}

/// What Python has cached of a module, with all its texts.
fn compiled(module: &Path) -> impl Iterator<Item = PathBuf> {
    let cached = module.with_file_name("__pycache__").read_dir().into_iter().flatten().flatten();
    cached.map(|entry| entry.path()).filter(move |path| path.file_prefix() == module.file_stem())
}

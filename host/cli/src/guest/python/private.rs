//! Keeps pyinfra's inventories out of what `plan build` ships. It is given none, so it must guess.

use std::collections::BTreeSet;

use super::inventory::FOLDERS;
use super::sources::Sources;

/// Removes inventories, group data and what only they import. Gives their names.
pub fn remove(sources: &mut Sources, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let is_candidate = |name: &str| !is_wanted(name) && !name.starts_with("vendor/");
    let mut private = Sources::new();
    loop {
        let (theirs, ours) = (imports(&private), imports(sources));
        let is_private = |name: &String, source: &mut Vec<u8>| {
            let module = name.trim_end_matches(".py").rsplit('/').next().unwrap_or_default();
            is_candidate(name)
                && (is_named_as_inventory(name)
                    || plan_inventory::sets_password(&String::from_utf8_lossy(source))
                    || theirs.contains(module) && !ours.contains(module))
        };
        let found: Sources = sources.extract_if(.., is_private).collect();
        if found.is_empty() {
            return private.into_keys().collect();
        }
        private.extend(found);
    }
}

fn is_named_as_inventory(name: &str) -> bool {
    let (folders, file) = name.rsplit_once('/').unwrap_or(("", name));
    let mut words = file.trim_end_matches(".py").split(['_', '-', '.']);
    words.any(|word| word == "inventory")
        || folders.split('/').any(|folder| folder == "group_data" || FOLDERS.contains(&folder))
}

/// Every name on a line that imports or includes.
fn imports(sources: &Sources) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for source in sources.values() {
        let text = String::from_utf8_lossy(source);
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        let lines = text.lines().filter(|line| line.contains("import") || line.contains("include"));
        names.extend(lines.flat_map(|line| line.split(|c| !is_name(c))).map(str::to_owned));
    }
    names
}

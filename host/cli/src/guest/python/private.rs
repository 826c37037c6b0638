//! Keeps pyinfra's inventories out of what `plan build` ships. It is given none, so it must guess.

use std::collections::BTreeSet;

use plan_core::Diagnostic;

use super::inventory::FOLDERS;
use super::sources::Sources;
use super::statements::Token::{Mark, Text, Word};
use super::statements::{self, is_in_name};

/// Removes inventories, group data and what only they import. Gives their names.
pub fn remove(sources: &mut Sources, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let is_candidate = |name: &str| !is_wanted(name) && !name.starts_with("vendor/");
    let is_private = |name: &String, source: &mut Vec<u8>| {
        is_candidate(name)
            && (is_named_as_inventory(name)
                || plan_inventory::sets_password(&String::from_utf8_lossy(source)))
    };
    let private: Sources = sources.extract_if(.., is_private).collect();
    let mut theirs = take_imported(sources, &private, is_candidate);
    let shared = take_imported(&mut theirs, sources, |_| true);
    sources.extend(shared);
    theirs.extend(private);
    theirs.into_keys().collect()
}

/// `config.py` cannot be left out, since the deploy would then run with other settings.
pub fn refuse_passwords_in_config(sources: &Sources) -> Result<(), Diagnostic> {
    for (name, source) in sources.iter().filter(|(name, _)| !name.starts_with("vendor/")) {
        for statement in statements::of(&String::from_utf8_lossy(source)) {
            let setting = match &statement[..] {
                [Word("pyinfra"), Mark('.'), Word("config"), Mark('.'), setting @ ..]
                | [Word("config"), Mark('.'), setting @ ..] => setting,
                setting if name == "config.py" => setting,
                _ => continue,
            };
            if let [Word(key @ ("SUDO_PASSWORD" | "SU_PASSWORD")), Mark('='), value @ ..] = setting
                && value != [Word("None")]
            {
                return Err(Diagnostic::new(format!("the build would ship config.{key}"))
                    .at(name)
                    .hint(format!("set `_{}` in the host's data", key.to_lowercase())));
            }
        }
    }
    Ok(())
}

pub fn calls_operations(source: &str) -> bool {
    statements::of(source).iter().any(|statement| {
        matches!(statement[..], [Word("from"), Word("pyinfra"), _, Word("operations"), ..])
    })
}

/// Takes out of `pool` what `importers` import, at any remove.
fn take_imported(
    pool: &mut Sources,
    importers: &Sources,
    may_take: impl Fn(&str) -> bool,
) -> Sources {
    let (mut taken, mut names) = (Sources::new(), imports(importers));
    loop {
        let is_imported =
            |name: &String, _: &mut Vec<u8>| may_take(name) && names.contains(module_name(name));
        let found: Sources = pool.extract_if(.., is_imported).collect();
        if found.is_empty() {
            return taken;
        }
        names = imports(&found);
        taken.extend(found);
    }
}

fn module_name(path: &str) -> &str {
    let module = path.strip_suffix("/__init__.py").unwrap_or(path.trim_end_matches(".py"));
    module.rsplit('/').next().unwrap_or_default()
}

pub fn is_named_as_inventory(name: &str) -> bool {
    let (folders, file) = name.rsplit_once('/').unwrap_or(("", name));
    let mut words = file.trim_end_matches(".py").split(['_', '-', '.']);
    words.any(|word| word == "inventory")
        || folders.split('/').any(|folder| folder == "group_data" || FOLDERS.contains(&folder))
}

/// Every name in a statement that imports or includes something of the project.
fn imports(sources: &Sources) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for source in sources.values() {
        for statement in statements::of(&String::from_utf8_lossy(source)) {
            let is_import = match statement[..] {
                [Word("from"), Word("pyinfra" | "plan"), ..] => false,
                [Word("from" | "import"), ..] => true,
                _ => false,
            };
            let mut is_loading = false;
            for pair in statement.windows(2) {
                match *pair {
                    [Word("include" | "import_module" | "__import__"), Mark('(')] => {
                        is_loading = true;
                    }
                    [before, Word(name)] if is_import && before != Word("as") => {
                        names.insert(name.to_owned());
                    }
                    [_, Text(path)] if is_loading => {
                        names.extend(path.split(|c| !is_in_name(c)).map(str::to_owned));
                    }
                    _ => {}
                }
            }
        }
    }
    names
}

//! Tells the Python inventories that a run was not given from the project's other Python.

use std::path::{Path, PathBuf};

use plan_inventory::sets_password;

use super::inventory::Reader;
use super::private;
use super::statements::Token::{Mark, Text, Word};
use super::statements::{self, Token};

type File = (PathBuf, String);

pub fn holds_password(path: &Path, source: &str) -> bool {
    sets_password(source) && is_inventory(path, source)
}

/// By its name, or since it makes a list as a group is made, and is no deploy.
fn is_inventory(path: &Path, source: &str) -> bool {
    let is_group = |line: &str| {
        let (name, value) = line.split_once('=').unwrap_or_default();
        name.starts_with(char::is_lowercase)
            && name.trim_end().chars().all(statements::is_in_name)
            && value.trim_start().starts_with(['[', '('])
    };
    let is_deploy = |statement: &Vec<Token>| {
        matches!(statement[..], [Word("from" | "import"), Word("plan"), ..])
    };
    (is_named_so(path) || source.lines().any(is_group))
        && !path.iter().any(|folder| folder == "vendor" || folder == "site-packages")
        && !private::calls_operations(source)
        && !statements::of(source).iter().any(is_deploy)
}

fn is_named_so(path: &Path) -> bool {
    let above = path.ancestors().nth(2).unwrap_or(Path::new(""));
    private::is_named_as_inventory(&path.strip_prefix(above).unwrap_or(path).to_string_lossy())
}

/// What the inventories among `programs` take a password from. Only running one tells, so those that
/// read something and may have a password are run, in the sandbox.
pub fn sources_of_passwords(root: &Path, programs: &[&File], all: &[File]) -> Vec<PathBuf> {
    let holders = all.iter().filter(|(_, text)| sets_password(text));
    let holders: Vec<&str> = holders.filter_map(|(path, _)| path.file_stem()?.to_str()).collect();
    let (mut reader, mut found) = (Reader::quiet(), Vec::new());
    for (path, source) in programs {
        let has_password = sets_password(source);
        let may_have_one = has_password || holders.iter().any(|name| source.contains(name));
        if !may_have_one || !is_inventory(path, source) {
            continue;
        }
        found.extend(has_password.then(|| path.clone()));
        let folder = path.parent().unwrap_or(root);
        if ["open", "read", "import"].iter().any(|word| source.contains(word)) {
            let guess = || {
                opened(source).into_iter().flat_map(|it| [root.join(it), folder.join(it)]).collect()
            };
            found.extend(reader.sources_of_passwords(path, source).unwrap_or_else(|_| guess()));
        }
    }
    found
}

/// For one that cannot run here, as for want of an environment variable: the names that it opens.
fn opened(source: &str) -> Vec<&str> {
    let opens =
        |pair: &[Token]| matches!(pair, [Word("open" | "read_text" | "read_bytes"), Mark('(')]);
    let opening = statements::of(source).into_iter().filter(|it| it.windows(2).any(opens));
    let texts = opening.flatten().filter_map(|token| match token {
        Text(text) => Some(text.trim_matches(['"', '\''])),
        _ => None,
    });
    texts.collect()
}

//! Tells the Python inventories that a run was not given from the project's other Python.

use std::path::{Path, PathBuf};

use plan_inventory::sets_password;

use super::inventory::Reader;
use super::private;
use super::statements::Token::{Mark, Text, Word};
use super::statements::{self, Token};

type File = (PathBuf, String);

pub fn holds_password(path: &Path, source: &str) -> bool {
    sets_password(source)
        && is_inventory(path, source)
        && (is_named_so(path) || gives_password_as_data(source))
}

/// In a dict, and not as a program's own variable or parameter.
fn gives_password_as_data(source: &str) -> bool {
    statements::of(source).iter().any(|statement| {
        let makes_dict = statement.contains(&Word("dict")) || statement.contains(&Word("update"));
        (0..statement.len()).any(|start| match &statement[start..] {
            // What comes from the environment is not in the file.
            [_, Mark(':' | '='), Word("os" | "environ" | "getenv"), ..] => false,
            [Text(key), Mark(':' | ']'), ..] => sets_password(&format!("{key}:")),
            [Word(key), Mark('='), ..] => makes_dict && sets_password(&format!("{key}=")),
            _ => false,
        })
    })
}

/// By its name, or since it makes a list as a group is made, and is no deploy.
fn is_inventory(path: &Path, source: &str) -> bool {
    let is_group = |line: &str| {
        let (name, value) = line.split_once('=').unwrap_or_default();
        name.starts_with(char::is_alphabetic)
            && name
                .split(':')
                .next()
                .is_some_and(|it| it.trim_end().chars().all(statements::is_in_name))
            && value.trim_start().starts_with(['[', '('])
    };
    let statements = statements::of(source);
    let is_host = |it: &[Token]| {
        matches!(it, [Mark('[' | '(' | ','), Mark('('), _, Mark(','), Mark('{') | Word("dict")])
    };
    let has_host = |statement: &Vec<Token>| statement.windows(5).any(is_host);
    let is_deploy = |statement: &Vec<Token>| {
        matches!(statement[..], [Word("from" | "import"), Word("plan"), ..])
    };
    (is_named_so(path) || source.lines().any(is_group) || statements.iter().any(has_host))
        && !path.iter().any(|folder| folder == "vendor" || folder == "site-packages")
        && !private::calls_operations(source)
        && !statements.iter().any(is_deploy)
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
        let has_password = holds_password(path, source);
        let is_other = |name: &str| path.file_stem().is_some_and(|own| own != name);
        let may_have_one =
            has_password || holders.iter().any(|name| is_other(name) && source.contains(name));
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
    let compiled: Vec<PathBuf> = found.iter().flat_map(|path| compiled(path)).collect();
    [found, compiled].concat()
}

/// What Python has cached of a module, with all its texts.
fn compiled(module: &Path) -> impl Iterator<Item = PathBuf> {
    let cached = module.with_file_name("__pycache__").read_dir().into_iter().flatten().flatten();
    cached.map(|entry| entry.path()).filter(move |path| path.file_prefix() == module.file_stem())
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

//! A page of the manual, and its code blocks.

use std::fs;
use std::ops::Range;

use crate::support::repository;

pub fn read(name: &str) -> String {
    fs::read_to_string(repository().join(name)).unwrap()
}

/// The README and all of `docs`, by their paths in the repository.
pub fn all() -> Vec<String> {
    let docs = fs::read_dir(repository().join("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.chain(["README.md".to_owned()]).collect()
}

pub struct Block<'a> {
    pub language: &'a str,
    pub text: &'a str,
    /// Where `text` is in the page.
    pub place: Range<usize>,
    /// A block is a file of the project if the prose before it ends in "`NAME`:".
    pub file: Option<&'a str>,
}

pub fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut position) = (Vec::new(), 0);
    while let Some((prose, rest)) = page[position..].split_once("\n```") {
        let (language, rest) = rest.split_once('\n').unwrap();
        let start = page.len() - rest.len();
        let place = start..start + rest.find("\n```").expect("a block has no end") + 1;
        let last_code = prose.trim_end().strip_suffix("`:").and_then(|it| it.rsplit('`').next());
        let is_file = |name: &&str| name.contains('.') && !name.contains(' ');
        position = place.end + "```".len();
        let file = last_code.filter(is_file).filter(|_| !["console", "sh"].contains(&language));
        blocks.push(Block { language, text: &page[place.clone()], place, file });
    }
    blocks
}

//! The compiler keeps crates from importing each other in a circle. This does it for the parts of this one.

use std::fs;
use std::path::Path;

fn text_below(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_below(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path)
            .or_else(|_| fs::read_to_string(path.with_extension("rs")))
            .unwrap(),
    }
}

#[test]
fn each_part_uses_only_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = text_below(&source.join("lib.rs"));
    let parts: Vec<&str> =
        root.lines().filter_map(|line| line.split("mod ").nth(1)?.strip_suffix(';')).collect();
    assert!(parts.len() > 10);
    for (at, part) in parts.iter().enumerate() {
        let text = text_below(&source.join(part));
        for later in &parts[at + 1..] {
            let import = regex::Regex::new(&format!(r"use crate::(\{{[^;]*)?\b{later}\b")).unwrap();
            assert!(!import.is_match(&text), "{part} uses {later}");
        }
    }
}

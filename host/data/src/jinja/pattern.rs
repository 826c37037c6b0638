//! Regular expressions in Python's syntax.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use fancy_regex::{Regex, RegexBuilder};
use minijinja::Error;
use plan_core::sync::lock;
use plan_core::text;

use super::invalid;

const MOST_REMEMBERED: usize = 256;
/// Each position that a search tries counts, so this must exceed the length of a large file.
const MOST_BACKTRACKS: usize = 20_000_000;

/// Flags go in the pattern, as in `(?im)`.
pub fn python_regex(pattern: &str) -> Result<Arc<Regex>, Error> {
    static KNOWN: Mutex<BTreeMap<String, Arc<Regex>>> = Mutex::new(BTreeMap::new());
    if let Some(regex) = lock(&KNOWN).get(pattern) {
        return Ok(regex.clone());
    }
    let built = RegexBuilder::new(&translate(pattern)).backtrack_limit(MOST_BACKTRACKS).build();
    let regex = built.map(Arc::new).map_err(|error| {
        invalid(format!("`{}` is a bad pattern: {error}", text::shorten(pattern, 80)))
    })?;
    let mut known = lock(&KNOWN);
    if known.len() >= MOST_REMEMBERED {
        known.clear();
    }
    known.insert(pattern.to_owned(), regex.clone());
    Ok(regex)
}

/// Rewrites what the two syntaxes read differently.
fn translate(pattern: &str) -> String {
    let flags = pattern
        .split("(?")
        .skip(1)
        .map(|rest| rest.split(|c: char| !c.is_ascii_lowercase()).next().unwrap_or_default());
    let is_multiline = flags.into_iter().any(|flags| flags.contains('m'));
    let (mut result, mut chars) = (String::new(), pattern.chars().peekable());
    // Where the members of the open `[...]` start in the result.
    let mut class = None;
    while let Some(c) = chars.next() {
        match (c, class) {
            ('\\', _) => match chars.next() {
                Some('Z') => result.push_str(r"\z"),
                Some('b') if class.is_some() => result.push_str(r"\x08"),
                Some('0') => {
                    let digits =
                        (0..2).map_while(|_| chars.next_if(|c| c.is_digit(8))?.to_digit(8));
                    result += &format!(r"\x{:02x}", digits.fold(0, |code, digit| code * 8 + digit));
                }
                Some(c) if c.is_ascii_alphanumeric() => result.extend(['\\', c]),
                Some(c) => result += &format!(r"\x{{{:x}}}", c as u32),
                None => result.push('\\'),
            },
            ('[', None) => {
                result.push(c);
                result.extend(chars.next_if_eq(&'^'));
                class = Some(result.len());
            }
            (']', Some(start)) if result.len() > start => {
                result.push(c);
                class = None;
            }
            ('[' | ']' | '&' | '~' | ' ' | '#', Some(_)) => result += &format!(r"\x{:x}", c as u32),
            ('-', Some(_)) if result.ends_with('-') => result.push_str(r"\x2d"),
            // Python's also matches before a final line end.
            ('$', None) if !is_multiline => result.push_str(r"(?=\n?\z)"),
            _ => result.push(c),
        }
    }
    result
}

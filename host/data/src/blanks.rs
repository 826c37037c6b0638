//! No-break spaces. Text that was copied from a web page has them, and they look like spaces.

use plan_core::Diagnostic;

const NO_BREAK: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

pub fn is_no_break(c: char) -> bool {
    NO_BREAK.contains(&c)
}

/// Whether one stands where syntax needs a space. Between words, as in French, it is meant.
pub fn is_misplaced(text: &str) -> bool {
    text.match_indices(NO_BREAK).any(|(at, blank)| {
        let (before, after) = (&text[..at], &text[at + blank.len()..]);
        before.is_empty()
            || after.is_empty()
            || before.ends_with([':', '-', ',', '=', ' ', '[', '{', '"'])
            || after.starts_with(['#', '=', ']', '}'])
    })
}

/// Adds the first line that has a misplaced one to an error, whose cause it may well be.
pub fn blame(error: Diagnostic, text: &str) -> Diagnostic {
    let is_suspect = |line: &str| !line.trim_start().starts_with('#') && is_misplaced(line);
    let is_named = error.notes.iter().chain([&error.message]).any(|it| it.contains("no-break"));
    match text.lines().position(is_suspect).filter(|_| !is_named) {
        Some(index) => error.note(format!("line {} has a no-break space", index + 1)),
        None => error,
    }
}

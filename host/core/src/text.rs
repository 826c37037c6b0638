//! Small helpers for text that people read.

use std::borrow::Cow;
use std::fmt::Write;

/// Spells out every character that could move a cursor, start an escape sequence or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        let _ = match c {
            '\n' => safe.write_str("\\n"),
            '\r' => safe.write_str("\\r"),
            '\t' => safe.write_str("\\t"),
            c if is_unsafe(c) && (c as u32) < 0x100 => write!(safe, "\\x{:02x}", c as u32),
            c if is_unsafe(c) => write!(safe, "\\u{{{:x}}}", c as u32),
            c => safe.write_char(c),
        };
    }
    Cow::Owned(safe)
}

/// Control characters, line and paragraph separators, and bidirectional overrides.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Bytes as text, with those that are not UTF-8 spelt out.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// At most `limit` characters, with an ellipsis where something was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// The last lines of a command's output, for an error message.
pub fn tail(output: &[u8], lines: usize) -> String {
    let text = from_bytes(output[output.len().saturating_sub(16 << 10)..].trim_ascii());
    let all: Vec<&str> = text.lines().collect();
    all[all.len().saturating_sub(lines)..].join("\n")
}

/// "a, b and 3 more".
pub fn list(items: &[impl AsRef<str>], limit: usize) -> String {
    let shown: Vec<&str> = items.iter().take(limit).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "1 host", "2 hosts".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "64 MiB", in the largest unit that gives a whole number.
pub fn size(bytes: u64) -> String {
    let is_whole = |(shift, _): &(u32, &str)| bytes > 0 && bytes.is_multiple_of(1 << shift);
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(is_whole);
    let (shift, unit) = unit.unwrap_or((0, "bytes"));
    format!("{} {unit}", bytes >> shift)
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > 256 {
        return None;
    }
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= (word.len() / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_overrides_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}é\r\n"), "a\\x1b[2J\\x9b\\u{202e}é\\r\\n");
    }

    #[test]
    fn only_a_near_word_is_suggested() {
        assert_eq!(closest("mdoe", ["user", "mode"]), Some("mode"));
        assert_eq!(closest("colour", ["user", "mode"]), None);
    }
}

//! Turns a file, however it was saved, into text with `\n` line ends.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use plan_core::{Diagnostic, Result, text};
use plan_data::Place;

use crate::limits;

/// A text file that a person wrote, however it was saved: with a byte-order mark, as UTF-16, with CRLF.
pub fn read_text(path: &Path) -> Result<String> {
    let place = &Place::file(path);
    stream(File::open(path).map_err(|error| unreadable(&error, place))?, place)
}

pub fn unreadable(error: &std::io::Error, place: &Place) -> Diagnostic {
    place.diagnostic(format!("cannot read {place}: {error}"))
}

pub fn stream(input: impl Read, place: &Place) -> Result<String> {
    let mut bytes = Vec::new();
    let read = input.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|error| unreadable(&error, place))? as u64 > limits::FILE_BYTES {
        let message = format!("the file is larger than {}", text::size(limits::FILE_BYTES));
        return Err(place.diagnostic(message));
    }
    let mut text = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(&bytes, u16::from_le_bytes, place)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(&bytes, u16::from_be_bytes, place)?,
        _ => String::from_utf8(bytes).or_else(|error| legacy_comments(error.as_bytes(), place))?,
    };
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    match text.find('\0') {
        Some(offset) => Err(not_text(&text[..offset], place)),
        None => Ok(text),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16, place: &Place) -> Result<String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(c.map_err(|_| not_text(&text, place))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(not_text(&text, place)) }
}

/// Which legacy encoding a file has is a guess, so one is let pass only in a comment line.
fn legacy_comments(bytes: &[u8], place: &Place) -> Result<String> {
    let mut text = String::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|&byte| byte == b'\n' || byte == b'\r') {
        if !matches!(line, [b'#' | b';', ..]) && str::from_utf8(line).is_err() {
            return Err(not_text(&text, place));
        }
        text.push_str(&String::from_utf8_lossy(line));
    }
    Ok(text)
}

fn not_text(before: &str, place: &Place) -> Diagnostic {
    let line = before.matches('\n').count() + 1;
    place.line(line).diagnostic("this is not UTF-8 or UTF-16 text").hint("save the file as UTF-8")
}

pub fn is_vault(text: &str) -> bool {
    text.trim_start().starts_with("$ANSIBLE_VAULT;")
}

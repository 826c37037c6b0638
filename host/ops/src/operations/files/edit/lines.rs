//! A file as lines that each keep their own ending, so that an edit changes nothing else.

use std::ops::Range;

use plan_core::Diagnostic;

use super::patterns::check_anchors;
use crate::schema::Pattern;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// UTF-8's byte order mark, if the text starts with it, and the rest. It is no part of a first line.
pub fn split_mark(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 })
}

/// A step's text, which may come from a file that has the mark.
pub fn without_marks(mut text: &[u8]) -> &[u8] {
    while let Some(rest) = text.strip_prefix(BYTE_ORDER_MARK) {
        text = rest;
    }
    text
}

/// Where new lines go. By default, before the first match of `before` or after the last of `after`.
pub struct Anchors<'a> {
    pub before: &'a Option<Pattern>,
    pub after: &'a Option<Pattern>,
    pub first_match: bool,
    pub last_match: bool,
    /// Without a match they go at the start, and not at the end.
    pub at_start: bool,
}

impl Anchors<'_> {
    pub fn check(&self) -> Result<(), Diagnostic> {
        if self.first_match && self.last_match {
            return Err(Diagnostic::new("set `first_match` or `last_match`, not both"));
        }
        check_anchors(self.before, self.after)
    }

    pub fn point_in(&self, file: &Lines<'_>) -> usize {
        let after = || file.find(self.after, self.first_match).map(|index| index + 1);
        let fallback = if self.at_start { 0 } else { file.lines.len() };
        file.find(self.before, !self.last_match).or_else(after).unwrap_or(fallback)
    }
}

pub struct Line<'a> {
    pub text: &'a [u8],
    ending: &'a [u8],
}

pub struct Lines<'a> {
    original: &'a [u8],
    mark: &'a [u8],
    pub lines: Vec<Line<'a>>,
    /// For new lines: the one that the file's first line has.
    ending: &'a [u8],
}

impl<'a> Lines<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Lines<'a>, Diagnostic> {
        Lines::parse_or(bytes, b"\n")
    }

    /// `usual` is the ending for a file that has none to go by.
    pub fn parse_or(bytes: &'a [u8], usual: &'a [u8]) -> Result<Lines<'a>, Diagnostic> {
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            return Err(Diagnostic::new("it is UTF-16, which an edit by lines would damage"));
        }
        let (mark, rest) = split_mark(bytes);
        let line = |line: &'a [u8]| {
            // At the end of a file, a lone CR is an ending that was cut short.
            let text = line.strip_suffix(b"\n").unwrap_or(line);
            let text = text.strip_suffix(b"\r").unwrap_or(text);
            Line { text, ending: &line[text.len()..] }
        };
        let lines: Vec<Line<'a>> = rest.split_inclusive(|&byte| byte == b'\n').map(line).collect();
        let first = lines.first().map(|line| line.ending);
        let ending = first.filter(|ending| ending.ends_with(b"\n")).unwrap_or(usual);
        Ok(Lines { original: bytes, mark, lines, ending })
    }

    /// Replaces the lines in `range`. An empty range inserts.
    pub fn splice(&mut self, range: Range<usize>, texts: impl IntoIterator<Item = &'a [u8]>) {
        let (ending, start, before) = (self.ending, range.start, self.lines.len() - range.len());
        self.lines.splice(range, texts.into_iter().map(|text| Line { text, ending }));
        if let Some(previous) = start.checked_sub(1).filter(|_| self.lines.len() > before) {
            self.terminate(previous);
        }
    }

    /// Gives a last line the ending that it lacks.
    pub fn terminate(&mut self, index: usize) {
        if let last @ (b"" | b"\r") = self.lines[index].ending {
            self.lines[index].ending = if last.is_empty() { self.ending } else { b"\r\n" };
        }
    }

    /// The first or the last line that `pattern` matches.
    pub fn find(&self, pattern: &Option<Pattern>, first: bool) -> Option<usize> {
        let pattern = pattern.as_ref()?.for_file(self.original);
        let (mut lines, matches) =
            (self.lines.iter(), |line: &Line<'_>| pattern.is_match(line.text));
        if first { lines.position(matches) } else { lines.rposition(matches) }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.original.len());
        bytes.extend_from_slice(self.mark);
        for line in &self.lines {
            bytes.extend_from_slice(line.text);
            bytes.extend_from_slice(line.ending);
        }
        bytes
    }
}

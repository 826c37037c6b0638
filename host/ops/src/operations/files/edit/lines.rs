//! A file as lines that each keep their own ending, so that an edit changes nothing else.

use std::ops::Range;

use plan_core::Diagnostic;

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
        if let Some(previous) = start.checked_sub(1).filter(|_| self.lines.len() > before)
            && let last @ (b"" | b"\r") = self.lines[previous].ending
        {
            self.lines[previous].ending = if last.is_empty() { ending } else { b"\r\n" };
        }
    }

    /// Before the first match of `before`, or after the last of `after`. Without one, at the end.
    pub fn insertion_point(&self, before: &Option<Pattern>, after: &Option<Pattern>) -> usize {
        let [before, after] =
            [before, after].map(|it| it.as_ref().map(|it| it.for_file(self.original)));
        let first = before.and_then(|it| self.lines.iter().position(|line| it.is_match(line.text)));
        let last = after.and_then(|it| self.lines.iter().rposition(|line| it.is_match(line.text)));
        first.or(last.map(|index| index + 1)).unwrap_or(self.lines.len())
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

//! Filters for text that people read.

use std::collections::VecDeque;

use super::regexes::substitute;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::{bounded, python_regex};

pub const FILTERS: &[Definition] = &[
    ("striptags", "", strip_tags),
    ("truncate", "length killwords end leeway", truncate),
    ("wordcount", "", |call| {
        let text = call.text()?;
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        Ok(words.filter(|word| !word.is_empty()).count().into())
    }),
    ("wordwrap", "width break_long_words wrapstring break_on_hyphens", wrap),
];

fn truncate(call: &Call) -> Outcome {
    let (text, length, end) =
        (call.text()?, call.size("length", 255)?, call.word_or("end", "...")?);
    if text.chars().count() <= length.saturating_add(call.size("leeway", 5)?) {
        return Ok(text.into());
    }
    let kept: String = text.chars().take(length.saturating_sub(end.chars().count())).collect();
    let last_space = kept.rfind(' ').filter(|_| !call.flag("killwords", false));
    Ok([&kept[..last_space.unwrap_or(kept.len())], &end].concat().into())
}

fn strip_tags(call: &Call) -> Outcome {
    let tags = python_regex(r"(?s)<!--.*?-->|<.*?>")?;
    let (text, _) = substitute(&tags, &call.text()?, usize::MAX, &|_| Ok(String::new()))?;
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    let (text, _) = substitute(&*python_regex(r"&(#?\w+);")?, &text, usize::MAX, &|found| {
        Ok(entity(&found[1]).map_or_else(|| found[0].to_owned(), String::from))
    })?;
    Ok(text.into())
}

fn entity(name: &str) -> Option<char> {
    const NAMED: [(&str, char); 6] =
        [("amp", '&'), ("apos", '\''), ("gt", '>'), ("lt", '<'), ("nbsp", '\u{a0}'), ("quot", '"')];
    let Some(number) = name.strip_prefix('#') else {
        return NAMED.iter().find(|(known, _)| *known == name).map(|(_, c)| *c);
    };
    let code =
        number.strip_prefix(['x', 'X']).map_or(number.parse(), |hex| u32::from_str_radix(hex, 16));
    char::from_u32(code.ok()?)
}

fn wrap(call: &Call) -> Outcome {
    let wrapper = Wrapper {
        width: call.size("width", 79)?,
        breaks_words: call.flag("break_long_words", true),
        breaks_hyphens: call.flag("break_on_hyphens", true),
    };
    if wrapper.width == 0 {
        return Err(call.error("needs a width above 0"));
    }
    let (mut lines, line_end) = (Vec::new(), call.word_or("wrapstring", "\n")?);
    for paragraph in call.text()?.lines() {
        lines.append(&mut wrapper.lines(paragraph));
    }
    bounded(lines.len().saturating_mul(line_end.len()))?;
    Ok(lines.join(&line_end).into())
}

/// Python's `textwrap`. The crate of that name breaks at other hyphens, and long words elsewhere.
struct Wrapper {
    width: usize,
    breaks_words: bool,
    breaks_hyphens: bool,
}

impl Wrapper {
    /// Runs of blanks, and words or their parts.
    fn pieces(&self, paragraph: &str) -> VecDeque<VecDeque<char>> {
        let chars: Vec<char> = paragraph.chars().collect();
        let is_letter = |c: &char| c.is_alphabetic() || *c == '_';
        let mut pieces = VecDeque::<VecDeque<char>>::new();
        for (at, c) in chars.iter().enumerate() {
            let has_syllable_before = matches!(&chars[..at], [.., a, b, '-'] | [.., a, '-', b, '-'] if is_letter(a) && is_letter(b));
            let has_syllable_after = matches!(&chars[at..], [a, '-', b, ..] | [a, b, ..] if is_letter(a) && is_letter(b));
            let is_break = self.breaks_hyphens && has_syllable_before && has_syllable_after;
            match pieces.back_mut() {
                Some(piece)
                    if !is_break && piece[0].is_ascii_whitespace() == c.is_ascii_whitespace() =>
                {
                    piece.push_back(*c)
                }
                _ => pieces.push_back([*c].into()),
            }
        }
        pieces
    }

    fn lines(&self, paragraph: &str) -> Vec<String> {
        let is_blank = |piece: &VecDeque<char>| piece.iter().all(char::is_ascii_whitespace);
        let (mut pieces, mut lines) = (self.pieces(paragraph), Vec::new());
        while !pieces.is_empty() {
            pieces.pop_front_if(|piece| !lines.is_empty() && is_blank(piece));
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(piece) = pieces.pop_front_if(|piece| piece.len() <= room) {
                room -= piece.len();
                line.push(piece);
            }
            match pieces.front_mut().filter(|piece| piece.len() > self.width) {
                Some(long) if self.breaks_words => {
                    let hyphen =
                        long.iter().take(room).rposition(|c| *c == '-' && self.breaks_hyphens);
                    let hyphen = hyphen.filter(|at| long.iter().take(*at).any(|c| *c != '-'));
                    line.push(long.drain(..hyphen.map_or(room, |at| at + 1)).collect());
                }
                Some(_) if line.is_empty() => line.extend(pieces.pop_front()),
                _ => {}
            }
            line.pop_if(|piece| is_blank(piece));
            lines.extend((!line.is_empty()).then(|| line.iter().flatten().collect::<String>()));
        }
        if lines.is_empty() { vec![String::new()] } else { lines }
    }
}

use bstr::ByteSlice;
use plan_core::{Diagnostic, Verb, text};
use regex::bytes::Captures;

use super::edit::lines::split_mark;
use super::edit::patterns::Selector;
use super::edit::{Edit, Missing};
use super::place::{Ownership, Safeguards, check_validate};
use crate::model::{Host, Operation, Stop, Text};
use crate::probe::LARGEST_READ;
use crate::schema::{Composed, Content, GivenMode, Pattern};
use crate::{HostPath, Sources};

fields! {
    /// Replaces every match of a text or a pattern in a file.
    pub struct Replace {
        /// The file, which must exist.
        #[needs(Write)] path: HostPath,
        /// What each match becomes. With `pattern`, `$1` or `${name}` is a group and `$$` a dollar.
        #[needs(Nothing)] replace: Composed,
        /// Literal text to look for. Where it already stands inside `replace`, it is left alone.
        #[needs(Nothing)] find: Option<Content> = None,
        /// A regular expression to look for instead. `^` and `$` match at each line.
        #[needs(Nothing)] pattern: Option<Pattern> = None,
        ..safeguards: Safeguards,
        /// Search each line by itself and without its ending, as sed does.
        each_line: bool = false,
        /// Replace only the first match of `pattern`: in the file, or with `each_line` in each line.
        first_only: bool = false,
        /// Such as "600" or "go-r". Without it, a file that is there keeps its mode.
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// Allow a `pattern` that matches every line, as one with an empty variable in it would.
        every_line: bool = false,
        ..owner: Ownership,
        /// A regular expression. `pattern` is sought only in its first match, or in that match's group `part` if it has one.
        #[needs(Nothing)] within: Option<Pattern> = None,
    }
}

impl Operation for Replace {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        match (&self.find, &self.pattern) {
            (Some(find), None) if find.0.is_empty() => {
                Err(Diagnostic::new("`find` must not be empty"))
            }
            (Some(_), None) => Ok(()),
            (None, Some(pattern)) => check_groups(pattern, &self.replace.outline()),
            _ => Err(Diagnostic::new("give either `find` or `pattern`")),
        }?;
        if self.pattern.is_none() && (self.each_line || self.first_only) {
            return Err(Diagnostic::new("`each_line` and `first_only` go with `pattern`"));
        }
        if self.pattern.is_none() && self.within.is_some() {
            return Err(Diagnostic::new("`within` goes with `pattern`"));
        }
        self.selector().check(|pattern, line| self.would_change(pattern, line))?;
        check_validate(&self.safeguards.validate)
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn text(&self) -> Option<Text<'_>> {
        Some(Text::new(&self.path, &["replace", "find", "pattern", "within"]))
    }

    fn secret_file(&self) -> Option<&HostPath> {
        self.replace.holds_secrets().then_some(&self.path)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let with = self.replace.pieces(host.context.answers)?;
        let Replace { path, safeguards, owner, mode, .. } = self;
        let edit = Edit { path, missing: Missing::Error, safeguards, owner, mode };
        let (step, pieces) = (self.clone(), with.clone());
        let new = edit.plan(host, move |old| {
            step.selector().check_file(old)?;
            let (new, count) = step.apply(old, &pieces).ok_or_else(too_large)?;
            Ok((new, Verb::Replace.counted(count, "occurrence")))
        })?;
        if new.is_some_and(|new| self.apply(&new, &with).is_none_or(|(again, _)| again != new)) {
            host.warn(Diagnostic::new(
                "its result matches again, so the next run will change the file too",
            ));
        }
        Ok(())
    }
}

impl Replace {
    fn selector(&self) -> Selector<'_> {
        Selector { pattern: self.pattern.as_ref(), every_line: self.every_line }
    }

    /// Whether it would blindly change `line` in the middle of a file, in more than its ending. To
    /// ask for a character, as `.$` does, is not blind, unless that takes whole lines unannounced.
    fn would_change(&self, pattern: &Pattern, line: &[u8]) -> bool {
        let takes_all = pattern.0.find(line).is_some_and(|found| found.len() == line.len());
        if !pattern.0.is_match(b"\n") && (self.each_line || !takes_all) {
            return false;
        }
        let step = Replace { pattern: Some(pattern.clone()), ..self.clone() };
        let line = [line, b"\n"].concat();
        let new = step.apply(&line.repeat(4), &[(self.replace.outline().to_vec(), false)]);
        new.is_some_and(|(new, _)| !new.replace("\r", "").contains_str(line.repeat(2)))
    }

    /// The parts that are searched, each with what follows it.
    fn segments<'a>(&self, file: &'a [u8]) -> Vec<(&'a [u8], &'a [u8])> {
        let split = |line: &'a [u8]| line.split_at(line.lines().next().map_or(0, <[u8]>::len));
        match self.each_line {
            true => file.lines_with_terminator().map(split).collect(),
            false => vec![(file, &[])],
        }
    }

    /// The new bytes and how many matches changed, or `None` where they would be too many to edit.
    fn apply(&self, old: &[u8], pieces: &[(Vec<u8>, bool)]) -> Option<(Vec<u8>, usize)> {
        let Some(within) = &self.within else { return self.apply_to(old, pieces) };
        let Some(found) = within.for_file(old).captures(old) else {
            return Some((old.to_vec(), 0));
        };
        let part = found.name("part").unwrap_or(found.get_match());
        let (new, count) = self.apply_to(part.as_bytes(), pieces)?;
        Some(([&old[..part.start()], &new, &old[part.end()..]].concat(), count))
    }

    fn apply_to(&self, old: &[u8], pieces: &[(Vec<u8>, bool)]) -> Option<(Vec<u8>, usize)> {
        if let Some(pattern) = self.pattern.as_ref().map(|pattern| pattern.for_file(old)) {
            // `^` matches after a byte order mark, unless the pattern is about the mark itself.
            let source = pattern.as_str().to_ascii_lowercase();
            let names_mark = ["\u{feff}", "feff", r"\xef"].iter().any(|it| source.contains(it));
            let (mark, old) = if names_mark { (&[][..], old) } else { split_mark(old) };
            let (mut new, mut count) = (mark.to_vec(), 0);
            let most = if self.first_only { 1 } else { usize::MAX };
            for (text, ending) in self.segments(old) {
                let mut done = 0;
                for found in pattern.captures_iter(text).take(most) {
                    let whole = found.get_match();
                    new.extend_from_slice(&text[done..whole.start()]);
                    let start = new.len();
                    expand(&found, pieces, &mut new)?;
                    count += usize::from(new[start..] != *whole.as_bytes());
                    done = whole.end();
                }
                new.extend_from_slice(&text[done..]);
                new.extend_from_slice(ending);
            }
            return (new.len() <= LARGEST_READ).then_some((new, count));
        }
        let with = &bstr::concat(pieces.iter().map(|(piece, _)| piece))[..];
        let find = self.find.as_ref().map_or(&[][..], |find| &find.0);
        let parts: Vec<&[u8]> =
            if with.contains_str(find) { old.split_str(with).collect() } else { vec![old] };
        let count: usize = parts.iter().map(|part| part.find_iter(find).count()).sum();
        if old.len() - count * find.len() + count * with.len() > LARGEST_READ {
            return None;
        }
        let parts: Vec<Vec<u8>> = parts.iter().map(|part| part.replace(find, with)).collect();
        Some((parts.join(with), count))
    }
}

/// Adds what one match becomes. A `$` in a piece that comes from a secret names no group.
pub fn expand(found: &Captures<'_>, pieces: &[(Vec<u8>, bool)], new: &mut Vec<u8>) -> Option<()> {
    let dollars = |piece: &[u8]| piece.iter().filter(|&&byte| byte == b'$').count();
    for (piece, is_secret) in pieces {
        match is_secret {
            true => new.extend_from_slice(piece),
            // One piece can name a large group many times, so it is judged before it is written.
            false if dollars(piece) * found[0].len() > 4 * LARGEST_READ => {
                return None;
            }
            false => found.expand(piece, new),
        }
        if new.len() > LARGEST_READ {
            return None;
        }
    }
    Some(())
}

pub fn too_large() -> Diagnostic {
    let limit = text::size(LARGEST_READ as u64);
    Diagnostic::new(format!("it would grow past {limit}, the most that is read or edited whole"))
}

/// A group that does not exist would silently become nothing, and `$PATH` is an easy one to write.
pub fn check_groups(Pattern(pattern): &Pattern, replacement: &[u8]) -> Result<(), Diagnostic> {
    if replacement.windows(2).any(|pair| matches!(pair, [b'\\', b'1'..=b'9' | b'g']))
        && pattern.captures_len() > 1
    {
        return Err(Diagnostic::new(
            "`replace` names a group with a backslash, which would be written as it is",
        )
        .hint("write `${1}` or `${name}`"));
    }
    let references =
        regex::bytes::Regex::new(r"\$\$|\$\{([^}]*)\}|\$([0-9A-Za-z_]+)").expect("a valid pattern");
    for captures in references.captures_iter(replacement) {
        let Some(name) = captures.get(1).or(captures.get(2)) else { continue };
        let name = name.as_bytes().to_str_lossy();
        let exists = match name.parse::<usize>() {
            Ok(number) => number < pattern.captures_len(),
            Err(_) => pattern.capture_names().any(|known| known == Some(&name)),
        };
        if !exists {
            return Err(Diagnostic::new(format!(
                "`replace` names the group `{name}`, which `pattern` does not have"
            ))
            .hint("write `$$` for a dollar, and `${1}` where a letter follows a group"));
        }
    }
    Ok(())
}

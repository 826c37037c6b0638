use plan_core::{Diagnostic, Verb};

use super::edit::lines::{Anchors, Lines, without_marks};
use super::edit::patterns::Selector;
use super::edit::{Edit, Edited, Missing};
use super::place::{Ownership, Safeguards, check_validate};
use super::replace::{check_groups, expand, too_large};
use crate::model::{Host, Operation, Stop, Text};
use crate::schema::{Composed, GivenMode, Pattern};
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a file has a line, or that it does not.
    ///
    /// `line` is literal, and matches only a whole line. A new line ends as the file's first does. With
    /// `first_match` or `last_match` it may be several lines, which only `pattern` finds again.
    pub struct Line {
        /// The file.
        #[needs(Write)] path: HostPath,
        /// The line, without its ending. To remove lines, `pattern` alone will do.
        #[needs(Nothing)] line: Option<Composed> = None,
        /// Whether it should be there.
        present: bool = true,
        /// A regular expression. Every line that it matches becomes `line`, or is removed.
        #[needs(Nothing)] pattern: Option<Pattern> = None,
        /// Put a new line before the first that matches this regular expression, if one does.
        #[needs(Nothing)] insert_before: Option<Pattern> = None,
        /// Put a new line after the last that matches this regular expression, if one does.
        #[needs(Nothing)] insert_after: Option<Pattern> = None,
        /// Create the file if it is missing. Its directory must exist.
        create: bool = true,
        ..safeguards: Safeguards,
        /// Leave the lines that `pattern` matches as they are, and add `line` only if there is none.
        keep_matches: bool = false,
        /// Such as "600" or "go-r". Without it, a file that is there keeps its mode.
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// Allow a `pattern` that matches every line, as one with an empty variable in it would.
        every_line: bool = false,
        ..owner: Ownership,
        /// With `create`, create the directories above it too.
        create_remote_dir: bool = false,
        /// Where no `insert_before` or `insert_after` matches, put a new line at the start of the file.
        at_start: bool = false,
        /// Replace only the first line that `pattern` matches, and have `insert_after` go by its first match.
        first_match: bool = false,
        /// Replace only the last line that `pattern` matches, and have `insert_before` go by its last match.
        last_match: bool = false,
        /// With one of those two: in `line`, `$1` or `${name}` is a group of `pattern` and `$$` a dollar. No line is added.
        expand: bool = false,
    }
}

impl Operation for Line {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        match &self.line {
            None if self.present || self.pattern.is_none() => {
                return Err(Diagnostic::new("give a `line`"));
            }
            Some(line) => self.check_line(&line.outline())?,
            None => {}
        }
        self.selector().check(|pattern, line| pattern.0.is_match(line))?;
        self.anchors().check()?;
        match (&self.pattern, &self.line) {
            _ if !self.expand => {}
            (Some(pattern), Some(line)) if self.picks_one() => {
                check_groups(pattern, &line.outline())?
            }
            _ => {
                return Err(Diagnostic::new(
                    "`expand` needs `pattern`, and `first_match` or `last_match`",
                ));
            }
        }
        check_validate(&self.safeguards.validate)
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn text(&self) -> Option<Text<'_>> {
        Some(Text::new(&self.path, &["line", "pattern", "insert_before", "insert_after"]))
    }

    fn secret_file(&self) -> Option<&HostPath> {
        self.line.as_ref()?.holds_secrets().then_some(&self.path)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let line = self.line.as_ref().map(|line| host.reveal(line)).transpose()?;
        line.as_deref().map(|line| self.check_line(line)).transpose()?;
        let pieces = self.line.as_ref().filter(|_| self.expand);
        let pieces = pieces.map(|line| line.pieces(host.context.answers)).transpose()?;
        let ending = host.backend().features().line_ending;
        let missing = Missing::for_presence(self.present, self.create, self.create_remote_dir);
        let (step, line) = (self.clone(), line.map(|line| without_marks(&line).to_vec()));
        let edit = move |old: &[u8]| match &line {
            Some(line) if step.picks_one() => step.edit_one(old, line, pieces.as_deref(), ending),
            _ => step.edit(old, line.as_deref(), ending),
        };
        let Line { path, safeguards, owner, mode, .. } = self;
        Edit { path, missing, safeguards, owner, mode }.plan(host, edit).map(drop)
    }
}

impl Line {
    fn check_line(&self, line: &[u8]) -> Result<(), Diagnostic> {
        if line.contains(&b'\n') && !self.picks_one() || line.ends_with(b"\r") {
            return Err(Diagnostic::new("`line` must not hold a line ending")
                .hint("files.block takes several lines"));
        }
        Ok(())
    }

    fn picks_one(&self) -> bool {
        self.present && !self.keep_matches && (self.first_match || self.last_match)
    }

    fn anchors(&self) -> Anchors<'_> {
        let Self { first_match, last_match, at_start, .. } = *self;
        Anchors {
            before: &self.insert_before,
            after: &self.insert_after,
            first_match,
            last_match,
            at_start,
        }
    }

    /// `pieces` are those of a line whose groups are to be filled in.
    fn edit_one(
        &self,
        old: &[u8],
        wanted: &[u8],
        pieces: Option<&[(Vec<u8>, bool)]>,
        ending: &[u8],
    ) -> Edited {
        let (mut expanded, mut file) = (Vec::new(), Lines::parse_or(old, ending)?);
        let same = || file.lines.iter().rposition(|line| line.text == wanted);
        let Some(at) = file.find(&self.pattern, self.first_match).or_else(same) else {
            let at = self.anchors().point_in(&file);
            file.splice(at..at, pieces.is_none().then_some(wanted));
            return Ok((file.into_bytes(), Verb::Add.counted(1, "line")));
        };
        let found =
            self.pattern.as_ref().and_then(|it| it.for_file(old).captures(file.lines[at].text));
        match pieces.zip(found) {
            Some((pieces, found)) => expand(&found, pieces, &mut expanded).ok_or_else(too_large)?,
            None => expanded.extend(wanted),
        }
        file.lines[at].text = expanded.strip_suffix(b"\n").unwrap_or(&expanded);
        file.terminate(at);
        Ok((file.into_bytes(), Verb::Replace.counted(1, "line")))
    }

    fn selector(&self) -> Selector<'_> {
        Selector { pattern: self.pattern.as_ref(), every_line: self.every_line }
    }

    fn edit(&self, old: &[u8], wanted: Option<&[u8]>, ending: &[u8]) -> Edited {
        self.selector().check_file(old)?;
        let mut file = Lines::parse_or(old, ending)?;
        let pattern = self.pattern.as_ref().map(|pattern| pattern.for_file(old));
        let matches = |text: &[u8]| {
            Some(text) == wanted || pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
        };
        let what = match wanted.filter(|_| self.present) {
            None => {
                let before = file.lines.len();
                file.lines.retain(|line| !matches(line.text));
                Verb::Remove.counted(before - file.lines.len(), "line")
            }
            Some(_) if self.keep_matches && file.lines.iter().any(|line| matches(line.text)) => {
                Verb::Keep.the("line")
            }
            Some(wanted) if file.lines.iter().any(|line| matches(line.text)) => {
                let stale =
                    file.lines.iter_mut().filter(|line| matches(line.text) && line.text != wanted);
                Verb::Replace.counted(stale.map(|line| line.text = wanted).count(), "line")
            }
            Some(wanted) => {
                let at = self.anchors().point_in(&file);
                file.splice(at..at, [wanted]);
                Verb::Add.counted(1, "line")
            }
        };
        Ok((file.into_bytes(), what))
    }
}

use plan_core::{Diagnostic, Verb};

use super::edit::lines::{Lines, without_marks};
use super::edit::patterns::{Selector, check_anchors};
use super::edit::{Edit, Edited, Missing};
use super::place::{Safeguards, check_validate};
use crate::model::{Host, Operation, Stop, Text};
use crate::schema::{Composed, GivenMode, Pattern};
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a file has a line, or that it does not.
    ///
    /// `line` is literal, and matches only a whole line. A new line ends as the file's first does.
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
    }
}

impl Operation for Line {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        match &self.line {
            None if self.present || self.pattern.is_none() => {
                return Err(Diagnostic::new("give a `line`"));
            }
            Some(line) => check_line(&line.outline())?,
            None => {}
        }
        self.selector().check(|pattern, line| pattern.0.is_match(line))?;
        check_anchors(&self.insert_before, &self.insert_after)?;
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
        line.as_deref().map(check_line).transpose()?;
        let ending = host.backend().features().line_ending;
        let missing = Missing::for_presence(self.present, self.create);
        let (step, line) = (self.clone(), line.map(|line| without_marks(&line).to_vec()));
        Edit { path: &self.path, missing, safeguards: &self.safeguards, mode: &self.mode }
            .plan(host, move |old| step.edit(old, line.as_deref(), ending))
            .map(drop)
    }
}

fn check_line(line: &[u8]) -> Result<(), Diagnostic> {
    if line.contains(&b'\n') || line.ends_with(b"\r") {
        return Err(Diagnostic::new("`line` must not hold a line ending")
            .hint("files.block takes several lines"));
    }
    Ok(())
}

impl Line {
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
                let at = file.insertion_point(&self.insert_before, &self.insert_after);
                file.splice(at..at, [wanted]);
                Verb::Add.counted(1, "line")
            }
        };
        Ok((file.into_bytes(), what))
    }
}

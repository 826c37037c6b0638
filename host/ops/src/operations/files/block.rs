use std::ops::Range;

use bstr::ByteSlice;
use plan_core::{Diagnostic, Value, Verb, text};

use super::edit::lines::{Anchors, Lines, without_marks};
use super::edit::{Edit, Edited, Missing};
use super::place::{Ownership, Safeguards, check_validate};
use crate::model::{Claim, Host, Operation, Stop, Text};
use crate::schema::{Arg, Composed, GivenMode, Pattern};
use crate::{HostPath, Sources};

fields! {
    /// Keeps some lines of a file between two marker lines, or removes them with their markers.
    pub struct Block {
        /// The file.
        #[needs(Write)] path: HostPath,
        /// The lines between the markers.
        #[needs(Nothing)] content: Option<Composed> = None,
        /// Whether the block should be there.
        present: bool = true,
        /// The marker line. `{mark}` becomes `begin` or `end`. Two blocks in one file need two markers, or the plan fails.
        #[needs(Nothing)] marker: String = "# {mark} PLAN BLOCK".to_owned(),
        /// `{mark}` in the first marker.
        #[needs(Nothing)] begin: String = "BEGIN".to_owned(),
        /// `{mark}` in the second marker.
        #[needs(Nothing)] end: String = "END".to_owned(),
        /// Put a new block before the first line that matches this regular expression, if one does.
        #[needs(Nothing)] insert_before: Option<Pattern> = None,
        /// Put a new block after the last line that matches this regular expression, if one does.
        #[needs(Nothing)] insert_after: Option<Pattern> = None,
        /// Create the file if it is missing. Its directory must exist.
        create: bool = true,
        ..safeguards: Safeguards,
        /// With `insert_after`, go by the first line that matches.
        first_match: bool = false,
        /// Such as "600" or "go-r". Without it, a file that is there keeps its mode.
        #[needs(Mode)] mode: Option<GivenMode> = None,
        ..owner: Ownership,
        /// With `create`, create the directories above it too.
        create_remote_dir: bool = false,
        /// Where no `insert_before` or `insert_after` matches, put a new block at the start of the file.
        at_start: bool = false,
        /// With `insert_before`, go by the last line that matches.
        last_match: bool = false,
        /// Keep a blank line above the block, unless it starts the file.
        blank_before: bool = false,
        /// Keep a blank line below the block, unless it ends the file.
        blank_after: bool = false,
    }
}

impl Operation for Block {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        let markers = self.markers();
        if self.present && self.content.is_none() {
            return Err(Diagnostic::new("give `content`, or set `present` to false"));
        }
        if markers.iter().any(|marker| marker.trim().is_empty()) {
            return Err(Diagnostic::new("a marker is blank, and so matches any blank line")
                .hint("is `marker`, `begin` or `end` a variable that has no value?"));
        }
        if markers[0].trim_ascii_end() == markers[1].trim_ascii_end()
            || markers.iter().any(|marker| marker.contains(['\n', '\r']))
        {
            return Err(Diagnostic::new(
                "`marker` must be one line with `{mark}` in it, and `begin` and `end` must differ",
            ));
        }
        self.check_content(&self.content.as_ref().map(Composed::outline).unwrap_or_default())?;
        self.anchors().check()?;
        check_validate(&self.safeguards.validate)
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn text(&self) -> Option<Text<'_>> {
        let text = Text::new(&self.path, &["content", "insert_before", "insert_after"]);
        Some(Text { markers: self.markers().into(), ..text })
    }

    fn secret_file(&self) -> Option<&HostPath> {
        self.content.as_ref()?.holds_secrets().then_some(&self.path)
    }

    fn claim(&self) -> Option<Claim> {
        let lines = |content: &Composed| match content.holds_secrets() {
            true => content.clone().write(),
            false => content.outline().lines().map(|line| Value::Bytes(line.to_vec())).collect(),
        };
        Some(Claim {
            file: self.path.clone(),
            markers: self.markers().map(|marker| marker.trim_ascii_end().to_owned()),
            content: self.content.as_ref().filter(|_| self.present).map(lines),
        })
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let content = self.content.as_ref().map(|content| host.reveal(content)).transpose()?;
        let content = without_marks(content.as_deref().unwrap_or_default());
        self.check_content(content)?;
        let ending = host.backend().features().line_ending;
        let missing = Missing::for_presence(self.present, self.create, self.create_remote_dir);
        let (step, content) = (self.clone(), content.to_vec());
        let Block { path, safeguards, owner, mode, .. } = self;
        Edit { path, missing, safeguards, owner, mode }
            .plan(host, move |old| step.edit(old, &content, ending))
            .map(drop)
    }
}

impl Block {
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

    fn markers(&self) -> [String; 2] {
        [&self.begin, &self.end].map(|mark| {
            self.marker.replace("{mark}", mark).trim_start_matches('\u{feff}').to_owned()
        })
    }

    fn check_content(&self, content: &[u8]) -> Result<(), Diagnostic> {
        let markers = self.markers();
        if content.lines().any(|line| markers.iter().any(|marker| is_marker(line, marker))) {
            return Err(Diagnostic::new("`content` must not hold the block's own markers"));
        }
        Ok(())
    }

    fn edit(&self, old: &[u8], content: &[u8], ending: &[u8]) -> Edited {
        let [begin, end] = self.markers();
        let mut file = Lines::parse_or(old, ending)?;
        let what = match (find(&file, &begin, &end)?, self.present) {
            (None, false) => Verb::Remove,
            (Some(block), false) => {
                file.splice(block, []);
                Verb::Remove
            }
            (Some(block), true) => {
                let inside = block.start + 1..block.end - 1;
                if !file.lines[inside.clone()].iter().map(|line| line.text).eq(lines_of(content)) {
                    file.splice(inside, lines_of(content));
                }
                Verb::Update
            }
            (None, true) => {
                let at = self.anchors().point_in(&file);
                let block = [begin.as_bytes()].into_iter().chain(lines_of(content));
                file.splice(at..at, block.chain([end.as_bytes()]));
                Verb::Add
            }
        };
        if let Some(Range { start, end }) = find(&file, &begin, &end)? {
            let has_text = |at: usize| file.lines.get(at).is_some_and(|line| !line.text.is_empty());
            let above = self.blank_before && start.checked_sub(1).is_some_and(has_text);
            let below = self.blank_after && has_text(end);
            file.splice(end..end, below.then_some(&b""[..]));
            file.splice(start..start, above.then_some(&b""[..]));
        }
        Ok((file.into_bytes(), what.the("block")))
    }
}

fn is_marker(line: &[u8], marker: &str) -> bool {
    line.trim_ascii_end() == marker.as_bytes().trim_ascii_end()
}

/// The lines as the file will give them back, so without a CR at their end.
fn lines_of(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.lines().map(|line| line.trim_end_with(|c| c == '\r'))
}

/// The block with its markers. A guess at a damaged one could swallow the user's own lines.
fn find(file: &Lines<'_>, begin: &str, end: &str) -> Result<Option<Range<usize>>, Diagnostic> {
    let places = |marker: &str| -> Vec<usize> {
        (0..file.lines.len()).filter(|&index| is_marker(file.lines[index].text, marker)).collect()
    };
    match (&places(begin)[..], &places(end)[..]) {
        ([], []) => Ok(None),
        (&[first], &[last]) if first < last => Ok(Some(first..last + 1)),
        (begins @ [_, _, ..], ends) if begins.len() == ends.len() => {
            let lines: Vec<String> = begins.iter().map(|index| (index + 1).to_string()).collect();
            Err(Diagnostic::new(format!(
                "it has {} with the marker `{begin}`, at lines {}",
                text::count(begins.len(), "block"),
                text::list(&lines, 5)
            ))
            .hint("remove all but one by hand, or give each its own marker"))
        }
        (begins, ends) => {
            let line = begins.iter().chain(ends).min().map_or(0, |index| index + 1);
            Err(Diagnostic::new(format!(
                "the markers `{begin}` and `{end}` do not make one pair, from line {line} on"
            ))
            .hint("mend them by hand"))
        }
    }
}

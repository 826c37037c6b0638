use std::ops::Range;

use bstr::ByteSlice;
use plan_core::{Diagnostic, Verb};

use super::edit::lines::Lines;
use super::edit::{Edit, Edited, Missing};
use super::place::{Ownership, Safeguards, check_validate};
use crate::model::{Host, Operation, Stop, Text};
use crate::schema::{Composed, GivenMode};
use crate::{HostPath, Sources};

fields! {
    /// Writes a key or a section of an INI file line by line, or removes it.
    ///
    /// Unlike `config.ini` it compares text, quotes nothing, and refuses no file. A new file for a
    /// `key` starts with a blank line.
    pub struct IniLines {
        /// The file.
        #[needs(Write)] path: HostPath,
        /// What is between the brackets. Without it, the key is above all sections.
        #[needs(Nothing)] section: Option<String> = None,
        /// The key. Without it, the step is about the whole section.
        #[needs(Nothing)] key: Option<String> = None,
        /// The key has a line for each. With none, it stands alone. Without a `key`, these are all the lines of the section.
        #[needs(Nothing)] values: Vec<Composed> = Vec::new(),
        /// Whether it should be there.
        present: bool = true,
        /// With `false`, the key's lines with other values stay.
        exclusive: bool = true,
        /// What stands between a key and its value.
        #[needs(Nothing)] separator: String = " = ".to_owned(),
        /// Leave a line that differs only in its spaces.
        keep_spacing: bool = false,
        /// A line that has the key after `#` or `;` counts as one of its lines, and is rewritten or removed.
        uncomment: bool = true,
        /// Create the file if it is missing, and the directories above it.
        create: bool = true,
        ..owner: Ownership,
        /// Such as "600" or "go-r". Without it, a file that is there keeps its mode.
        #[needs(Mode)] mode: Option<GivenMode> = None,
        ..safeguards: Safeguards,
    }
}

impl Operation for IniLines {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        let mut names = self.section.iter().chain(&self.key).peekable();
        if names.peek().is_none() || names.any(|it| it.trim().is_empty() || it.contains('\n')) {
            return Err(Diagnostic::new(
                "give a `section` or a `key`, each one line that is not blank",
            ));
        }
        check_validate(&self.safeguards.validate)
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn text(&self) -> Option<Text<'_>> {
        Some(Text::new(&self.path, &["values"]))
    }

    fn secret_file(&self) -> Option<&HostPath> {
        self.values.iter().any(Composed::holds_secrets).then_some(&self.path)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let values = self.values.iter().map(|value| Ok(host.reveal(value)?.to_vec()));
        let (step, values) = (self.clone(), values.collect::<Result<Vec<_>, Stop>>()?);
        let missing = Missing::for_presence(self.present, self.create, true);
        let IniLines { path, safeguards, owner, mode, .. } = self;
        Edit { path, missing, safeguards, owner, mode }
            .plan(host, move |old| step.edit(old, &values))
            .map(drop)
    }
}

/// A line of the step's key.
struct Found<'a> {
    at: usize,
    is_comment: bool,
    value: &'a [u8],
}

/// A value, and the line that gives it.
type Wanted<'a> = (&'a [u8], Vec<u8>);

impl IniLines {
    fn edit(&self, old: &[u8], values: &[Vec<u8>]) -> Edited {
        let header = format!("[{}]", self.section.as_deref().unwrap_or_default());
        let wanted = self.wanted(values);
        let mut file = Lines::parse(old)?;
        if self.present && file.lines.is_empty() && self.key.is_some() {
            file.splice(0..0, [&b""[..]]);
        }
        let end = file.lines.len();
        let body = match self.body_in(&file) {
            Some(body) => body,
            None if !self.present => return Ok((old.to_vec(), Verb::Keep.into())),
            None => {
                file.splice(end..end, [header.as_bytes()]);
                end + 1..end + 1
            }
        };
        match &self.key {
            Some(key) => self.edit_key(&mut file, body, key, &wanted),
            None if !self.present => file.splice(body.start - 1..body.end, []),
            None if values.is_empty() => {}
            None => file.splice(body, values.iter().map(Vec::as_slice)),
        }
        let verb = if self.present { Verb::Update } else { Verb::Remove };
        let what = verb.the(if self.key.is_some() { "key" } else { "section" });
        Ok((file.into_bytes(), what.named(self.key.as_ref().or(self.section.as_ref()))))
    }

    fn wanted<'a>(&self, values: &'a [Vec<u8>]) -> Vec<Wanted<'a>> {
        let (key, mut wanted) = (self.key.as_deref().unwrap_or_default().as_bytes(), Vec::new());
        for value in values {
            let line = (value.as_slice(), [key, self.separator.as_bytes(), value].concat());
            wanted.extend((!wanted.contains(&line)).then_some(line));
        }
        wanted.extend(values.is_empty().then(|| (&b""[..], key.to_vec())));
        wanted
    }

    /// The section's lines, without its header.
    fn body_in(&self, file: &Lines<'_>) -> Option<Range<usize>> {
        let name_of = |at: usize| {
            Some(file.lines[at].text.strip_prefix(b"[")?.split_str("]").next()?.trim_ascii())
        };
        let start = match &self.section {
            Some(name) => {
                (0..file.lines.len()).find(|&at| name_of(at) == Some(name.trim().as_bytes()))? + 1
            }
            None => 0,
        };
        Some(
            start
                ..(start..file.lines.len())
                    .find(|&at| name_of(at).is_some())
                    .unwrap_or(file.lines.len()),
        )
    }

    fn edit_key<'a>(
        &self,
        file: &mut Lines<'a>,
        mut body: Range<usize>,
        key: &str,
        wanted: &'a [Wanted<'a>],
    ) {
        let found = body.clone().filter_map(|at| read(at, file.lines[at].text, key));
        let mut spare =
            Vec::from_iter(found.filter(|it| !it.is_comment || self.present && self.uncomment));
        let mut missing = Vec::new();
        if self.present {
            let is_alone = self.values.is_empty();
            for (value, line) in wanted {
                match spare
                    .iter()
                    .position(|it| is_alone || it.value == *value)
                    .map(|at| spare.remove(at))
                {
                    Some(it) if self.keep_spacing && !it.is_comment && it.value == *value => {}
                    Some(it) => file.lines[it.at].text = line,
                    None => missing.push(line.as_slice()),
                }
            }
            spare.retain(|_| self.exclusive && !is_alone);
            let reused = spare.len().min(missing.len());
            for (it, line) in spare.drain(..reused).zip(missing.drain(..reused)) {
                file.lines[it.at].text = line;
            }
        } else if !self.exclusive {
            spare.retain(|it| wanted.iter().any(|(value, _)| *value == it.value));
        }
        for it in spare.iter().rev() {
            file.lines.remove(it.at);
            body.end -= 1;
        }
        let has_setting =
            |at: &usize| !matches!(file.lines[*at].text.trim_ascii(), [] | [b'#' | b';', ..]);
        let at = body.clone().rfind(has_setting).map_or(body.start, |last| last + 1);
        file.splice(at..at, missing);
    }
}

fn read<'a>(at: usize, line: &'a [u8], key: &str) -> Option<Found<'a>> {
    let (is_comment, rest) = match line.trim_ascii_start() {
        [b'#' | b';', rest @ ..] => (true, rest.trim_ascii_start()),
        rest => (false, rest),
    };
    match rest.strip_prefix(key.as_bytes())?.trim_ascii_start() {
        [b'=', value @ ..] | value @ [] => {
            Some(Found { at, is_comment, value: value.trim_ascii_start() })
        }
        _ => None,
    }
}

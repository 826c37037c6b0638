use bstr::ByteSlice;
use plan_core::{Diagnostic, Verb};

use crate::model::{Host, Operation, Stop};
use crate::operations::files::edit::lines::Lines;
use crate::operations::files::edit::{Edit, Edited, Missing};
use crate::operations::files::place::{Ownership, Safeguards, check_validate};
use crate::{HostPath, Sources};

fields! {
    /// Sets a resource limit that `pam_limits` gives to later logins.
    pub struct Limit {
        /// A user, `@group` or `*`.
        #[needs(Nothing)] domain: String,
        /// `soft`, `hard`, or `-` for both.
        #[needs(Nothing)] kind: String,
        /// Such as `nofile` or `core`.
        #[needs(Nothing)] item: String,
        /// A number, or `unlimited`.
        #[needs(Nothing)] value: String,
        /// The file, which is created if it is missing.
        #[needs(Write)] path: HostPath = HostPath::new("/etc/security/limits.conf"),
        /// For the end of a line that is written. Without it, the line keeps its own.
        #[needs(Nothing)] comment: Option<String> = None,
        /// Leave a higher limit as it is.
        keep_higher: bool = false,
        /// Leave a lower limit as it is.
        keep_lower: bool = false,
        ..safeguards: Safeguards,
    }
}

impl Operation for Limit {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let is_word =
            |it: &&String| !it.is_empty() && !it.contains(|c: char| c == '#' || c.is_whitespace());
        if ![&self.domain, &self.item, &self.value].iter().all(is_word)
            || self.comment.iter().any(|it| it.contains('\n'))
        {
            return Err(Diagnostic::new(
                "`domain`, `item` and `value` must each be one word, and `comment` one line",
            ));
        }
        if !["soft", "hard", "-"].contains(&self.kind.as_str()) {
            return Err(Diagnostic::new("`kind` must be `soft`, `hard` or `-`"));
        }
        check_validate(&self.safeguards.validate)
    }

    fn subject(&self) -> String {
        format!("{} {} {}", self.domain, self.kind, self.item)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (step, Limit { path, safeguards, .. }) = (self.clone(), self);
        let edit = Edit {
            path,
            missing: Missing::Create,
            safeguards,
            owner: &Ownership::NONE,
            mode: &None,
        };
        edit.plan(host, move |old| step.edit(old)).map(drop)
    }
}

impl Limit {
    fn edit(&self, old: &[u8]) -> Edited {
        let mut new_lines: Vec<(std::ops::Range<usize>, String)> = Vec::new();
        let (mut file, mut is_there) = (Lines::parse(old)?, false);
        for (at, line) in file.lines.iter().enumerate() {
            let text = line.text.to_str_lossy();
            let (setting, comment) =
                text.split_once('#').map_or((&*text, None), |(a, b)| (a, Some(b)));
            if let [domain, kind, item, value] = Vec::from_iter(setting.split_whitespace())[..]
                && [domain, kind, item] == [&self.domain, &self.kind, &self.item]
            {
                is_there = true;
                new_lines.extend((!self.accepts(value)).then(|| (at..at + 1, self.line(comment))));
            }
        }
        let end = file.lines.len();
        new_lines.extend((!is_there).then(|| (end..end, self.line(None))));
        new_lines.iter().for_each(|(range, line)| file.splice(range.clone(), [line.as_bytes()]));
        Ok((file.into_bytes(), Verb::Set.the("limit").to(&self.value)))
    }

    fn line(&self, old_comment: Option<&str>) -> String {
        let comment = self.comment.as_deref().or(old_comment).map(|it| format!("\t#{it}"));
        format!(
            "{}\t{}\t{}\t{}{}",
            self.domain,
            self.kind,
            self.item,
            self.value,
            comment.unwrap_or_default()
        )
    }

    fn accepts(&self, found: &str) -> bool {
        let size = |value: &str| match value {
            "-1" if ["nice", "priority"].contains(&self.item.as_str()) => Some(-1),
            "unlimited" | "infinity" | "-1" => Some(i128::MAX),
            number => number.parse().ok(),
        };
        let is_kept = |(found, wanted)| {
            self.keep_higher && found >= wanted || self.keep_lower && found <= wanted
        };
        found == self.value || size(found).zip(size(&self.value)).is_some_and(is_kept)
    }
}

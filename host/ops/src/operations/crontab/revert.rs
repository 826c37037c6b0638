//! Takes back one edit of a crontab, whatever has happened to its other lines since.

use bstr::ByteSlice;
use plan_core::{Call, Verb};

use super::stored::Stored;
use super::table::without_headers;
use crate::model::{Host, Operation, Stop, Text, Thing, call};
use crate::schema::{Content, Fields, Name};

fields! {
    /// Replaces some lines of a crontab.
    pub struct Revert {
        /// Whose crontab.
        user: Name,
        /// The job that the lines are about.
        job: String,
        /// The lines that go.
        remove: Content,
        /// Those that come back.
        restore: Content,
        /// How many lines stood before them.
        at: u32,
    }
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    without_headers(text).lines_with_terminator().collect()
}

fn find(all: &[&[u8]], wanted: &[&[u8]]) -> Option<usize> {
    (!wanted.is_empty()).then(|| all.windows(wanted.len()).rposition(|it| it == wanted))?
}

impl Revert {
    pub const KIND: &str = "undo.crontab";

    pub fn of(user: &str, job: Thing, old: &[u8], new: &[u8]) -> Call {
        let (old, new) = (lines(old), lines(new));
        let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = ends.take_while(|(old, new)| old == new).count();
        let [restore, remove] = [old, new].map(|it| Content(it[start..it.len() - end].concat()));
        let (user, job, at) = (Name(user.to_owned()), job.name(), start as u32);
        call(Revert::KIND, Revert { user, job, remove, restore, at }.into_canonical())
    }
}

impl Operation for Revert {
    fn text(&self) -> Option<Text<'_>> {
        Some(Text { arguments: &["restore", "remove"], ..Text::default() })
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let Some(mut stored) = Stored::read(host, Some(&self.user.0))? else { return Ok(()) };
        stored.goes_if_empty = true;
        let (mut all, remove, restore) =
            (lines(&stored.text), lines(&self.remove.0), lines(&self.restore.0));
        let (at, verb) = match find(&all, &remove) {
            Some(at) => (at, if restore.is_empty() { Verb::Remove } else { Verb::Restore }),
            None if restore.is_empty() || find(&all, &restore).is_some() => return Ok(()),
            None if remove.is_empty() => (all.len().min(self.at as usize), Verb::Restore),
            None => return Err(Stop::error("its lines have changed since")),
        };
        all.splice(at..at + remove.len(), restore);
        let mut new = all.concat();
        // cron refuses a last line without an ending.
        new.extend(new.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        let reason = verb.the("cron job").named([&self.job]);
        stored.replace(host, new, Thing::named("cron job", &self.job), vec![reason])
    }
}

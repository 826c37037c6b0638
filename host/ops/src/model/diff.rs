//! Unified diffs of the files that a step rewrites.

use std::fmt::Write;

use plan_core::{Diff, DiffBody, text};
use similar::TextDiff;

use super::{Body, Host, Stop};
use crate::HostPath;

const LARGEST: u64 = 1 << 20;
/// A first sync of a large tree would otherwise hold all of it, for every host.
const MOST_PER_STEP: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Diffs {
    #[default]
    None,
    /// Of the files that anyone on the host may read.
    Public,
    All,
}

impl Host<'_> {
    pub(super) fn note_diff(
        &mut self,
        path: &HostPath,
        old: Option<&Body>,
        new: &Body,
        private: bool,
    ) -> Result<(), Stop> {
        if self.context.diffs == Diffs::None || self.trace.diffs.len() >= MOST_PER_STEP {
            return Ok(());
        }
        let old_size = old.map_or(Ok(Some(0)), |old| self.size(old))?;
        let Some((old_size, new_size)) = old_size.zip(self.size(new)?) else { return Ok(()) };
        let body = if private && self.context.diffs != Diffs::All {
            DiffBody::Withheld
        } else if old_size.max(new_size) > LARGEST {
            DiffBody::TooLarge
        } else {
            match old.map(|old| self.read(path, old)).transpose() {
                // Going on gathers the other files' needs, and the step is checked again anyway.
                Err(Stop::Need) => return Ok(()),
                old => compare(old?.as_deref().unwrap_or_default(), &self.read(path, new)?),
            }
        };
        self.trace.diffs.push(Diff { path: path.to_string(), private, body });
        Ok(())
    }
}

fn compare(old: &[u8], new: &[u8]) -> DiffBody {
    if old.contains(&0) || new.contains(&0) {
        return DiffBody::Binary;
    }
    let lines =
        |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\n').collect::<Vec<&[u8]>>();
    let (old, new) = (lines(old), lines(new));
    let diff =
        TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_slices(&old, &new);
    let mut hunks = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        let _ = writeln!(hunks, "{}", hunk.header());
        for change in hunk.iter_changes() {
            let _ = write!(hunks, "{}{}", change.tag(), text::from_bytes(change.value()));
            if !change.value().ends_with(b"\n") {
                hunks.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
    DiffBody::Hunks(hunks)
}

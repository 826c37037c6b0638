//! Files whose content lies in an archive on the host.

use std::collections::BTreeMap;
use std::sync::Arc;

use plan_core::Digest;

use super::Files;
use super::diff::MOST_PER_STEP;

use crate::action::{Action, Expect, Write};
use crate::archive::Member;
use crate::backend::posix::Sink;
use crate::model::{Body, Diffs, Fingerprint, Host, Kind, Node, Place, Stop};
use crate::probe::{CONFIDENTIAL, LARGEST_DIFF};

impl<'a> Files<'_, 'a> {
    /// Another file in its place is drift. Gives whether others are kept from reading it.
    pub fn rely_on_archive(&mut self, archive: &Place) -> Result<bool, Stop> {
        if let Some(found) = self.host.paths().found(&archive.path)? {
            let state = Some(&Node::from(found)).into();
            let fingerprint = Fingerprint { state, content: found.signature.clone() };
            self.host.trace.preconditions.push((archive.path.clone(), fingerprint));
        }
        Ok(self.was_private(&archive.path))
    }

    /// The content of members of one archive, which the host goes through once.
    pub(crate) fn read_members(
        &mut self,
        members: &[&Member],
    ) -> Result<BTreeMap<Digest, Arc<[u8]>>, Stop> {
        let by_place: BTreeMap<_, _> = members.iter().map(|it| (it.extent, *it)).collect();
        let Some(Member { stream, .. }) = members.first() else { return Ok(BTreeMap::new()) };
        let (name, script) = stream.probe(Sink::Print, by_place.keys().copied());
        let mut bytes =
            &self.host.settled_output(name, CONFIDENTIAL.to_owned() + &script)?.stdout[..];
        let content = |member: &Member| match bytes.split_off(..member.size as usize) {
            Some(own) if Digest::of(own) == member.digest => Ok((member.digest, own.into())),
            _ => Err(Stop::error(format!("{} changed while it was read", stream.archive))),
        };
        by_place.into_values().map(content).collect()
    }

    /// Runs `plan`, and only then makes the diffs of what it writes. One at a time, each would have
    /// the host go through the archive again.
    pub fn diffing_members_together(
        &mut self,
        plan: impl FnOnce(&mut Host<'a>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let diffs = std::mem::replace(&mut self.host.context.diffs, Diffs::None);
        let planned = plan(self.host);
        self.host.context.diffs = diffs;
        planned?;
        if diffs == Diffs::None {
            return Ok(());
        }
        let writes = self.host.trace.actions.iter().filter_map(|action| match action {
            Action::Write(write) => Some(Write::clone(write)),
            _ => None,
        });
        let writes: Vec<Write> = writes.take(MOST_PER_STEP).collect();
        let small = writes.iter().filter_map(|write| match &write.body {
            Body::Member(member) if member.size <= LARGEST_DIFF => Some(&**member),
            _ => None,
        });
        let contents = match self.read_members(&small.collect::<Vec<&Member>>()) {
            Err(Stop::Unanswered) if self.host.context.answers.is_offline() => return Ok(()),
            contents => contents?,
        };
        for Write { path, body, mode, expect, .. } in &writes {
            let old = match expect {
                Expect::File { node, .. } if let Kind::File(old) = &node.kind => Some(old),
                _ => None,
            };
            let read = body.digest().and_then(|digest| contents.get(&digest));
            let new = read.map_or_else(|| body.clone(), |bytes| Body::bytes(bytes.clone()));
            let private = self.is_sealed(path) || self.was_private(path) || mode.0 & 0o004 == 0;
            self.note_diff(path, old, &new, private)?;
        }
        Ok(())
    }
}

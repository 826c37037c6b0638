//! Which files others may not read. Nothing of their content is shown or saved unless asked for.

use plan_core::{Note, Privilege};

use super::Files;
use crate::HostPath;
use crate::model::{Body, Follow, Host, Node, Prefetch, Stop};
use crate::probe::{Answer, Answers, Probe};
use crate::schema::Mode;

impl Answers {
    /// Of one path, as the host has it now. `None` if it is absent, or was not asked about.
    pub(crate) fn keeps_others_out(&self, who: &Privilege, path: &HostPath) -> Option<bool> {
        match self.get(who, &Probe::Stat(path.clone()))? {
            Answer::Found(found) => Some(Node::from(found.as_ref()).keeps_others_out()),
            _ => None,
        }
    }
}

impl<'a> Files<'_, 'a> {
    /// As the host has it now, whatever earlier steps will do. Resolving the path brought the answers.
    pub(crate) fn was_private(&self, path: &HostPath) -> bool {
        let answers = self.host.context.answers;
        path.ancestors()
            .any(|path| answers.keeps_others_out(&self.host.privilege, &path) == Some(true))
    }

    /// Has `write` put `body` at `dest` with a mode. If the step gives none, and `body` came from a
    /// project file that others may not read, a new file is closed to them too.
    pub fn keeping_private(
        &mut self,
        dest: &HostPath,
        mode: Option<Mode>,
        body: Body,
        write: impl FnOnce(&mut Host<'a>, Option<Mode>, Body) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let is_private = |digest| self.host.blobs().is_private(digest, &dest.to_string());
        if mode.is_some()
            || !self.host.backend().features().permissions
            || !body.digest().is_some_and(is_private)
        {
            return write(self.host, mode, body);
        }
        // Where it cannot be resolved, the write says why.
        let place = self.host.paths().locate(dest, Follow::Yes, Prefetch::Digest);
        let is_new = place.as_ref().is_ok_and(|place| place.node.is_none());
        let is_open = place.is_ok_and(|place| {
            place.node.is_some_and(|node| !node.keeps_others_out())
                && !self.was_private(&place.path)
        });
        write(self.host, is_new.then_some(Mode(0o600)), body)?;
        self.host.trace.diffs.iter_mut().for_each(|diff| diff.private = true);
        // A symbolic mode may have changed it.
        let written = self.host.trace.touches.last().and_then(|touch| touch.after.as_ref());
        let mode = written.map_or(Mode(0o600), |node| node.mode);
        if is_new {
            self.host.reason(Note::ClosedAsSource { mode: mode.to_string() });
        } else if is_open && mode.0 & 0o004 != 0 && !self.host.trace.actions.is_empty() {
            self.host.reason(Note::OpenUnlikeSource);
        }
        Ok(())
    }
}

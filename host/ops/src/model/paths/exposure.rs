//! Where another user could swap a path under root's hands. Actions there take slower, safer ways.

use super::Paths;
use crate::HostPath;
use crate::model::Stop;
use crate::probe::{Answer, Probe};

const STICKY: u32 = 0o1000;

impl Paths<'_, '_> {
    /// Resolving the path brought the answers. Without one, it counts as exposed.
    pub(crate) fn is_exposed(&mut self, path: &HostPath) -> Result<bool, Stop> {
        let is_fixed = |path: HostPath| {
            self.always(&path.parent(), |is_roots, mode| {
                is_roots
                    && (mode & 0o022 == 0
                        || mode & STICKY != 0 && self.always(&path, |is_roots, _| is_roots))
            })
        };
        let is_safe = path.ancestors().all(is_fixed);
        Ok(!is_safe
            && self.host.backend().features().permissions
            && self.host.identity()?.is_root())
    }

    /// Whether `path` exists, and `holds` of its owner and mode both on the host and after the steps so far.
    fn always(&self, path: &HostPath, holds: impl Fn(bool, u32) -> bool) -> bool {
        let then =
            match self.host.context.answers.get(&self.host.privilege, &Probe::Stat(path.clone())) {
                Some(Answer::Found(found)) => Some((found.user.id, found.raw_mode)),
                _ => None,
            };
        let node = self.host.model.paths.get(path).and_then(|slot| slot.node.as_ref());
        let now = node.map(|node| (node.user.id, node.mode.0));
        then.or(now).is_some()
            && then.into_iter().chain(now).all(|(user, mode)| holds(user == Some(0), mode))
    }
}

//! Files that a rename cannot replace, or would part from their other names: mounts and hard links.

use plan_core::grants::Grant;

use super::overlay::Slot;
use super::{Host, Kind, Node, Place, Stop};
use crate::HostPath;
use crate::probe::{Answer, Found, Probe};

const LINKS_KEEP: &str = "other hard links keep the old content, unless `update_hard_links` is set";
const LINKS_GET: &str = "in place, so other hard links get it too";
const LINKS_CHANGE: &str = "other hard links change too";

/// Like those of inodes, a key in the model that no absolute path equals.
const REWRITTEN: &str = "inode:any";

/// Whether a reason only describes what an action has always done, so that a plan which was saved
/// without it still stands.
pub fn is_remark(reason: &str) -> bool {
    reason.ends_with(LINKS_KEEP)
        || reason.ends_with(LINKS_CHANGE)
        || reason.starts_with(super::mounts::LEFT)
        || super::names_special_file(reason)
}

impl Host<'_> {
    /// Whether new content must go into the file at `place` itself, and not into a new one.
    pub(super) fn in_place(&mut self, place: &Place) -> Result<bool, Stop> {
        let path = &place.path;
        let is_wanted = self.options.update_hard_links && self.has_other_links(path);
        if !matches!(place.kind(), Some(Kind::File(_))) || !is_wanted && !self.is_mount(path)? {
            return Ok(false);
        }
        if self.has_other_links(path) {
            self.reaches(Grant::Write, "/", "the file's other hard links could be anywhere");
        }
        let identity = self.identity()?;
        match self.found(path)?.is_some_and(|found| found.writable) {
            true => Ok(true),
            false if identity.is_root() => Err(Stop::error(format!("{path} is read-only"))),
            false => Err(Stop::needs_root(format!("`{}` may not write {path}", identity.user))),
        }
    }

    /// Says what new content means for the file's other names.
    pub(super) fn explain_write(&mut self, path: &HostPath, is_in_place: bool) {
        match (is_in_place, self.has_other_links(path)) {
            (true, true) => self.explain_links(path, LINKS_GET),
            (true, false) => self.explain_change(path, "in place, since it is a mount point"),
            (false, true) => self.explain_links(path, LINKS_KEEP),
            (false, false) => {}
        }
    }

    /// An owner and a mode belong to the file, whatever its name.
    pub(super) fn explain_shared_attributes(&mut self, path: &HostPath) {
        if self.has_other_links(path) {
            self.explain_links(path, LINKS_CHANGE);
        }
    }

    /// A tree's row shows only its first few reasons, so the first of each kind goes to the front.
    fn explain_links(&mut self, path: &HostPath, what: &str) {
        let is_first = !self.trace.reasons.iter().take(3).any(|reason| reason.ends_with(what));
        self.explain_change(path, what);
        if is_first && self.trace.is_tree {
            self.trace.reasons.rotate_right(1);
        }
    }

    /// As [`Host::set`], for a change that every name of the file will see.
    pub(super) fn set_in_place(&mut self, place: &Place, node: Node, content: String) {
        let (is_linked, inode) = (self.has_other_links(&place.path), self.inode(&place.path));
        self.set(place, Some(node.clone()), content);
        if is_linked && let Some(slot) = self.model.paths.get_mut(&place.path) {
            slot.replaced = false;
        }
        let Some(inode) = inode else { return };
        self.assume(inode.to_string(), true);
        let is_rewritten = place.kind() != Some(&node.kind);
        for key in [inode].into_iter().chain(is_rewritten.then(|| HostPath::new(REWRITTEN))) {
            let old = self
                .model
                .paths
                .insert(key.clone(), Slot { node: Some(node.clone()), replaced: false });
            self.trace.undo.push((key, old));
        }
    }

    /// What earlier steps have made of the file at `path`, by any of its names.
    pub(super) fn changed_by_any_name(&mut self, path: &HostPath) -> Option<Node> {
        let inode = self.inode(path)?;
        // It raises the doubt that a conditional step has left.
        self.assumed(&inode.to_string());
        self.model.paths.get(&inode)?.node.clone()
    }

    /// Whether a step has written through a hard link, which changes paths that it does not name.
    pub(super) fn has_rewritten_links(&self) -> bool {
        self.model.paths.contains_key(&HostPath::new(REWRITTEN))
    }

    /// Whether the file that the host has at `path` is still there, and has more names.
    fn has_other_links(&self, path: &HostPath) -> bool {
        self.linked(path).is_some()
    }

    /// The model's key for such a file. Windows tells no inode.
    fn inode(&self, path: &HostPath) -> Option<HostPath> {
        let found = self.linked(path).filter(|_| !self.is_windows())?;
        Some(HostPath::new(format!("inode:{} {}", found.stamp, found.signature)))
    }

    fn linked(&self, path: &HostPath) -> Option<&Found> {
        let stat = self.context.answers.get(&self.privilege, &Probe::Stat(path.clone()));
        let Some(Answer::Found(found)) = stat else { return None };
        let is_linked = found.hard_links > 1
            && matches!(Node::from(found.as_ref()).kind, Kind::File(_))
            && self.model.paths.get(path).is_none_or(|slot| !slot.replaced)
            && !self.model.hides(path);
        is_linked.then_some(found)
    }
}

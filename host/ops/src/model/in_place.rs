//! Files that a rename cannot replace, or would part from their other names or their owner.

use plan_core::Diagnostic;
use plan_core::grants::Grant;

use super::overlay::Slot;
use super::{Attributes, Host, Kind, Node, Place, Stop};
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

impl Found {
    /// A folder has several links too, but only one name.
    fn is_hard_linked(&self) -> bool {
        self.hard_links > 1 && matches!(Node::from(self).kind, Kind::File(_))
    }

    /// The same for every name of a hard-linked file. On Windows, other files may share it.
    pub(crate) fn inode(&self) -> Option<HostPath> {
        let key = || HostPath::new(format!("inode:{} {}", self.stamp, self.signature));
        self.is_hard_linked().then(key)
    }
}

impl<'a> Host<'a> {
    /// Why new content must go into the file at `place` itself, and not into a new one, if it must.
    pub(super) fn in_place(
        &mut self,
        place: &Place,
        attributes: &Attributes,
    ) -> Result<Option<&'static str>, Stop> {
        let path = &place.path;
        let is_wanted = self.options.update_hard_links && self.has_other_links(path);
        if !matches!(place.kind(), Some(Kind::File(_))) || !is_wanted && !self.is_mount(path)? {
            refuse_kernel_file(path)?;
            self.require_mutable(place)?;
            return self.hindrance(place, attributes);
        }
        if self.has_other_links(path) {
            self.reaches(Grant::Write, "/", "the file's other hard links could be anywhere");
        }
        let identity = self.identity()?;
        match self.found(path)?.is_some_and(|found| found.writable) {
            true => Ok(Some("it is a mount point")),
            false if identity.is_root() => Err(Stop::error(format!("{path} is read-only"))),
            false => Err(Stop::needs_root(format!("`{}` may not write {path}", identity.user))),
        }
    }

    /// What keeps the step's user, who may write the file, from putting another in its place.
    fn hindrance(
        &mut self,
        place: &Place,
        attributes: &Attributes,
    ) -> Result<Option<&'static str>, Stop> {
        let (Some(node), Some(found)) = (&place.node, self.as_found(place)) else {
            return Ok(None);
        };
        if !found.writable || found.hard_links > 1 || self.is_windows() {
            return Ok(None);
        }
        if let Err(Stop::Error(_)) = self.require_writable(&place.path) {
            return Ok(Some("its folder cannot be written"));
        }
        let born = self.born(&place.path, node.kind.clone())?;
        let is_foreign = attributes.user.is_none() && node.user != born.user
            || attributes.group.is_none()
                && node.group != born.group
                && !self.may_set_gid(&node.group)?;
        Ok((is_foreign && !self.identity()?.is_root())
            .then_some("a new file would have another owner"))
    }

    /// Only a flag or a read-only mount keeps root from writing its own file on Linux.
    pub(super) fn require_mutable(&mut self, place: &Place) -> Result<(), Stop> {
        let is_barred = matches!(place.kind(), Some(Kind::File(_) | Kind::Directory))
            && self
                .as_found(place)
                .is_some_and(|found| !found.writable && found.user.id == Some(0));
        if !is_barred || self.identity().map(|it| !it.is_root() || it.is_bsd)? {
            return Ok(());
        }
        Err(Diagnostic::new(format!("{} is immutable or read-only", place.path))
            .hint("`lsattr` shows the flag, and `chattr -i` in an earlier step clears it")
            .into())
    }

    /// What the host answered, if the steps so far have left that owner and mode at `place`.
    fn as_found(&self, place: &Place) -> Option<&'a Found> {
        let stat = self.context.answers.get(&self.privilege, &Probe::Stat(place.path.clone()));
        let (Some(Answer::Found(found)), Some(node)) = (stat, &place.node) else { return None };
        let then = Node { kind: node.kind.clone(), ..Node::from(found.as_ref()) };
        (then == *node && !self.model.hides(&place.path)).then_some(found)
    }

    /// Says what new content means for the file's other names.
    pub(super) fn explain_write(&mut self, path: &HostPath, staying: Option<&str>) {
        match (staying, self.has_other_links(path)) {
            (Some(_), true) => self.explain_links(path, LINKS_GET),
            (Some(why), false) => self.explain_change(path, &format!("in place, since {why}")),
            (None, true) => self.explain_links(path, LINKS_KEEP),
            (None, false) => {}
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
        if let Some(touch) = self.trace.touches.last_mut() {
            touch.inode = Some(inode.clone());
        }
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
        self.linked(path).filter(|_| !self.is_windows())?.inode()
    }

    fn linked(&self, path: &HostPath) -> Option<&Found> {
        let stat = self.context.answers.get(&self.privilege, &Probe::Stat(path.clone()));
        let Some(Answer::Found(found)) = stat else { return None };
        let is_linked = found.is_hard_linked()
            && self.model.paths.get(path).is_none_or(|slot| !slot.replaced)
            && !self.model.hides(path);
        is_linked.then_some(found)
    }
}

/// No draft can be made there, and what such a file gives back is not what it was given.
fn refuse_kernel_file(path: &HostPath) -> Result<(), Diagnostic> {
    let hint = match path.bytes() {
        bytes if bytes.starts_with(b"/proc/sys/") => "set it with `server.sysctl`",
        bytes if bytes.starts_with(b"/proc/") || bytes.starts_with(b"/sys/") => {
            "write it with `server.shell` and a guard, or at each boot with a file in /etc/tmpfiles.d"
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::new(format!("{path} is a setting of the kernel, not a file on a disk"))
        .hint(hint))
}

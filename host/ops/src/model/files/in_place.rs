//! Files that a rename cannot replace, or would part from their other names or their owner.

use std::mem::discriminant;

use plan_core::grants::Grant;
use plan_core::{Change, Diagnostic, Note, Reason, Verb, Why};

use super::Files;
use crate::HostPath;
use crate::filesystem::Found;
use crate::model::overlay::Slot;
use crate::model::{Attributes, Kind, Node, Place, Stop, Topic};
use crate::probe::{Answer, Probe};

/// By inode, for the doubt that a conditional step leaves about every name of a file.
const CHANGED: Topic<()> = Topic::new("inode");

/// Like those of inodes, a key in the model that no absolute path equals.
const REWRITTEN: &str = "inode:any";

impl<'a> Files<'_, 'a> {
    /// Why new content must go into the file at `place` itself, and not into a new one, if it must.
    pub(crate) fn in_place(
        &mut self,
        place: &Place,
        attributes: &Attributes,
    ) -> Result<Option<Why>, Stop> {
        let path = &place.path;
        let is_wanted = self.host.options.update_hard_links && self.has_other_links(path);
        if !matches!(place.kind(), Some(Kind::File(_))) || !is_wanted && !self.is_mount(path)? {
            refuse_kernel_file(path)?;
            self.require_mutable(place)?;
            return self.hindrance(place, attributes);
        }
        if self.has_other_links(path) {
            self.host.reaches(Grant::Write, "/", "the file's other hard links could be anywhere");
        }
        let identity = self.host.identity()?;
        match self.host.paths().found(path)?.is_some_and(|found| found.writable) {
            true => Ok(Some(Why::MountPoint)),
            false if identity.is_root() => Err(Stop::error(format!("{path} is read-only"))),
            false => Err(Stop::needs_root(format!("`{}` may not write {path}", identity.user))),
        }
    }

    /// What keeps the step's user, who may write the file, from putting another in its place.
    fn hindrance(&mut self, place: &Place, attributes: &Attributes) -> Result<Option<Why>, Stop> {
        let (Some(node), Some(found)) = (&place.node, self.as_found(place)) else {
            return Ok(None);
        };
        if !found.writable || found.hard_links > 1 || !self.host.backend().features().permissions {
            return Ok(None);
        }
        if let Err(Stop::Error(_)) = self.require_writable(&place.path) {
            return Ok(Some(Why::FolderNotWritable));
        }
        let born = self.born(&place.path, node.kind.clone())?;
        let is_foreign = attributes.user.is_none() && node.user != born.user
            || attributes.group.is_none()
                && node.group != born.group
                && !self.may_set_gid(&node.group)?;
        Ok((is_foreign && !self.host.identity()?.is_root()).then_some(Why::OwnerWouldChange))
    }

    /// Only a flag or a read-only mount keeps root from writing its own file on Linux.
    pub(crate) fn require_mutable(&mut self, place: &Place) -> Result<(), Stop> {
        let is_barred = matches!(place.kind(), Some(Kind::File(_) | Kind::Directory))
            && self
                .as_found(place)
                .is_some_and(|found| !found.writable && found.user.id == Some(0));
        if !is_barred || self.host.identity().map(|it| !it.is_root() || it.is_bsd)? {
            return Ok(());
        }
        Err(Diagnostic::new(format!("{} is immutable or read-only", place.path))
            .hint("`lsattr` shows the flag, and `chattr -i` in an earlier step clears it")
            .into())
    }

    /// What the host answered, if the steps so far have left that owner and mode at `place`.
    fn as_found(&self, place: &Place) -> Option<&'a Found> {
        let stat =
            self.host.context.answers.get(&self.host.privilege, &Probe::Stat(place.path.clone()));
        let (Some(Answer::Found(found)), Some(node)) = (stat, &place.node) else { return None };
        let then = Node { kind: node.kind.clone(), ..Node::from(found.as_ref()) };
        (then == *node && !self.host.model.hides(&place.path)).then_some(found)
    }

    /// Says what new content means for the file's other names.
    pub(crate) fn explain_write(&mut self, path: &HostPath, staying: Option<Why>) {
        let inner = self.unless_subject(path);
        let in_place = |why| Change::from(Verb::WriteInPlace).within(inner.as_ref()).because(why);
        match (staying, self.has_other_links(path)) {
            (Some(_), true) => self.explain_links(in_place(Why::HardLinks).into()),
            (Some(why), false) => self.host.reason(in_place(why)),
            (None, true) => self.explain_links(Note::HardLinksKeepContent { path: inner }.into()),
            (None, false) => {}
        }
    }

    /// An owner and a mode belong to the file, whatever its name.
    pub(crate) fn explain_shared_attributes(&mut self, path: &HostPath) {
        if self.has_other_links(path) {
            self.explain_links(Note::HardLinksChange { path: self.unless_subject(path) }.into());
        }
    }

    /// A tree's row shows only its first few reasons, so the first of each kind goes to the front.
    fn explain_links(&mut self, new: Reason) {
        let is_alike = |old: &Reason| match (old, &new) {
            (Reason::Change(old), Reason::Change(new)) => old.why == new.why,
            (Reason::Note(old), Reason::Note(new)) => discriminant(old) == discriminant(new),
            _ => false,
        };
        let is_first = !self.host.trace.reasons.iter().take(3).any(is_alike);
        self.host.reason(new);
        if is_first && self.host.trace.is_tree {
            self.host.trace.reasons.rotate_right(1);
        }
    }

    /// As [`Files::set`], for a change that every name of the file will see.
    pub(crate) fn set_in_place(&mut self, place: &Place, node: Node, content: String) {
        let (is_linked, inode) = (self.has_other_links(&place.path), self.inode(&place.path));
        self.set(place, Some(node.clone()), content);
        if is_linked && let Some(slot) = self.host.model.paths.get_mut(&place.path) {
            slot.replaced = false;
        }
        let Some(inode) = inode else { return };
        if let Some(touch) = self.host.trace.touches.last_mut() {
            touch.inode = Some(inode.clone());
        }
        CHANGED.set(self.host, &inode.to_string(), ());
        let is_rewritten = place.kind() != Some(&node.kind);
        for key in [inode].into_iter().chain(is_rewritten.then(|| HostPath::new(REWRITTEN))) {
            let old = self
                .host
                .model
                .paths
                .insert(key.clone(), Slot { node: Some(node.clone()), replaced: false });
            self.host.trace.undo.push((key, old));
        }
    }

    /// What earlier steps have made of the file at `path`, by any of its names.
    pub(crate) fn changed_by_any_name(&mut self, path: &HostPath) -> Option<Node> {
        let inode = self.inode(path)?;
        CHANGED.get(self.host, &inode.to_string());
        self.host.model.paths.get(&inode)?.node.clone()
    }

    /// Whether a step has written through a hard link, which changes paths that it does not name.
    pub(crate) fn has_rewritten_links(&self) -> bool {
        self.host.model.paths.contains_key(&HostPath::new(REWRITTEN))
    }

    /// Whether the file that the host has at `path` is still there, and has more names.
    fn has_other_links(&self, path: &HostPath) -> bool {
        self.linked(path).is_some()
    }

    /// The model's key for such a file. Windows tells no inode.
    pub(super) fn inode(&self, path: &HostPath) -> Option<HostPath> {
        self.linked(path).filter(|_| self.host.backend().features().inodes)?.inode()
    }

    fn linked(&self, path: &HostPath) -> Option<&Found> {
        let stat = self.host.context.answers.get(&self.host.privilege, &Probe::Stat(path.clone()));
        let Some(Answer::Found(found)) = stat else { return None };
        let is_linked = found.is_hard_linked()
            && self.host.model.paths.get(path).is_none_or(|slot| !slot.replaced)
            && !self.host.model.hides(path);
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

//! What owner and mode a path will have, and whether the step's user may give it those.

use super::Files;
use crate::HostPath;
use crate::action::Ownership;
use crate::model::{Attributes, FileType, Kind, Node, Owner, Place, Stop};
use crate::schema::Mode;

impl Files<'_, '_> {
    /// What a new entry at `place` will be, and the `chown` that it needs. One that replaces
    /// another keeps its owner and mode.
    pub(super) fn new_node(
        &mut self,
        place: &Place,
        kind: Kind,
        attributes: &Attributes,
    ) -> Result<(Node, Ownership), Stop> {
        let parent = self.require_writable(&place.path)?;
        // A pending package or command may bring it, but not once this very step has cleared the way.
        let is_cleared =
            self.host.trace.touches.last().is_some_and(|touch| touch.path == place.path);
        if place.node.is_none() && !is_cleared {
            self.host.wait_for_commands();
        }
        self.host.backend().check_name(&place.path)?;
        if !self.host.backend().features().permissions {
            return Ok((Node { kind, ..parent }, Ownership { user: None, group: None }));
        }
        let born = self.born(&place.path, kind.clone())?;
        let node = with_attributes(
            Node { kind, ..place.node.clone().unwrap_or_else(|| born.clone()) },
            attributes,
        );
        let ownership = self.ownership(&place.path, &born, &node)?;
        Ok((node, ownership))
    }

    /// What `before` will be once it is changed where it stands, and the `chown` that it needs.
    pub(super) fn changed_node(
        &mut self,
        path: &HostPath,
        before: &Node,
        kind: Kind,
        attributes: &Attributes,
    ) -> Result<(Node, Ownership), Stop> {
        let after = with_attributes(before.clone(), attributes);
        if after == *before || !self.host.backend().features().permissions {
            return Ok((Node { kind, ..before.clone() }, Ownership { user: None, group: None }));
        }
        let identity = self.host.identity()?;
        if !identity.is_root() && before.user != identity.user {
            return Err(Stop::needs_root(format!("{path} belongs to `{}`", before.user)));
        }
        let ownership = self.ownership(path, before, &after)?;
        Ok((Node { kind, ..after }, ownership))
    }

    fn ownership(
        &mut self,
        path: &HostPath,
        before: &Node,
        after: &Node,
    ) -> Result<Ownership, Stop> {
        let identity = self.host.identity()?;
        let changed = |before: &Owner, after: &Owner| (before != after).then(|| after.clone());
        let ownership = Ownership {
            user: changed(&before.user, &after.user),
            group: changed(&before.group, &after.group),
        };
        let is_foreign =
            |group: &&Owner| **group != identity.group && !identity.groups.contains(group);
        match ownership.user.as_ref().or(ownership.group.as_ref().filter(is_foreign)) {
            Some(owner) if !identity.is_root() => {
                Err(Stop::needs_root(format!("{path} must belong to `{owner}`")))
            }
            _ => Ok(ownership),
        }
    }

    /// Checks that entries can be made and removed beside `path`, and gives its folder.
    pub(crate) fn require_writable(&mut self, path: &HostPath) -> Result<Node, Stop> {
        if path.is_drive() {
            return Err(Stop::error(format!("there is no drive or share {path}")));
        }
        let (identity, folder) = (self.host.identity()?, self.child_quietly(path.parent())?);
        let Some(node) = folder.node else { return Err(folder.is_not(FileType::Directory).into()) };
        let writable = match self.host.paths().is_untouched(&folder.path) {
            true => self.host.paths().found(&folder.path)?.is_some_and(|found| found.writable),
            false => {
                identity.is_root() || node.user != identity.user || node.mode.0 & 0o300 == 0o300
            }
        };
        match (writable, identity.is_root()) {
            (true, _) => Ok(node),
            (false, true) => Err(Stop::error(format!("{} is read-only", folder.path))),
            (false, false) => Err(Stop::needs_root(format!(
                "`{}` may not write in {}",
                identity.user, folder.path
            ))),
        }
    }

    /// A doubt about a folder's own mode is no doubt about what is in it.
    pub(crate) fn child_quietly(&mut self, path: HostPath) -> Result<Place, Stop> {
        let doubt = self.host.trace.doubt.clone();
        let place = self.host.paths().child(path);
        self.host.trace.doubt = doubt;
        place
    }
}

/// A link has no mode of its own. A program that gets another owner loses its setuid and setgid bits
/// unless a mode is given, as with `chown`: its old owner may have planted it.
pub(crate) fn with_attributes(node: Node, attributes: &Attributes) -> Node {
    let user = attributes.user.clone().unwrap_or_else(|| node.user.clone());
    let group = attributes.group.clone().unwrap_or_else(|| node.group.clone());
    let mode = match (&node.kind, attributes.mode) {
        (Kind::Link(_), _) | (Kind::Directory, None) => node.mode,
        (_, Some(mode)) => mode,
        (_, None) if user == node.user && group == node.group => node.mode,
        (_, None) => Mode(node.mode.0 & !(Mode::SETUID | Mode::SETGID)),
    };
    Node { kind: node.kind, mode, user, group }
}

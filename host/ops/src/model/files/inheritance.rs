//! What something new gets from its folder and its maker, as with `touch` and `mkdir`.

use super::Files;
use crate::HostPath;
use crate::action::Making;
use crate::filesystem::DefaultAcl;
use crate::model::{Kind, Node, Owner, Place, Stop};
use crate::schema::Mode;

impl Files<'_, '_> {
    /// What making a `kind` at `path` would give, in a folder that exists by now. Under a default ACL
    /// that cannot be read, the mode is a guess.
    pub fn born(&mut self, path: &HostPath, kind: Kind) -> Result<Node, Stop> {
        let (identity, acl) = (self.host.identity()?, self.default_acl(path)?);
        let folder = self.child_quietly(path.parent())?.node;
        let setgid = folder.as_ref().map_or(0, |folder| folder.mode.0 & Mode::SETGID);
        let allowed = match acl {
            DefaultAcl::Allows(bits) => bits,
            DefaultAcl::None | DefaultAcl::Unread => !identity.umask,
        };
        let mode = Mode(match kind {
            Kind::Directory | Kind::Link(_) if identity.is_bsd => 0o777 & allowed,
            Kind::Directory => 0o777 & allowed | setgid,
            Kind::Link(_) => 0o777,
            _ => 0o666 & allowed,
        });
        let shared = folder.filter(|_| setgid != 0 || identity.is_bsd);
        let group = shared.map_or_else(|| identity.group.clone(), |folder| folder.group);
        Ok(Node { kind, mode, user: identity.user.clone(), group })
    }

    /// For a folder whose `mode` comes from a source tree, and not from the step. It keeps the setgid
    /// bit that it inherits, so that the group reaches every depth.
    pub fn folder_mode(&mut self, place: &Place, mode: Mode) -> Result<Mode, Stop> {
        if !self.host.backend().features().permissions {
            return Ok(mode);
        }
        let born = self.born(&place.path, Kind::Directory)?;
        let standing = place.node.as_ref().unwrap_or(&born);
        let shared = Mode(mode.0 | born.mode.0 & standing.mode.0 & Mode::SETGID);
        let can_keep = self.may_set_gid(&standing.group)?
            || match &place.node {
                Some(node) => node.mode == shared,
                None => self.mkdir_gives(&place.path, shared)?,
            };
        Ok(if can_keep { shared } else { mode })
    }

    /// The one that applies at `path`. A new folder takes over that of the folder above it.
    pub(crate) fn default_acl(&mut self, path: &HostPath) -> Result<DefaultAcl, Stop> {
        let old =
            path.parent().ancestors().find(|folder| !self.host.paths().is_new_directory(folder));
        let found = old.map(|folder| self.host.paths().found(&folder)).transpose()?.flatten();
        Ok(found.map(|found| found.default_acl).unwrap_or_default())
    }

    /// Whether only the host can tell the mode of what is new at `place`. Later steps then wait for it.
    pub(crate) fn leaves_mode_to_host(
        &mut self,
        place: &Place,
        asked: Option<Mode>,
    ) -> Result<bool, Stop> {
        let is_left = asked.is_none()
            && place.node.is_none()
            && self.default_acl(&place.path)? == DefaultAcl::Unread;
        if is_left {
            self.predict_unknown(place);
        }
        Ok(is_left)
    }

    /// How to make the folder `node`, where `asked` is the step's own mode.
    pub(crate) fn making(
        &mut self,
        place: &Place,
        node: &Node,
        asked: Option<Mode>,
    ) -> Result<Making, Stop> {
        if self.leaves_mode_to_host(place, asked)? {
            return Ok(Making::Plainly);
        }
        if self.loses_setgid(node)? && self.mkdir_gives(&place.path, node.mode)? {
            return Ok(Making::With(Mode(node.mode.0 & 0o777)));
        }
        self.require_setgid_to_stay(&place.path, node)?;
        Ok(if asked.is_some() { Making::Closed } else { Making::Usually })
    }

    /// For a `node` that `chmod` is to give its mode.
    pub(crate) fn require_setgid_to_stay(
        &mut self,
        path: &HostPath,
        node: &Node,
    ) -> Result<(), Stop> {
        match self.loses_setgid(node)? {
            true => Err(Stop::needs_root(format!(
                "only a member of `{}` may give {path} the mode {}",
                node.group, node.mode
            ))),
            false => Ok(()),
        }
    }

    /// The kernel drops that bit, without a word, when a stranger to the group sets a mode.
    fn loses_setgid(&mut self, node: &Node) -> Result<bool, Stop> {
        Ok(node.mode.0 & Mode::SETGID != 0 && !self.may_set_gid(&node.group)?)
    }

    pub(crate) fn may_set_gid(&mut self, group: &Owner) -> Result<bool, Stop> {
        let identity = self.host.identity()?;
        Ok(identity.is_root() || identity.group == *group || identity.groups.contains(group))
    }

    /// Whether a new folder can have `mode` without a `chmod`.
    fn mkdir_gives(&mut self, path: &HostPath, mode: Mode) -> Result<bool, Stop> {
        let allowed = match self.default_acl(path)? {
            DefaultAcl::Allows(bits) => bits,
            DefaultAcl::None | DefaultAcl::Unread => 0o777,
        };
        Ok(mode.0 & !allowed == self.born(path, Kind::Directory)?.mode.0 & Mode::SETGID)
    }
}

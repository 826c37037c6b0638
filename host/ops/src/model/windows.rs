//! Where the model differs on Windows.

use plan_core::Diagnostic;

use super::{Follow, Host, Kind, Node, Place, Stop, Want};
use crate::HostPath;
use crate::schema::Mode;
use crate::windows::path;

impl Host<'_> {
    /// A relative path starts at `chdir`, and that at the user's profile.
    pub(super) fn absolute_on_windows(&mut self, path: &HostPath) -> Result<HostPath, Stop> {
        let identity = self.identity();
        if path.is_windows() || path.has_drive() {
            return Ok(path::resolve(None, path)?);
        }
        let home = &identity?.home;
        let from = |base: &HostPath, path: &HostPath| match path::in_home(path) {
            Some(rest) => path::resolve(Some(home), &rest),
            None => path::resolve(Some(base), path),
        };
        let base = self.options.chdir.as_ref().map(|folder| from(home, folder)).transpose()?;
        Ok(from(base.as_ref().unwrap_or(home), path)?)
    }

    /// What stands above the drives.
    pub(super) fn windows_root(&mut self) -> Node {
        let owner = super::Owner { id: Some(0), name: "".into() };
        Node { kind: Kind::Directory, mode: Mode(0), user: owner.clone(), group: owner }
    }

    /// As the first step to touch it wrote it, so that one file has one name in the plan.
    pub(super) fn spelled(&self, path: HostPath) -> HostPath {
        let known = path.is_windows().then(|| self.model.paths.get_key_value(&path)).flatten();
        known.map_or(path, |(known, _)| known.clone())
    }

    /// Whether a link at `place` must be one to a directory. Windows has a kind for each.
    pub(super) fn leads_to_directory(
        &mut self,
        place: &Place,
        target: &HostPath,
    ) -> Result<bool, Stop> {
        let target = path::resolve(Some(&place.path.parent()), target)?;
        match self.locate(&target, Follow::Yes, Want::Nothing)?.kind() {
            Some(kind) => Ok(*kind == Kind::Directory),
            None => Err(Diagnostic::new(format!("{target} does not exist"))
                .hint("on Windows a link's target must be there first")
                .into()),
        }
    }
}

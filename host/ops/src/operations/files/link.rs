use plan_core::Diagnostic;

use super::place::{Force, Ownership};
use crate::model::{Aim, FileType, Follow, Harm, Host, Kind, Operation, Place, Prefetch, Stop};
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a symbolic link exists and where it points, or that it does not exist.
    pub struct Link {
        /// The link.
        #[needs(Write)] path: HostPath,
        /// What it points to, exactly as it is to be stored. It need not exist. A link that differs only in slashes stays.
        #[needs(LinkTarget)] target: Option<HostPath> = None,
        /// Whether it should exist.
        present: bool = true,
        ..owner: Ownership,
        /// Create the directories above it.
        create_remote_dir: bool = true,
        ..force: Force,
        /// The path of a [system folder](trees.md#system-folders), to let the step remove or replace it.
        #[needs(Nothing)] confirm: Option<HostPath> = None,
        /// With `force`, refuse to clear away a directory that holds anything.
        spare_contents: bool = false,
    }
}

impl Operation for Link {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        match self.present && self.target.is_none() {
            true => Err(Diagnostic::new("give a `target`, or set `present` to false")),
            false => Ok(()),
        }
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let force = &self.force;
        host.paths().covers_tree();
        let place = host.paths().subject(&self.path, Follow::No, Prefetch::Nothing);
        let wanted = self.target.clone().filter(|_| self.present).map(Kind::Link);
        let found = place.as_ref().ok().and_then(|place| place.kind());
        if found.is_some_and(|kind| {
            Some(kind) != wanted.as_ref() && (force.force || matches!(kind, Kind::Link(_)))
        }) {
            let aim = Aim { path: &self.path, follow: Follow::No, confirm: &self.confirm };
            host.files().guard_system_folder(aim, Harm::Remove)?;
        }
        let Some(target) = self.target.as_ref().filter(|_| self.present) else {
            return force.ensure_absent(host, place?, FileType::Link);
        };
        let (place, attributes) = together!(place, self.owner.attributes(host, None))?;
        if self.spare_contents
            && place.kind() == Some(&Kind::Directory)
            && !host.paths().children(&place.path)?.is_empty()
        {
            return Err(Stop::error(format!("{} is a directory that is not empty", place.path)));
        }
        let place = force.clear(host, place, FileType::Link)?;
        host.files().ensure_parents(&place, &attributes, self.create_remote_dir)?;
        let target = spelled_as_on_host(host, &place, target)?;
        host.files().ensure_link(&place, &target, &attributes)
    }
}

/// The link's own target, if that is `wanted` but for slashes and `.`, as `/srv/a/` is `/srv/a`.
fn spelled_as_on_host(
    host: &mut Host<'_>,
    place: &Place,
    wanted: &HostPath,
) -> Result<HostPath, Stop> {
    let is_absolute = |path: &HostPath| path.bytes().starts_with(b"/");
    let Some(Kind::Link(old)) = place.kind() else { return Ok(wanted.clone()) };
    if old == wanted
        || is_absolute(old) != is_absolute(wanted)
        || old.components().ne(wanted.components())
    {
        return Ok(wanted.clone());
    }
    // With a slash at its end, a link to a file leads nowhere.
    let is_broken = (old.names_folder() || old.bytes().ends_with(b"/."))
        && match host.paths().locate(&place.path, Follow::Yes, Prefetch::Nothing) {
            Ok(end) => end.kind().is_some_and(|kind| *kind != Kind::Directory),
            Err(Stop::Unanswered) => return Err(Stop::Unanswered),
            Err(_) => false,
        };
    Ok(if is_broken { wanted } else { old }.clone())
}

use plan_core::Diagnostic;

use super::place::{Force, Ownership};
use crate::model::{
    Aim, Attributes, FileType, Follow, Harm, Host, Kind, Operation, Place, Prefetch, Stop,
};
use crate::schema::GivenMode;
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a directory exists, with an owner and a mode, or that it does not.
    ///
    /// Missing directories above it are created. Removing it removes all that it holds.
    pub struct Directory {
        /// The directory.
        #[needs(Write)] path: HostPath,
        /// Whether it should exist.
        present: bool = true,
        ..owner: Ownership,
        /// Such as "755" or "u=rwX,go=rX".
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// Give all that it holds the same owner, group and mode. A file becomes setuid or setgid
        /// root only if `user` or `group` says so.
        recursive: bool = false,
        ..force: Force,
        /// The path of a [system folder](trees.md#system-folders), to let the step remove it, hand it over or recurse in it.
        #[needs(Nothing)] confirm: Option<HostPath> = None,
        /// Give the directories that it creates above it the same owner, group and mode.
        parents_alike: bool = false,
    }
}

impl Operation for Directory {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let force = &self.force;
        let follow = if force.force || !self.present { Follow::No } else { Follow::Yes };
        let aim = Aim { path: &self.path, follow, confirm: &self.confirm };
        let place = host.paths().subject(&self.path, follow, Prefetch::Nothing);
        if !self.present {
            host.files().guard_system_folder(aim, Harm::Remove)?;
            return force.ensure_absent(host, place?, FileType::Directory);
        }
        let mut attributes = self.owner.attributes(host, None);
        let names_owner = self.owner.is_given();
        if self.recursive && (names_owner || self.mode.is_some()) {
            host.files().guard_system_folder(aim, Harm::ChangeAll)?;
        }
        let place = place?;
        match place.kind() {
            Some(Kind::Directory) if !self.recursive => {
                attributes = attributes
                    .and_then(|it| host.files().with_folder_mode(&place, &it, &self.mode));
                host.files().guard_attributes(aim, &place, &attributes, names_owner)?;
            }
            Some(Kind::Link(_)) => host.files().guard_system_folder(aim, Harm::Remove)?,
            _ => {}
        }
        let owner = attributes?.with_mode(None);
        let place = force.clear(host, place, FileType::Directory)?;
        if self.parents_alike && place.blocked.is_none() {
            for parent in place.missing.iter().cloned().map(Place::free) {
                host.wait_for_commands();
                let attributes = host.files().with_folder_mode(&parent, &owner, &self.mode)?;
                host.files().ensure_directory(&parent, &attributes)?;
            }
        } else {
            host.files().ensure_parents(&place, &Attributes::default(), true)?;
        }
        let attributes = host.files().with_folder_mode(&place, &owner, &self.mode)?;
        host.files().ensure_directory(&place, &attributes)?;
        if self.recursive {
            host.files().change_below(&place.path, |host, inner| {
                change_inner(host, inner, &owner, &self.mode)
            })?;
        }
        Ok(())
    }
}

/// A mode such as 2775 is meant for the folders, and must not have each file run as root.
fn change_inner(
    host: &mut Host<'_>,
    place: &Place,
    owner: &Attributes,
    given: &Option<GivenMode>,
) -> Result<(), Stop> {
    let attributes = &match place.kind() {
        Some(Kind::Directory) => host.files().with_folder_mode(place, owner, given)?,
        _ => host.files().with_file_mode(place, owner, given)?,
    };
    let (Some(Kind::File(_)), Some(wanted)) = (place.kind(), attributes.mode) else {
        return host.files().ensure_attributes(place, attributes);
    };
    let mode = host.files().mode_without_root(place, wanted, attributes, true)?;
    if place.node.as_ref().is_some_and(|node| node.mode != mode) {
        host.files().name_bits_left_off(&place.path, wanted, mode);
    }
    host.files().ensure_attributes(place, &attributes.with_mode(Some(mode)))
}

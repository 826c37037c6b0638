use plan_core::Diagnostic;

use super::shared::place::Force;
use crate::catalogue::Operation;
use crate::model::{Aim, Attributes, FileType, Follow, Harm, Host, Kind, Place, Stop, Want};
use crate::schema::{GivenMode, Name};
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a directory exists, with an owner and a mode, or that it does not.
    ///
    /// Missing directories above it are created. Removing it removes all that it holds.
    pub struct Directory {
        /// The directory.
        path: HostPath => Write,
        /// Whether it should exist.
        present: bool = true => Nothing,
        /// The owner, by name or id.
        user: Option<Name> = None => User,
        /// The group, by name or id.
        group: Option<Name> = None => Group,
        /// Such as "755" or "u=rwX,go=rX".
        mode: Option<GivenMode> = None => Mode,
        /// Give all that it holds the same owner, group and mode. A file becomes setuid or setgid
        /// root only if `user` or `group` says so.
        recursive: bool = false => Nothing,
        /// Clear away something at this path that is not a directory.
        force: bool = false => Nothing,
        /// With `force`, rename it with the time as a suffix instead of removing it.
        force_backup: bool = true => Nothing,
        /// The path of a [system folder](trees.md#system-folders), to let the step remove it, hand it over or recurse in it.
        confirm: Option<HostPath> = None => Nothing,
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
        let force = Force { force: self.force, backup: self.force_backup };
        let follow = if self.force || !self.present { Follow::No } else { Follow::Yes };
        let aim = Aim { path: &self.path, follow, confirm: &self.confirm };
        let place = host.subject(&self.path, follow, Want::Nothing);
        if !self.present {
            host.guard_system_folder(aim, Harm::Remove)?;
            return force.ensure_absent(host, place?, FileType::Directory);
        }
        let mut attributes = host.attributes(&self.user, &self.group, None);
        let names_owner = self.user.is_some() || self.group.is_some();
        if self.recursive && (names_owner || self.mode.is_some()) {
            host.guard_system_folder(aim, Harm::ChangeAll)?;
        }
        let place = place?;
        match place.kind() {
            Some(Kind::Directory) if !self.recursive => {
                attributes =
                    attributes.and_then(|it| host.with_folder_mode(&place, &it, &self.mode));
                host.guard_attributes(aim, &place, &attributes, names_owner)?;
            }
            Some(Kind::Link(_)) => host.guard_system_folder(aim, Harm::Remove)?,
            _ => {}
        }
        let owner = attributes?.with_mode(None);
        let place = force.clear(host, place, FileType::Directory)?;
        host.ensure_parents(&place, &Attributes::default(), true)?;
        let attributes = host.with_folder_mode(&place, &owner, &self.mode)?;
        host.ensure_directory(&place, &attributes)?;
        if self.recursive {
            host.change_below(&place.path, |host, inner| {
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
        Some(Kind::Directory) => host.with_folder_mode(place, owner, given)?,
        _ => host.with_file_mode(place, owner, given)?,
    };
    let (Some(Kind::File(_)), Some(wanted)) = (place.kind(), attributes.mode) else {
        return host.ensure_attributes(place, attributes);
    };
    let mode = host.mode_without_root(place, wanted, attributes, true)?;
    if place.node.as_ref().is_some_and(|node| node.mode != mode) {
        host.name_bits_left_off(&place.path, wanted, mode);
    }
    host.ensure_attributes(place, &attributes.with_mode(Some(mode)))
}

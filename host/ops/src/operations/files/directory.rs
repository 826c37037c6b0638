use super::shared::place::Force;
use crate::HostPath;
use crate::catalogue::Operation;
use crate::model::{Attributes, Follow, Host, Place, Stop, Want};
use crate::schema::{Mode, Name};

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
        /// Such as "755".
        mode: Option<Mode> = None => Mode,
        /// Give all that it holds the same owner, group and mode.
        recursive: bool = false => Nothing,
        /// Clear away something at this path that is not a directory.
        force: bool = false => Nothing,
        /// With `force`, rename it with the time as a suffix instead of removing it.
        force_backup: bool = true => Nothing,
    }
}

impl Operation for Directory {
    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let force = Force { force: self.force, backup: self.force_backup };
        if !self.present {
            let place = host.subject(&self.path, Follow::No, Want::Nothing)?;
            return force.ensure_absent(host, place, "directory");
        }
        let place = host.subject(
            &self.path,
            if self.force { Follow::No } else { Follow::Yes },
            Want::Nothing,
        );
        let attributes = host.attributes(&self.user, &self.group, self.mode);
        let (place, attributes) = (place?, attributes?);
        let place = force.clear(host, place, "directory")?;
        host.ensure_parents(&place, &Attributes::default(), true)?;
        host.ensure_directory(&place, &attributes)?;
        if self.recursive { descend(host, &place.path, &attributes) } else { Ok(()) }
    }
}

fn descend(host: &mut Host<'_>, folder: &HostPath, attributes: &Attributes) -> Result<(), Stop> {
    host.covers_tree();
    let (paths, complete) = host.descendants(folder)?;
    if !complete {
        return Err(Stop::error(format!(
            "{folder} holds too much for `recursive`: its paths come to more than 16 MiB"
        )));
    }
    let places: Vec<Result<Place, Stop>> = paths.into_iter().map(|path| host.child(path)).collect();
    for place in places {
        let place = place?;
        // A file may have gone since it was listed.
        if place.node.is_some() {
            host.ensure_attributes(&place, attributes)?;
        }
    }
    Ok(())
}

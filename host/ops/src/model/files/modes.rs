//! Works out a step's `mode` against what the host has.

use super::Files;
use crate::model::{Attributes, Body, Kind, Place, Stop};
use crate::schema::{GivenMode, Mode};

impl Files<'_, '_> {
    /// `owner`, with the mode that `given` comes to for the file at `place`, whose folder exists.
    pub fn with_file_mode(
        &mut self,
        place: &Place,
        owner: &Attributes,
        given: &Option<GivenMode>,
    ) -> Result<Attributes, Stop> {
        self.with_given_mode(place, Kind::File(Body::OnHost { size: 0 }), owner, given)
    }

    /// As [`Files::with_file_mode`], for a folder.
    pub fn with_folder_mode(
        &mut self,
        place: &Place,
        owner: &Attributes,
        given: &Option<GivenMode>,
    ) -> Result<Attributes, Stop> {
        self.with_given_mode(place, Kind::Directory, owner, given)
    }

    /// A symbolic mode changes the one that the path would have without it.
    fn with_given_mode(
        &mut self,
        place: &Place,
        kind: Kind,
        owner: &Attributes,
        given: &Option<GivenMode>,
    ) -> Result<Attributes, Stop> {
        let given = match given {
            None => return Ok(owner.clone()),
            Some(GivenMode::Octal(mode)) => return Ok(owner.with_mode(Some(*mode))),
            Some(given) => given,
        };
        let is_folder = kind == Kind::Directory;
        let before: Mode = match (&place.node, self.close_new_file(place, owner).mode) {
            (Some(node), _) => {
                super::permissions::with_attributes(node.clone(), &owner.with_mode(None)).mode
            }
            (None, Some(closed)) => closed,
            (None, None) => self.born(&place.path, kind)?.mode,
        };
        Ok(owner.with_mode(Some(given.applied_to(before, is_folder, self.umask_for(given)?))))
    }

    pub fn umask_for(&mut self, given: &GivenMode) -> Result<u32, Stop> {
        Ok(if given.needs_umask() { self.host.identity()?.umask } else { 0 })
    }
}

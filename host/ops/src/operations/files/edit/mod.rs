//! Changing part of a file. Its bytes are read, edited here, and written back whole.

pub mod lines;
pub mod patterns;

use std::sync::Arc;

use plan_core::{Change, Diagnostic};

use super::place::{Ownership, Safeguards};
use crate::HostPath;
use crate::model::{Attributes, Body, FileType, Follow, Host, Prefetch, Stop};
use crate::schema::GivenMode;

pub struct Edit<'a> {
    pub path: &'a HostPath,
    pub missing: Missing,
    pub safeguards: &'a Safeguards,
    pub owner: &'a Ownership,
    pub mode: &'a Option<GivenMode>,
}

/// What an edit does when there is no file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Create,
    CreateWithParents,
    Nothing,
    Error,
}

impl Missing {
    pub fn for_presence(present: bool, create: bool, with_parents: bool) -> Missing {
        match (present, create) {
            (false, _) => Missing::Nothing,
            (true, true) if with_parents => Missing::CreateWithParents,
            (true, true) => Missing::Create,
            (true, false) => Missing::Error,
        }
    }
}

/// The new bytes, and what was done. That must quote nothing of the file.
pub type Edited = Result<(Vec<u8>, Change), Diagnostic>;

impl Edit<'_> {
    /// `edit` may be kept, to make the same bytes again when they are sent. Gives the new text, if
    /// it differs.
    pub fn plan(
        &self,
        host: &mut Host<'_>,
        edit: impl Fn(&[u8]) -> Edited + Send + Sync + 'static,
    ) -> Result<Option<Vec<u8>>, Stop> {
        let place = host.paths().subject(self.path, Follow::Yes, Prefetch::Contents);
        let (owner, place) = (self.owner.attributes(host, None), place?);
        let old = if place.node.is_some() {
            host.paths().contents(&place)?
        } else {
            host.wait_for_commands();
            match self.missing {
                Missing::Nothing => return Ok(None),
                Missing::Error => return Err(place.is_not(FileType::File).into()),
                Missing::Create | Missing::CreateWithParents => {
                    let with_parents = self.missing == Missing::CreateWithParents;
                    host.files().ensure_parents(&place, &Attributes::default(), with_parents)?
                }
            }
            Vec::new().into()
        };
        let backend = host.backend();
        let apply = move |old: &[u8]| match backend.decode(old)? {
            Some((encoding, text)) => {
                let (new, what) = edit(text.as_bytes())?;
                Ok((encoding.encode(&new)?.into(), new, what))
            }
            _ => edit(old).map(|(new, what)| (Arc::<[u8]>::from(&new[..]), new, what)),
        };
        let (new, text, what) = apply(&old).map_err(|error| error.context(&place.path))?;
        let differs = new != old;
        let repeat = move |old: &[u8]| apply(old).expect("it has worked on these bytes").0;
        let body = host.paths().as_edit(&place, Body::bytes(new), Some(Box::new(repeat)));

        let attributes = host.files().with_file_mode(&place, &owner?, self.mode)?;
        host.files().ensure_file(&place, body, &attributes, self.safeguards.options(&[what]))?;
        Ok(differs.then_some(text))
    }
}

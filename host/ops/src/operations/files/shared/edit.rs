//! Changing part of a file. Its bytes are read, edited here, and written back whole.

use crate::HostPath;
use crate::model::{Attributes, Body, Follow, Host, Stop, Want, WriteOptions};
use crate::windows::utf16::Utf16;
use plan_core::Diagnostic;

pub struct Edit<'a> {
    pub path: &'a HostPath,
    pub missing: Missing,
    pub validate: &'a Option<String>,
    pub backup: bool,
}

/// What an edit does when there is no file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Create,
    Nothing,
    Error,
}

impl Missing {
    pub fn for_presence(present: bool, create: bool) -> Missing {
        match (present, create) {
            (false, _) => Missing::Nothing,
            (true, true) => Missing::Create,
            (true, false) => Missing::Error,
        }
    }
}

impl Edit<'_> {
    /// `edit` gives the new bytes and what it did, in words that quote nothing of the file.
    pub fn plan(
        &self,
        host: &mut Host<'_>,
        edit: impl FnOnce(&[u8]) -> Result<(Vec<u8>, String), Diagnostic>,
    ) -> Result<(), Stop> {
        let place = host.subject(self.path, Follow::Yes, Want::Contents)?;
        let old = if place.node.is_some() {
            host.contents(&place)?
        } else {
            host.doubt_after_opaque();
            match self.missing {
                Missing::Nothing => return Ok(()),
                Missing::Error => return Err(place.is_not("file").into()),
                Missing::Create => host.ensure_parents(&place, &Attributes::default(), false)?,
            }
            Vec::new().into()
        };
        let edited = match host.is_windows().then(|| Utf16::decode(&old)).transpose() {
            Ok(Some(Some((encoding, text)))) => {
                edit(text.as_bytes()).and_then(|(new, what)| Ok((encoding.encode(&new)?, what)))
            }
            other => other.and_then(|_| edit(&old)),
        };
        let (new, what) = edited.map_err(|error| error.context(&place.path))?;
        let options = WriteOptions {
            validate: self.validate.as_deref(),
            backup: self.backup,
            edit: Some(&what),
        };
        host.ensure_file(&place, Body::bytes(new), &Attributes::default(), options)
    }
}

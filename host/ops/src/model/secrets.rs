//! Secrets' values, and the files that hold them. Such a file is sealed: no step shows its
//! old content, or keeps a digest of it.

use std::borrow::Cow;

use plan_core::Diagnostic;

use super::{Attributes, Body, Follow, Host, Place, Stop, Want};
use crate::HostPath;
use crate::schema::{Composed, Mode, ProjectFile};

impl Host<'_> {
    /// No reason, warning or error may quote the result.
    pub fn reveal<'c>(&self, content: &'c Composed) -> Result<Cow<'c, [u8]>, Diagnostic> {
        content.reveal(self.context.answers)
    }

    /// The content of a project file or a rendered template.
    pub fn body_of(&self, file: &ProjectFile) -> Result<Body, Stop> {
        Ok(match file {
            ProjectFile::Composed(content) => Body::bytes(self.reveal(content)?),
            stored => Body::Blob(stored.digest()?),
        })
    }

    /// Stands in for a step with secrets while a guest runs. No value has been fetched by then, or a
    /// guest could find one out by asking what would change.
    pub(crate) fn without_secrets(
        &mut self,
        step: &str,
        file: Option<&HostPath>,
    ) -> Result<(), Stop> {
        self.trace.doubt = Some(step.into());
        match file {
            Some(path) => drop(self.subject(path, Follow::Yes, Want::Nothing)?),
            None => self.run_opaque("false"),
        }
        Ok(())
    }

    /// A path that cannot be resolved is sealed as it is written. Its own step reports why.
    pub(crate) fn seal(&mut self, path: &HostPath) {
        let place = self.locate(path, Follow::Yes, Want::Nothing);
        self.model.sealed.insert(place.map_or_else(|_| path.clone(), |place| place.path));
    }

    pub(super) fn is_sealed(&self, path: &HostPath) -> bool {
        self.model.sealed.contains(path)
    }

    /// A new file for a secret is its owner's alone, unless the step gives a mode.
    pub(super) fn close_new_file(&self, place: &Place, attributes: &Attributes) -> Attributes {
        let closed = place.node.is_none() && self.is_sealed(&place.path);
        attributes.with_mode(attributes.mode.or(closed.then_some(Mode(0o600))))
    }
}

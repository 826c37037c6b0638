//! Secrets' values, and the files that hold them. Such a file is sealed: no step shows its
//! old content, or keeps a digest of it.

use super::Files;
use crate::HostPath;
use crate::model::{Attributes, Follow, Place, Prefetch, Stop};
use crate::schema::Mode;

impl Files<'_, '_> {
    /// Stands in for a step with secrets while a guest runs. No value has been fetched by then, or a
    /// guest could find one out by asking what would change.
    pub(crate) fn without_secrets(
        &mut self,
        step: &str,
        file: Option<&HostPath>,
    ) -> Result<(), Stop> {
        self.host.trace.doubt = Some(step.into());
        match file {
            Some(path) => drop(self.host.paths().subject(path, Follow::Yes, Prefetch::Nothing)?),
            None => self.host.commands().run_opaque("false"),
        }
        Ok(())
    }

    /// A path that cannot be resolved is sealed as it is written. Its own step reports why.
    pub(crate) fn seal(&mut self, path: &HostPath) {
        let place = self.host.paths().locate(path, Follow::Yes, Prefetch::Nothing);
        self.host.model.sealed.insert(place.map_or_else(|_| path.clone(), |place| place.path));
    }

    /// For a path that is resolved already.
    pub(crate) fn seal_itself(&mut self, path: &HostPath) {
        self.host.model.sealed.insert(path.clone());
    }

    pub(crate) fn note_sealed_changes(&mut self) {
        let touched = self.host.trace.touches.iter().map(|touch| &touch.path);
        let is_hidden = |path: &&HostPath| self.host.options.conceal || self.is_sealed(path);
        let sealed = Vec::from_iter(touched.filter(is_hidden).cloned());
        if !sealed.is_empty() {
            self.host.reversal().sealed = sealed;
        }
    }

    pub(crate) fn is_sealed(&self, path: &HostPath) -> bool {
        self.host.model.sealed.contains(path)
    }

    /// A new file for a secret is its owner's alone, unless the step gives a mode.
    pub(crate) fn close_new_file(&self, place: &Place, attributes: &Attributes) -> Attributes {
        let closed = place.node.is_none() && self.is_sealed(&place.path);
        attributes.with_mode(attributes.mode.or(closed.then_some(Mode(0o600))))
    }
}

//! Removing a path, and making sure that what goes is what the plan saw.

use plan_core::{Verb, Why, text};

use super::Files;
use crate::HostPath;
use crate::action::{Action, Expect};
use crate::backend::posix::signature_script;
use crate::model::trace::Touch;
use crate::model::{Before, Kind, Place, Stop, below};

impl Files<'_, '_> {
    /// Removes what is at `place`, with all that it holds. With `backup` it is renamed instead.
    pub fn remove(&mut self, place: &Place, backup: bool) -> Result<(), Stop> {
        let Some(node) = &place.node else { return Ok(()) };
        let (path, is_directory) = (&place.path, node.kind == Kind::Directory);
        if path.is_root() || path.is_drive() {
            return Err(Stop::error(format!("refusing to remove {path}")));
        }
        self.refuse_to_remove_mounts(path)?;
        self.require_writable(path)?;
        self.require_mutable(place)?;
        let (signed, listing) = together!(
            self.signature(path, is_directory),
            is_directory.then(|| self.host.paths().descendants(path)).transpose()
        )?;
        let is_intact = self.host.paths().is_untouched(path)
            && !self.has_rewritten_links()
            && below(&self.host.model.paths, path).next().is_none();
        let mut reason = self.about(path, if backup { Verb::MoveAside } else { Verb::Remove });
        if let Some((inside, complete)) = listing.filter(|(inside, _)| !inside.is_empty()) {
            let name = |inner: &HostPath| text::from_bytes(inner.below(path).unwrap_or_default());
            let first = inside.iter().take(3).map(name).collect();
            reason =
                reason.because(Why::Contents { first, count: inside.len(), is_complete: complete });
            self.host.trace.irreversible |= !complete;
            self.note_full_folder(path);
            self.forget_below(path, inside);
        }
        self.host.reason(reason);
        if backup {
            self.host.keeps_backup_of(path);
        }
        self.host.trace.discarded.push(path.clone());
        let content = signed.as_ref().map(|(_, signature)| signature.clone()).unwrap_or_default();
        let expect = signed
            .filter(|_| is_intact && !backup)
            .map(|(script, output)| Expect::Prints { script, output });
        let is_exposed = self.host.paths().is_exposed(path)?;
        self.host.act(Action::Remove {
            path: path.clone(),
            is_directory,
            backup,
            expect,
            is_exposed,
        });
        self.set(place, None, content);
        Ok(())
    }

    /// The journal keeps what the host has in it.
    pub(super) fn note_full_folder(&mut self, folder: &HostPath) {
        if !self.host.paths().is_new_directory(folder) {
            self.host.reversal().full_folders.push(folder.clone());
        }
    }

    /// A script and what it prints, which changes with any edit to what the host has at `path`.
    fn signature(
        &mut self,
        path: &HostPath,
        is_directory: bool,
    ) -> Result<Option<(String, String)>, Stop> {
        if self.host.paths().is_new_directory(path) {
            return Ok(None);
        }
        if is_directory {
            let script = self.host.backend().tree_signature_script(path);
            return match self
                .host
                .settled_output(format!("signature {}", path.quoted()), script.clone())
            {
                // Only apply needs it, so a recording may lack it.
                Err(Stop::Unanswered) if self.host.context.answers.is_offline() => Ok(None),
                output => Ok(Some((script, output?.text().trim_end().to_owned()))),
            };
        }
        Ok(self
            .host
            .paths()
            .found(path)?
            .map(|found| (signature_script(path), found.signature.clone())))
    }

    fn forget_below(&mut self, folder: &HostPath, inside: Vec<HostPath>) {
        for path in inside {
            let before = self
                .host
                .model
                .paths
                .get(&path)
                .map_or(Before::OnHost, |slot| Before::Known(slot.node.clone()));
            self.host.trace.discarded.push(path.clone());
            self.host.trace.touches.push(Touch {
                path,
                before,
                after: None,
                inode: None,
                name_of: None,
            });
        }
        let overlaid: Vec<HostPath> =
            below(&self.host.model.paths, folder).map(|(path, _)| path.clone()).collect();
        for path in overlaid {
            let slot = self.host.model.paths.remove(&path);
            self.host.trace.undo.push((path, slot));
        }
    }
}

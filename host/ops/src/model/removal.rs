//! Removing a path, and making sure that what goes is what the plan saw.

use plan_core::text;

use super::trace::Touch;
use super::{Before, Host, Kind, Place, Stop, below};
use crate::HostPath;
use crate::action::{Action, Expect};
use crate::probe::{signature_script, tree_signature_script, windows};

impl Host<'_> {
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
        let listing = is_directory.then(|| self.descendants(path)).transpose();
        let signed = self.signature(path, is_directory)?;
        let is_intact = self.is_untouched(path)
            && !self.has_rewritten_links()
            && below(&self.model.paths, path).next().is_none();
        let mut reason = self.about(path, if backup { "move aside" } else { "remove" });
        if let Some((inside, complete)) = listing?.filter(|(inside, _)| !inside.is_empty()) {
            let names: Vec<String> = inside
                .iter()
                .map(|inner| text::from_bytes(inner.below(path).unwrap_or_default()))
                .collect();
            reason += &format!(
                ", with {}{}",
                text::list(&names, 3),
                if complete { "" } else { " at least" }
            );
            self.trace.irreversible |= !complete;
            self.forget_below(path, inside);
        }
        self.reason(reason);
        if backup {
            self.keeps_backup_of(path);
        }
        self.trace.discarded.push(path.clone());
        let content = signed.as_ref().map(|(_, signature)| signature.clone()).unwrap_or_default();
        let expect = signed
            .filter(|_| is_intact && !backup)
            .map(|(script, output)| Expect::Prints { script, output });
        let is_exposed = self.is_exposed(path)?;
        self.act(Action::Remove { path: path.clone(), is_directory, backup, expect, is_exposed });
        self.set(place, None, content);
        Ok(())
    }

    /// A script and what it prints, which changes with any edit to what the host has at `path`.
    fn signature(
        &mut self,
        path: &HostPath,
        is_directory: bool,
    ) -> Result<Option<(String, String)>, Stop> {
        if self.is_new_directory(path) {
            return Ok(None);
        }
        if is_directory {
            let script = if self.is_windows() {
                windows::tree_signature_script(path)
            } else {
                tree_signature_script(path)
            };
            return match self.settled_output(script.clone()) {
                // Only apply needs it, so a recording may lack it.
                Err(Stop::Need) if self.context.answers.is_offline() => Ok(None),
                output => Ok(Some((script, output?.text().trim_end().to_owned()))),
            };
        }
        Ok(self.found(path)?.map(|found| (signature_script(path), found.signature.clone())))
    }

    fn forget_below(&mut self, folder: &HostPath, inside: Vec<HostPath>) {
        for path in inside {
            let before = self
                .model
                .paths
                .get(&path)
                .map_or(Before::OnHost, |slot| Before::Known(slot.node.clone()));
            self.trace.discarded.push(path.clone());
            self.trace.touches.push(Touch { path, before, after: None, inode: None });
        }
        let overlaid: Vec<HostPath> =
            below(&self.model.paths, folder).map(|(path, _)| path.clone()).collect();
        for path in overlaid {
            let slot = self.model.paths.remove(&path);
            self.trace.undo.push((path, slot));
        }
    }
}

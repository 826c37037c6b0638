//! What earlier steps will or may do to paths, for a step that decides for itself whether that is a doubt.

use super::Paths;
use crate::HostPath;
use crate::model::{Kind, below};

impl Paths<'_, '_> {
    /// The step's verdict waits on an earlier one that changes, or may change, a path that `matters`.
    pub fn wait_for_changes_to(&mut self, matters: impl Fn(&HostPath) -> bool) {
        let doubts = self.host.model.doubts.iter().map(|(path, doubt)| (path, &doubt.step));
        let mut steps = self.host.model.writers.iter().chain(doubts);
        if let Some((_, step)) = steps.find(|(path, _)| matters(path)) {
            self.host.trace.doubt.get_or_insert_with(|| step.clone());
        }
    }

    /// The step's verdict waits on whichever earlier step writes `path`.
    pub fn wait_for_writer(&mut self, path: &HostPath) {
        if let Some(step) = self.host.model.writers.get(path) {
            self.host.trace.doubt.get_or_insert_with(|| step.clone());
        }
    }

    /// As [`Paths::wait_for_writer`], for every path below `folder` but `except`.
    pub fn wait_for_writers_below(&mut self, folder: &HostPath, except: &HostPath) {
        let doubts =
            below(&self.host.model.doubts, folder).map(|(path, doubt)| (path, &doubt.step));
        let mut steps = below(&self.host.model.writers, folder)
            .chain(doubts)
            .filter(|(path, _)| *path != except);
        if let Some((_, step)) = steps.next() {
            self.host.trace.doubt.get_or_insert_with(|| step.clone());
        }
    }

    /// Text that stands for what earlier steps write at or below `paths`: empty if they write
    /// nothing, and equal for two steps if nothing is written between them.
    pub fn pending_writes(&mut self, paths: &[&str]) -> String {
        let mut writes = String::new();
        for top in paths.iter().map(HostPath::new) {
            let slots = &self.host.model.paths;
            for (path, slot) in slots.get_key_value(&top).into_iter().chain(below(slots, &top)) {
                let digest = match slot.node.as_ref().map(|node| &node.kind) {
                    Some(Kind::File(body)) => body.digest().map(|digest| digest.to_string()),
                    _ => None,
                };
                writes += &format!("{path} {}\n", digest.unwrap_or_default());
                self.host.trace.reads.push(path.clone());
            }
        }
        writes
    }

    /// The step's verdict waits on any earlier one that may or may not write at or below `paths`.
    pub fn wait_for_possible_writes(&mut self, paths: &[&str]) {
        for top in paths.iter().map(HostPath::new) {
            let doubts = &self.host.model.doubts;
            if let Some((_, doubt)) = doubts.get_key_value(&top).or(below(doubts, &top).next()) {
                self.host.trace.doubt.get_or_insert_with(|| doubt.step.clone());
            }
        }
    }
}

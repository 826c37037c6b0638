//! What earlier steps will or may do, for a step that decides for itself whether that is a doubt.

use super::{Host, Kind, below};
use crate::HostPath;

impl Host<'_> {
    /// Text that stands for what earlier steps write at or below `paths`: empty if they write
    /// nothing, and equal for two steps if nothing is written between them.
    pub fn pending_writes(&mut self, paths: &[&str]) -> String {
        let mut writes = String::new();
        for top in paths.iter().map(HostPath::new) {
            let slots = &self.model.paths;
            for (path, slot) in slots.get_key_value(&top).into_iter().chain(below(slots, &top)) {
                let digest = match slot.node.as_ref().map(|node| &node.kind) {
                    Some(Kind::File(body)) => body.digest().map(|digest| digest.to_string()),
                    _ => None,
                };
                writes += &format!("{path} {}\n", digest.unwrap_or_default());
                self.trace.reads.push(path.clone());
            }
        }
        writes
    }

    /// The step's verdict waits on any earlier one that may or may not write at or below `paths`.
    pub fn doubt_possible_writes(&mut self, paths: &[&str]) {
        for top in paths.iter().map(HostPath::new) {
            let doubts = &self.model.doubts;
            if let Some((_, doubt)) = doubts.get_key_value(&top).or(below(doubts, &top).next()) {
                self.trace.doubt.get_or_insert_with(|| doubt.step.clone());
            }
        }
    }
}

//! What earlier steps will or may do, for a step that decides for itself whether that is a doubt.

use std::sync::Arc;

use plan_core::Value;

use super::overlay::Assumption;
use super::{Host, Kind, below};
use crate::HostPath;

impl Host<'_> {
    /// As [`Host::assumed`], but it raises no doubt. Gives the step, and its value if it is sure to act.
    pub fn foreseen(&mut self, key: &str) -> Option<(Arc<str>, Option<Value>)> {
        self.trace.keys.push(key.to_owned());
        let assumption = self.model.assumed.get(key)?;
        Some((assumption.step.clone(), assumption.value.clone()))
    }

    /// What the first step to claim `key` wanted of it, whether or not that step acts.
    pub fn first_claim(&mut self, key: String, wanted: &str) -> String {
        let first =
            self.model.claim(key, Assumption { step: "".into(), value: Some(wanted.into()) });
        first.value.as_ref().and_then(Value::as_text).unwrap_or(wanted).to_owned()
    }

    /// The step's verdict waits on `step`.
    pub fn doubt_after(&mut self, step: &str) {
        self.trace.doubt.get_or_insert_with(|| step.to_owned());
    }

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
                self.trace.doubt.get_or_insert_with(|| doubt.step.to_string());
            }
        }
    }
}

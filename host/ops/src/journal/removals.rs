//! What a deploy had made and a run has removed. It is the deploy's again if an undo brings it back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::change::PathChange;
use super::ledger::{Ledger, Owned, by_thing};
use crate::model::Thing;
use crate::operations::server::AuthorizedKey;
use crate::simulate::Prediction;

/// Every plan reads them with the ledger.
const MOST_RUNS: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    run: String,
    #[serde(with = "by_thing")]
    pub(super) things: BTreeMap<Thing, Owned>,
}

impl Ledger {
    /// `before` is the ledger as `run` found it, of which `released` came off with no step.
    pub fn note_removals(&mut self, run: &str, before: &Ledger, released: &[Thing]) {
        let released = BTreeSet::from_iter(released);
        let is_gone = |(thing, old): &(&Thing, &Owned)| {
            old.made
                && !released.contains(thing)
                && !self.things.get(thing).is_some_and(|it| it.made)
        };
        let things =
            before.things.iter().filter(is_gone).map(|(thing, it)| (thing.clone(), it.clone()));
        let removal = Removal { run: run.to_owned(), things: things.collect() };
        self.removals.push(removal);
        self.removals.retain(|it| !it.things.is_empty());
        self.removals.drain(..self.removals.len().saturating_sub(MOST_RUNS));
    }

    /// For a step of the undo of `run`, once it is booked.
    pub fn regain(&mut self, run: &str, prediction: &Prediction, changes: &[PathChange]) {
        let Some(removal) = self.removals.iter_mut().find(|it| it.run == run) else { return };
        let mut back = Vec::new();
        for PathChange { path, before, .. } in
            changes.iter().filter(|it| it.after.entry().is_some())
        {
            back.extend(before.is_none().then(|| Thing::Path(path.clone())));
            // A key comes back with its file.
            let is_in_file =
                |thing: &&Thing| AuthorizedKey::of(thing).is_some_and(|it| it.file == *path);
            let named = removal.things.keys().take_while(|it| it.path().is_none());
            back.extend(named.filter(is_in_file).cloned());
        }
        if let Some(reversal) = prediction.trace.reversal.as_deref() {
            back.extend(reversal.made.iter().map(|it| it.0.clone()));
            back.extend(reversal.inverses.iter().map(|it| it.thing.clone()));
        }
        self.things.extend(back.iter().filter_map(|thing| removal.things.remove_entry(thing)));
    }
}

//! Hosts of one run may be the same machine. Their writes to one path take turns, and one host's
//! write is no drift to another.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use plan_core::sync::lock;
use plan_ops::HostPath;
use tokio::sync::OwnedMutexGuard;

use crate::host_state::Note;

/// Holds the host that last wrote the path.
type Turn = Arc<tokio::sync::Mutex<Option<usize>>>;

#[derive(Default)]
pub struct Machines {
    turns: Mutex<HashMap<String, HashMap<HostPath, Turn>>>,
    /// The notes that earlier runs left, as any host of this run has found them.
    notes: Mutex<HashMap<String, BTreeMap<String, Note>>>,
}

pub struct Turns {
    _held: Vec<OwnedMutexGuard<Option<usize>>>,
    /// Another host of this run wrote one of the paths since this one last did.
    pub follows_another: bool,
}

impl Machines {
    /// What the hosts of this run have written on `machine` so far.
    pub fn written(&self, machine: &str) -> BTreeSet<HostPath> {
        let turns = lock(&self.turns);
        turns.get(machine).into_iter().flat_map(HashMap::keys).cloned().collect()
    }

    /// Adds to `found` those of the `planned` notes that another host of this run has cleared.
    pub fn recall_notes(
        &self,
        machine: &str,
        planned: &[String],
        found: &mut BTreeMap<String, Note>,
    ) {
        let mut machines = lock(&self.notes);
        let seen = machines.entry(machine.to_owned()).or_default();
        seen.extend(found.clone());
        found.extend(
            planned.iter().filter_map(|name| Some((name.clone(), seen.get(name)?.clone()))),
        );
    }

    /// The paths are taken in order, so two hosts cannot wait for each other.
    pub async fn take_turns(&self, machine: &str, host: usize, paths: BTreeSet<HostPath>) -> Turns {
        let (mut held, mut follows_another) = (Vec::new(), false);
        for path in paths {
            let turn = lock(&self.turns)
                .entry(machine.to_owned())
                .or_default()
                .entry(path)
                .or_default()
                .clone();
            let mut turn = turn.lock_owned().await;
            follows_another |= turn.replace(host).is_some_and(|last| last != host);
            held.push(turn);
        }
        Turns { _held: held, follows_another }
    }
}

//! Gives each step with `run_once` to the first host in the inventory that has it and can be planned.

use std::collections::{BTreeSet, HashMap};

use plan_core::{Condition, Entry, Pace};
use plan_inventory::HostId;
use tokio::sync::watch;

/// A kind, a label, the modules that it came through, and how many such steps the host has before it.
pub type Key = (String, String, Option<String>, usize);

/// A host's steps with `run_once`, by position.
pub fn keys(entries: &[Entry]) -> Vec<(usize, Key)> {
    let mut seen: HashMap<(&str, &str, Option<String>), usize> = HashMap::new();
    let once = entries.iter().enumerate().filter(|(_, entry)| entry.record.pace() == Pace::Once);
    once.map(|(position, Entry { record, origin, .. })| {
        let origin = origin.as_ref().map(|origin| origin.label());
        let count = seen.entry((record.kind(), record.label(), origin.clone())).or_default();
        *count += 1;
        (position, (record.kind().to_owned(), record.label().to_owned(), origin, *count - 1))
    })
    .collect()
}

struct Tally {
    unplanned: BTreeSet<HostId>,
    /// The first host so far that has each step.
    holders: HashMap<Key, HostId>,
}

pub struct Election(watch::Sender<Tally>);

impl Election {
    /// `hosts` must be started in inventory order.
    pub fn new(hosts: &[HostId]) -> Election {
        let unplanned = hosts.iter().copied().collect();
        Election(watch::Sender::new(Tally { unplanned, holders: HashMap::new() }))
    }

    /// Has `host` skip the steps that an earlier host runs. It waits only for earlier hosts, which
    /// were started before it, so the result does not depend on which answers first.
    pub async fn settle(&self, host: HostId, entries: &mut [Entry]) {
        for (position, key) in keys(entries) {
            let is_taken = |tally: &Tally| tally.holders.get(&key).is_some_and(|&by| by < host);
            let mut tally = self.0.subscribe();
            let decided =
                tally.wait_for(|tally| is_taken(tally) || tally.unplanned.first() == Some(&host));
            if decided.await.is_ok_and(|tally| is_taken(&tally)) {
                entries[position].when = Some(Box::new(Condition::NEVER));
            }
        }
    }

    /// `entries` is empty for a host that failed.
    pub fn finish(&self, host: HostId, entries: &[Entry]) {
        let keys = keys(entries);
        self.0.send_modify(|tally| {
            for (_, key) in keys {
                let holder = tally.holders.entry(key).or_insert(host);
                *holder = host.min(*holder);
            }
            tally.unplanned.remove(&host);
        });
    }
}

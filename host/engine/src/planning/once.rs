//! Gives each step with `run_once` to the first host in the inventory that has it and can be planned.

use std::collections::HashMap;

use plan_core::{Condition, Entry, Pace};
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

/// Hosts are named by their place in the selection.
struct Tally {
    planned: Vec<bool>,
    first_unplanned: usize,
    /// The first host so far that has each step.
    holders: HashMap<Key, usize>,
}

pub struct Election(watch::Sender<Tally>);

impl Election {
    pub fn new(hosts: usize) -> Election {
        let tally =
            Tally { planned: vec![false; hosts], first_unplanned: 0, holders: HashMap::new() };
        Election(watch::Sender::new(tally))
    }

    /// Has `host` skip the steps that an earlier host runs. It waits only for earlier hosts, which
    /// were started before it, so the result does not depend on which answers first.
    pub async fn settle(&self, host: usize, entries: &mut [Entry]) {
        for (position, key) in keys(entries) {
            let is_taken = |tally: &Tally| tally.holders.get(&key).is_some_and(|&by| by < host);
            let mut tally = self.0.subscribe();
            let decided = tally.wait_for(|tally| is_taken(tally) || tally.first_unplanned >= host);
            if decided.await.is_ok_and(|tally| is_taken(&tally)) {
                entries[position].when = Some(Box::new(Condition::NEVER));
            }
        }
    }

    /// `entries` is empty for a host that failed.
    pub fn finish(&self, host: usize, entries: &[Entry]) {
        let keys = keys(entries);
        self.0.send_modify(|tally| {
            for (_, key) in keys {
                let holder = tally.holders.entry(key).or_insert(host);
                *holder = host.min(*holder);
            }
            tally.planned[host] = true;
            while tally.planned.get(tally.first_unplanned) == Some(&true) {
                tally.first_unplanned += 1;
            }
        });
    }
}

//! Gives each step with `run_once` to the first host in the inventory that has it and can be planned.

use std::collections::{BTreeSet, HashMap};

use plan_core::{Condition, Diagnostic, Digest, Entry, Pace};
use plan_inventory::HostId;
use plan_sandbox::Level;
use tokio::sync::watch;

use crate::Message;

/// Stands for a kind, a label, the modules that the step came through, and how many such steps the
/// host has before it. Lists of hosts to retry hold it.
pub type Key = String;

/// A step with `run_once` that has had its turn.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct OnceStep {
    pub key: Key,
    pub label: String,
}

/// A host's steps with `run_once`, by position.
pub fn keys(entries: &[Entry]) -> Vec<(usize, Key)> {
    let mut seen: HashMap<(&str, &str, Option<String>), usize> = HashMap::new();
    let once = entries.iter().enumerate().filter(|(_, entry)| entry.record.pace() == Pace::Once);
    once.map(|(position, Entry { record, origin, .. })| {
        let origin = origin.as_ref().map(|origin| origin.label());
        let count = seen.entry((record.kind(), record.label(), origin.clone())).or_default();
        *count += 1;
        let parts =
            [record.kind(), record.label(), &origin.unwrap_or_default(), &count.to_string()];
        (position, Digest::of(parts.join("\0").as_bytes()).short())
    })
    .collect()
}

struct Tally {
    unplanned: BTreeSet<HostId>,
    /// The first host so far that has each step.
    holders: HashMap<Key, HostId>,
}

pub struct Election {
    tally: watch::Sender<Tally>,
    /// The steps that no host gets, since the run that is being retried has done them.
    done: BTreeSet<Key>,
}

impl Election {
    /// `hosts` must be started in inventory order.
    pub fn new(hosts: &[HostId], done: BTreeSet<Key>) -> Election {
        let unplanned = hosts.iter().copied().collect();
        Election { tally: watch::Sender::new(Tally { unplanned, holders: HashMap::new() }), done }
    }

    /// Says which of a host's steps are left out as done.
    pub fn remarks(&self, entries: &[Entry]) -> Vec<Message> {
        let done = keys(entries).into_iter().filter(|(_, key)| self.done.contains(key));
        let remark = |(position, _): (usize, Key)| {
            let label = entries[position].record.label();
            let text =
                format!("\"{label}\" is left out: it ran once in the run that is being retried");
            Message { level: Level::Info, text: Diagnostic::new(text) }
        };
        done.map(remark).collect()
    }

    /// Has `host` skip the steps that an earlier host runs. It waits only for earlier hosts, which
    /// were started before it, so the result does not depend on which answers first.
    pub async fn settle(&self, host: HostId, entries: &mut [Entry]) {
        for (position, key) in keys(entries) {
            let is_taken = |tally: &Tally| {
                self.done.contains(&key) || tally.holders.get(&key).is_some_and(|&by| by < host)
            };
            let mut tally = self.tally.subscribe();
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
        self.tally.send_modify(|tally| {
            for (_, key) in keys {
                let holder = tally.holders.entry(key).or_insert(host);
                *holder = host.min(*holder);
            }
            tally.unplanned.remove(&host);
        });
    }
}

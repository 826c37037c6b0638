//! Decides which entries of different hosts should stand in one row.
//!
//! A name that no host uses twice is one node, whatever its arguments. Where a host repeats a name,
//! as a loop does, a node is the n-th use of the same arguments, so that equal work lines up.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Entry, Member, Record, Source};

pub type NodeId = usize;

pub struct Node {
    pub row_key: u32,
    /// Emptied once they have all reached it.
    pub members: Vec<Member>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    /// Narrow, since there is a slot for every step of every host.
    node: u32,
    pub source: u32,
}

impl Slot {
    pub fn node(self) -> NodeId {
        self.node as NodeId
    }
}

pub struct Graph {
    pub nodes: Vec<Node>,
    /// For each host, one for each entry.
    pub slots: Vec<Vec<Slot>>,
    /// For each distinct source, its place in source order.
    pub source_ranks: Vec<u32>,
}

struct RowKey {
    last_host: u32,
    repeated: bool,
    node: Option<NodeId>,
}

impl Graph {
    pub fn new(sequences: &[&[Entry]]) -> Graph {
        let (mut keys, keys_of_entries) = row_keys(sequences);
        let mut nodes: Vec<Node> = Vec::new();
        let mut repeats: FxHashMap<(&Arc<Record>, u32), NodeId> = FxHashMap::default();
        let mut sources = Sources::default();
        let mut slots = Vec::with_capacity(sequences.len());
        for (host, (entries, keys_of_host)) in (0..).zip(sequences.iter().zip(keys_of_entries)) {
            let mut uses: FxHashMap<&Arc<Record>, u32> = FxHashMap::default();
            let mut slots_of_host = Vec::with_capacity(entries.len());
            for (position, (entry, row_key)) in (0..).zip(entries.iter().zip(keys_of_host)) {
                let Entry { record, source, .. } = entry;
                let mut add = || {
                    nodes.push(Node { row_key, members: Vec::new() });
                    nodes.len() - 1
                };
                let key = &mut keys[row_key as usize];
                let node = if key.repeated {
                    let count = uses.entry(record).and_modify(|count| *count += 1).or_default();
                    *repeats.entry((record, *count)).or_insert_with(add)
                } else {
                    *key.node.get_or_insert_with(&mut add)
                };
                nodes[node].members.push(Member { host, position });
                slots_of_host.push(Slot { node: node as u32, source: sources.number(source) });
            }
            slots.push(slots_of_host);
        }
        Graph { nodes, slots, source_ranks: sources.ranks() }
    }
}

/// Numbers each kind and name, and gives each entry's number.
fn row_keys(sequences: &[&[Entry]]) -> (Vec<RowKey>, Vec<Vec<u32>>) {
    let mut keys: Vec<RowKey> = Vec::new();
    let mut numbers: FxHashMap<&str, u32> = FxHashMap::default();
    let mut of_entries = Vec::with_capacity(sequences.len());
    for (host, entries) in (0..).zip(sequences) {
        let mut of_host = Vec::with_capacity(entries.len());
        for entry in *entries {
            let number = *numbers.entry(entry.record.row_key()).or_insert_with(|| {
                keys.push(RowKey { last_host: u32::MAX, repeated: false, node: None });
                keys.len() as u32 - 1
            });
            let key = &mut keys[number as usize];
            key.repeated |= std::mem::replace(&mut key.last_host, host) == host;
            of_host.push(number);
        }
        of_entries.push(of_host);
    }
    (keys, of_entries)
}

#[derive(Default)]
struct Sources<'a> {
    numbers: FxHashMap<*const Source, u32>,
    all: Vec<&'a Source>,
}

impl<'a> Sources<'a> {
    fn number(&mut self, source: &'a Arc<Source>) -> u32 {
        *self.numbers.entry(Arc::as_ptr(source)).or_insert_with(|| {
            self.all.push(source);
            self.all.len() as u32 - 1
        })
    }

    fn ranks(self) -> Vec<u32> {
        let mut sorted = self.all.clone();
        sorted.sort();
        self.all
            .iter()
            .map(|source| sorted.partition_point(|other| other < source) as u32)
            .collect()
    }
}

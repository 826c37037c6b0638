//! Decides which steps of different hosts should stand in one row.
//!
//! A name that no host uses twice is one node, whatever its arguments. Where a host repeats a name,
//! as a loop does, a node is the n-th use of the same arguments, so that equal work lines up.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Member, Record, Source, Step};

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
    /// For each host, one for each step.
    pub slots: Vec<Vec<Slot>>,
    /// For each distinct source, its place in source order.
    pub source_ranks: Vec<u32>,
}

struct RowKey {
    last_host: u32,
    uses: usize,
    repeated: bool,
    node: Option<NodeId>,
}

impl Graph {
    pub fn new(sequences: &[&[Step]]) -> Graph {
        let mut sources = Sources::default();
        let (mut keys, mut slots) = row_keys(sequences, &mut sources);
        let mut nodes: Vec<Node> = Vec::new();
        let mut repeats: FxHashMap<(&Arc<Record>, u32), NodeId> = FxHashMap::default();
        for (host, (steps, slots)) in (0..).zip(sequences.iter().zip(&mut slots)) {
            let mut uses: FxHashMap<&Arc<Record>, u32> = FxHashMap::default();
            for (position, (Step { record, .. }, slot)) in (0..).zip(steps.iter().zip(slots)) {
                let row_key = slot.node;
                let mut add = |size: usize| {
                    nodes.push(Node { row_key, members: Vec::with_capacity(size) });
                    nodes.len() - 1
                };
                let key = &mut keys[row_key as usize];
                let node = if key.repeated {
                    let count = uses.entry(record).and_modify(|count| *count += 1).or_default();
                    *repeats.entry((record, *count)).or_insert_with(|| add(1))
                } else {
                    *key.node.get_or_insert_with(|| add(key.uses))
                };
                nodes[node].members.push(Member { host, position });
                slot.node = node as u32;
            }
        }
        Graph { nodes, slots, source_ranks: sources.ranks() }
    }
}

/// Numbers each kind and name. Each slot has that number where its node will be.
fn row_keys<'a>(
    sequences: &[&'a [Step]],
    sources: &mut Sources<'a>,
) -> (Vec<RowKey>, Vec<Vec<Slot>>) {
    let mut keys: Vec<RowKey> = Vec::new();
    let mut numbers: FxHashMap<&str, u32> = FxHashMap::default();
    let mut of_hosts = Vec::with_capacity(sequences.len());
    for (host, steps) in (0..).zip(sequences) {
        let mut of_host = Vec::with_capacity(steps.len());
        for step in *steps {
            let number = *numbers.entry(step.record.row_key()).or_insert_with(|| {
                keys.push(RowKey { last_host: u32::MAX, uses: 0, repeated: false, node: None });
                keys.len() as u32 - 1
            });
            let key = &mut keys[number as usize];
            key.uses += 1;
            key.repeated |= std::mem::replace(&mut key.last_host, host) == host;
            of_host.push(Slot { node: number, source: sources.number(&step.source) });
        }
        of_hosts.push(of_host);
    }
    (keys, of_hosts)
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
        let rank = |source| sorted.partition_point(|other| *other < source) as u32;
        self.all.into_iter().map(rank).collect()
    }
}

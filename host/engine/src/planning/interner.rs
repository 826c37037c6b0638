//! Shares equal records, sources and details between hosts, so that memory follows what is distinct.
//! Each worker has its own, so none waits for a lock. The merge does not depend on it.

use std::hash::Hash;
use std::sync::Arc;

use plan_core::{Detail, Record, Source};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Interner {
    records: FxHashSet<Arc<Record>>,
    sources: FxHashSet<Arc<Source>>,
    details: FxHashSet<Arc<Detail>>,
}

fn share<T: Eq + Hash>(known: &mut FxHashSet<Arc<T>>, value: Arc<T>) -> Arc<T> {
    known.get(&value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value
    })
}

impl Interner {
    pub fn record(&mut self, record: Record) -> Arc<Record> {
        self.records
            .get(&record)
            .cloned()
            .unwrap_or_else(|| share(&mut self.records, Arc::new(record)))
    }

    pub fn source(&mut self, source: &Source) -> Arc<Source> {
        self.sources
            .get(source)
            .cloned()
            .unwrap_or_else(|| share(&mut self.sources, Arc::new(source.clone())))
    }

    pub fn detail(&mut self, detail: Arc<Detail>) -> Arc<Detail> {
        share(&mut self.details, detail)
    }
}

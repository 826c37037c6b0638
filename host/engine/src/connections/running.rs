//! The commands and uploads that hosts are busy with, so that one that takes long can be named.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use plan_core::sync::lock;
use plan_transport::Watcher;

#[derive(Clone)]
pub struct Running {
    pub host: Arc<str>,
    /// A step's label, or a command.
    pub what: String,
    pub since: Instant,
}

#[derive(Default)]
pub struct Registry {
    next_id: AtomicU64,
    running: Mutex<HashMap<u64, Running>>,
}

impl Registry {
    pub fn list(&self) -> Vec<Running> {
        lock(&self.running).values().cloned().collect()
    }

    /// Lists a script from when it begins until it ends.
    pub fn watcher(self: &Arc<Registry>, host: &Arc<str>, what: &str) -> Box<dyn Watcher> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        Box::new(Listing { registry: self.clone(), id, host: host.clone(), what: what.to_owned() })
    }
}

struct Listing {
    registry: Arc<Registry>,
    id: u64,
    host: Arc<str>,
    what: String,
}

impl Watcher for Listing {
    fn began(&mut self) {
        let (host, what) = (self.host.clone(), std::mem::take(&mut self.what));
        lock(&self.registry.running).insert(self.id, Running { host, what, since: Instant::now() });
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        lock(&self.registry.running).remove(&self.id);
    }
}

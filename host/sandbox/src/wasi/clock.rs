//! A virtual clock. It starts at the run's start time, and a sleep moves it on without waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};

use super::Wasi;

/// Some runtimes take a monotonic time of zero for a broken clock.
const ORIGIN: u64 = 1_000_000_000;

pub struct Clock {
    start: Duration,
    monotonic: Arc<AtomicU64>,
}

impl Clock {
    pub fn new(start: SystemTime) -> Clock {
        let start = start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Clock { start, monotonic: Arc::new(AtomicU64::new(ORIGIN)) }
    }

    pub fn start_nanos(&self) -> u64 {
        u64::try_from(self.start.as_nanos()).unwrap_or(u64::MAX)
    }

    fn monotonic(&self) -> u64 {
        self.monotonic.load(Ordering::Relaxed)
    }
}

struct Alarm {
    monotonic: Arc<AtomicU64>,
    deadline: u64,
}

#[wasmtime_wasi::async_trait]
impl Pollable for Alarm {
    async fn ready(&mut self) {
        self.monotonic.fetch_max(self.deadline, Ordering::Relaxed);
    }
}

impl wall_clock::Host for Wasi {
    fn now(&mut self) -> Result<wall_clock::Datetime> {
        let now = self.clock.start + Duration::from_nanos(self.clock.monotonic() - ORIGIN);
        Ok(wall_clock::Datetime { seconds: now.as_secs(), nanoseconds: now.subsec_nanos() })
    }

    fn resolution(&mut self) -> Result<wall_clock::Datetime> {
        Ok(wall_clock::Datetime { seconds: 0, nanoseconds: 1 })
    }
}

impl monotonic_clock::Host for Wasi {
    fn now(&mut self) -> Result<u64> {
        Ok(self.clock.monotonic())
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, deadline: u64) -> Result<Resource<DynPollable>> {
        let alarm = self.table.push(Alarm { monotonic: self.clock.monotonic.clone(), deadline })?;
        subscribe(&mut self.table, alarm)
    }

    fn subscribe_duration(&mut self, duration: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_instant(self.clock.monotonic().saturating_add(duration))
    }
}

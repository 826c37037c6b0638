//! What the controller may spend on reading one of a guest's archives or folders.

use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use crate::Limits;

pub struct Budget {
    time: Duration,
    memory: u64,
    start: Instant,
    bytes: Cell<u64>,
}

impl Budget {
    pub fn new(limits: &Limits) -> Budget {
        let (time, memory) = (limits.time, limits.memory);
        Budget { time, memory, start: Instant::now(), bytes: Cell::new(0) }
    }

    pub fn unlimited() -> Budget {
        Budget::new(&Limits { time: Duration::MAX, memory: u64::MAX, ..Limits::default() })
    }

    /// The most that one buffer may take, such as a decoder's window.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// Counts bytes that are unpacked or held, and looks at the time.
    pub fn spend(&self, bytes: u64) -> io::Result<()> {
        self.bytes.set(self.bytes.get().saturating_add(bytes));
        match self.bytes.get() > self.memory || self.start.elapsed() > self.time {
            true => Err(io::ErrorKind::QuotaExceeded.into()),
            false => Ok(()),
        }
    }
}

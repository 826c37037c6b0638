//! What the controller may spend on reading one of a guest's archives or folders.

use std::cell::Cell;
use std::io;
use std::time::Duration;

use plan_core::Result;

use crate::stopwatch::{thread_time, unmetered};
use crate::{Cost, Limits};

pub struct Budget {
    limits: Limits,
    /// Bytes that cost nothing, nor does the time that they take.
    free: Cell<u64>,
    start: Cell<Duration>,
    cost: Cell<Cost>,
}

impl Budget {
    /// Stops `read` at the limits. It is done once for all hosts, so it is not charged here: each
    /// guest that uses the result pays the cost.
    pub fn run<T>(
        limits: &Limits,
        name: &str,
        read: impl FnOnce(&Budget) -> Result<T>,
    ) -> Result<(T, Cost)> {
        unmetered(|| {
            let (free, cost) = Default::default();
            let budget = Budget { limits: limits.clone(), free, start: thread_time().into(), cost };
            let result = read(&budget);
            limits
                .check_reading(budget.cost.get())
                .map_err(|error| error.context(format!("`{name}`")))?;
            Ok((result?, budget.cost.get()))
        })
    }

    pub fn waive(&self, bytes: u64) {
        self.free.set(bytes);
    }

    /// The most that one buffer may take, such as a decoder's window.
    pub fn memory(&self) -> u64 {
        self.limits.memory
    }

    /// Counts bytes that are unpacked or held, and looks at the time.
    pub fn spend(&self, bytes: u64) -> io::Result<()> {
        let free = self.free.get();
        if free > 0 {
            self.free.set(free.saturating_sub(bytes));
            if bytes < free {
                return Ok(());
            }
            self.start.set(thread_time());
        }
        let memory = self.cost.get().memory.saturating_add(bytes - free);
        self.cost.set(Cost { time: thread_time().saturating_sub(self.start.get()), memory });
        self.limits.check_reading(self.cost.get()).map_err(|_| io::ErrorKind::QuotaExceeded.into())
    }
}

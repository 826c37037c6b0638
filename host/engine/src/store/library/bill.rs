//! What one guest owes, on one host, for the archives and folders that it names.

use std::collections::BTreeSet;
use std::time::Duration;

use plan_core::{Diagnostic, Digest};
use plan_sandbox::{Cost, Limits, Stopwatch};

/// A call that costs less is shared between hosts without being charged, which is much quicker.
const TRIFLE: Duration = Duration::from_millis(2);

/// An archive or a folder that has been read, once for all hosts.
#[derive(Clone, Copy)]
pub struct Reading {
    pub digest: Digest,
    pub(super) cost: Cost,
    /// No other reading of its library has this one.
    pub(super) number: usize,
}

impl Reading {
    pub fn is_free(&self) -> bool {
        self.cost.memory == 0 && self.cost.time < TRIFLE
    }
}

#[derive(Clone, Default)]
pub struct Bill {
    paid: BTreeSet<usize>,
    unpacked: u64,
}

impl Bill {
    pub fn add(
        &mut self,
        Reading { cost, number, .. }: Reading,
        stopwatch: &Stopwatch,
        limits: &Limits,
    ) -> Result<(), Diagnostic> {
        if self.paid.insert(number) {
            stopwatch.add(cost.time);
            self.unpacked += cost.memory;
        }
        limits.check_reading(Cost { time: stopwatch.used(), memory: self.unpacked })
    }
}

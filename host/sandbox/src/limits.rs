//! What one host's instance may use, and the meter that holds it to that.

use std::time::Duration;

use plan_core::{Diagnostic, text};
use wasmtime::ResourceLimiter;

#[derive(Clone, Debug)]
pub struct Limits {
    /// Time spent computing. Waiting for a fact is free.
    pub time: Duration,
    pub memory: u64,
    /// Operations, sections and facts together.
    pub records: u64,
    pub record_bytes: u64,
    pub nesting: u32,
    pub log_bytes: u64,
}

impl Limits {
    /// Trees are walked by recursion, so no setting may go deeper than a thread's stack allows.
    pub const DEEPEST: u32 = 500;

    pub fn check_record_bytes(&self, bytes: u64) -> Result<(), Diagnostic> {
        if bytes > self.record_bytes { Err(self.too_many_bytes()) } else { Ok(()) }
    }

    pub(crate) fn too_many_bytes(&self) -> Diagnostic {
        exceeded(
            format!("made more than {} of records", text::size(self.record_bytes)),
            "record_bytes",
        )
    }
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            time: Duration::from_secs(20),
            memory: 1 << 30,
            records: 100_000,
            record_bytes: 256 << 20,
            nesting: 64,
            log_bytes: 1 << 20,
        }
    }
}

/// The error for a limit that was passed. `key` is its name in `plan.toml`.
pub(crate) fn exceeded(what: String, key: &str) -> Diagnostic {
    Diagnostic::new(format!("the deploy {what}")).hint(format!(
        "if that is meant, raise the limit with `--max-{}`, or `{key}` under [limits] in plan.toml",
        key.replace('_', "-")
    ))
}

pub(crate) fn too_much_log(limit: u64) -> Diagnostic {
    exceeded(format!("logged more than {}", text::size(limit)), "log_bytes")
}

pub(crate) struct Meter {
    pub limits: Limits,
    memory: u64,
    records: u64,
    record_bytes: u64,
    log_bytes: u64,
}

impl Meter {
    pub fn new(limits: Limits) -> Meter {
        Meter { limits, memory: 0, records: 0, record_bytes: 0, log_bytes: 0 }
    }

    pub fn record(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.records += 1;
        self.record_bytes += bytes as u64;
        if self.records > self.limits.records {
            let what = format!("made more than {} records", self.limits.records);
            return Err(exceeded(what, "records"));
        }
        self.limits.check_record_bytes(self.record_bytes)
    }

    pub fn log(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.log_bytes += bytes as u64;
        if self.log_bytes > self.limits.log_bytes {
            return Err(too_much_log(self.limits.log_bytes));
        }
        Ok(())
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes as u64);
        if self.memory > self.limits.memory {
            let what = format!("needed more than {} of memory", text::size(self.limits.memory));
            return Err(exceeded(what, "memory").into());
        }
        Ok(true)
    }
}

/// All of an instance's memories and tables draw on one allowance.
impl ResourceLimiter for Meter {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to - from)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((to - from).saturating_mul(size_of::<usize>()))
    }
}

//! Inside a helper: holds its work to an allowance.

use std::os::unix::process::parent_id;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::time::ClockId;

use super::{OUT_OF_TIME, allocator};
use crate::Cost;
use crate::stopwatch::{TICK, read_clock};

/// In nanoseconds of the process's processor time.
static DEADLINE: AtomicU64 = AtomicU64::new(u64::MAX);

/// Gives what `work` cost. The helper exits as soon as that passes `allowance`.
pub fn metered<T>(allowance: Cost, work: impl FnOnce() -> T) -> (T, Cost) {
    let start = read_clock(ClockId::ProcessCPUTime);
    let deadline = start.saturating_add(allowance.time).as_nanos();
    DEADLINE.store(deadline.try_into().unwrap_or(u64::MAX), Relaxed);
    let (result, memory) = allocator::within(allowance.memory, work);
    DEADLINE.store(u64::MAX, Relaxed);
    (result, Cost { time: read_clock(ClockId::ProcessCPUTime).saturating_sub(start), memory })
}

/// Exits at the deadline, or once `plan` has gone.
pub(super) fn watch() -> ! {
    // A template can overflow the stack, which is no reason to write a core file.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let parent = parent_id();
    loop {
        std::thread::sleep(TICK);
        let now = read_clock(ClockId::ProcessCPUTime);
        if now > Duration::from_nanos(DEADLINE.load(Relaxed)) || parent_id() != parent {
            std::process::exit(OUT_OF_TIME);
        }
    }
}

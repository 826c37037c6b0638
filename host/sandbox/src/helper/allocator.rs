//! Counts what a helper allocates, and ends it at its limit. The system's own limits will not do:
//! they count what an allocator reserves, and not every system enforces them.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

/// A thread adds to the total once it has this much, so that threads seldom queue for it.
const STEP: i64 = 64 << 10;

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static HELD: AtomicI64 = AtomicI64::new(0);
static PEAK: AtomicI64 = AtomicI64::new(0);
static CEILING: AtomicI64 = AtomicI64::new(i64::MAX);

thread_local! {
    static UNCOUNTED: Cell<i64> = const { Cell::new(0) };
}

/// The binary's global allocator must be one of these. Outside a helper it counts nothing.
pub struct Metered<A>(pub A);

// SAFETY: every call goes to `A` as it came, and counting neither allocates nor unwinds.
#[allow(unsafe_code)]
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as i64 - layout.size() as i64);
        unsafe { self.0.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as i64));
        unsafe { self.0.dealloc(block, layout) }
    }
}

#[inline(always)]
fn count(bytes: i64) {
    if IS_COUNTING.load(Relaxed) {
        add(bytes);
    }
}

#[cold]
fn add(bytes: i64) {
    let bytes = UNCOUNTED.replace(0).saturating_add(bytes);
    if bytes.abs() < STEP {
        return UNCOUNTED.set(bytes);
    }
    let held = HELD.fetch_add(bytes, Relaxed).saturating_add(bytes);
    PEAK.fetch_max(held, Relaxed);
    if held > CEILING.load(Relaxed) {
        // Exiting may allocate.
        IS_COUNTING.store(false, Relaxed);
        std::process::exit(super::OUT_OF_MEMORY);
    }
}

/// What this helper has allocated and not freed, since it began its first work.
pub fn held_memory() -> u64 {
    HELD.load(Relaxed).max(0) as u64
}

/// Also gives the most that `work` held at once.
pub(super) fn within<T>(limit: u64, work: impl FnOnce() -> T) -> (T, u64) {
    let before = HELD.load(Relaxed);
    PEAK.store(before, Relaxed);
    CEILING.store(before.saturating_add_unsigned(limit), Relaxed);
    IS_COUNTING.store(true, Relaxed);
    let result = work();
    CEILING.store(i64::MAX, Relaxed);
    (result, PEAK.load(Relaxed).abs_diff(before))
}

//! Pauses between tries.

use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// Polling that slows down, up to a limit of time.
pub struct Patience {
    started: Instant,
    limit: Duration,
}

impl Patience {
    pub fn new(limit: Duration) -> Patience {
        Patience { started: Instant::now(), limit }
    }

    /// False, at once, when the time is up.
    pub async fn pause(&self) -> bool {
        let waited = self.started.elapsed();
        let Some(left) = self.limit.checked_sub(waited) else { return false };
        tokio::time::sleep((waited / 4).clamp(FIRST_PAUSE, Duration::from_secs(5)).min(left)).await;
        true
    }

    /// False, at once, when less than that is left.
    pub async fn pause_for(&self, pause: Duration) -> bool {
        let fits = self.started.elapsed() + pause <= self.limit;
        if fits {
            tokio::time::sleep(pause).await;
        }
        fits
    }
}

/// Doubling pauses with jitter, so that throttled calls do not all come back together.
pub struct Backoff {
    done: u32,
    retries: u32,
}

impl Backoff {
    pub fn new(retries: u32) -> Backoff {
        Backoff { done: 0, retries }
    }

    /// False, at once, when no try is left.
    pub async fn pause(&mut self) -> bool {
        if self.done == self.retries {
            return false;
        }
        let pause = (FIRST_PAUSE * (2 << self.done.min(8))).min(Duration::from_secs(20));
        let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
        self.done += 1;
        tokio::time::sleep(pause.mul_f64(0.5 + jitter / 2.0)).await;
        true
    }
}

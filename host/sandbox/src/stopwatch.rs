//! Counts a guest's computing time: only while it is being polled, so waiting for a host or a core
//! is free, and without what the modules that it calls take, since they have limits of their own.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::engine::TICK;

/// Holds the nanoseconds of the current poll that were not the guest's own.
#[derive(Clone, Default)]
pub struct Stopwatch(Arc<AtomicU64>);

impl Stopwatch {
    /// Adds to `used`, and gives `None` once that is past `limit`.
    pub async fn within<T>(
        &self,
        limit: Duration,
        used: &mut Duration,
        call: impl Future<Output = T>,
    ) -> Option<T> {
        let mut call = pin!(call);
        poll_fn(|context| {
            if *used > limit {
                return Poll::Ready(None);
            }
            let start = Instant::now();
            let poll = call.as_mut().poll(context);
            let away = Duration::from_nanos(self.0.swap(0, Ordering::Relaxed));
            // A guest yields at every tick. A longer poll was `plan` hashing a file, or being suspended.
            *used += start.elapsed().saturating_sub(away).min(TICK * 5);
            // On a busy machine a late tick could otherwise let it finish past its limit.
            poll.map(|result| (*used <= limit).then_some(result))
        })
        .await
    }

    pub async fn without<T>(&self, call: impl Future<Output = T>) -> T {
        let mut call = pin!(call);
        poll_fn(|context| {
            let start = Instant::now();
            let poll = call.as_mut().poll(context);
            self.0.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
            poll
        })
        .await
    }
}

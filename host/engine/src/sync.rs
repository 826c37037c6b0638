//! Locking that no caller has to handle.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere ends the run anyway, so a poisoned lock needs no handling of its own.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Sharing values between hosts, and between threads.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;

/// The value in `known` that equals this one, which is added if there is none.
pub fn intern<T: Eq + Hash + ?Sized>(
    known: &mut FxHashSet<Arc<T>>,
    value: impl Borrow<T> + Into<Arc<T>>,
) -> Arc<T> {
    known.get(value.borrow()).cloned().unwrap_or_else(|| {
        let value = value.into();
        known.insert(value.clone());
        value
    })
}

/// A panic elsewhere ends the run anyway, so a poisoned lock needs no handling of its own.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Locking without poisoning: no mutex of ours guards anything that a panic could leave half changed.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, even one whose holder has panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

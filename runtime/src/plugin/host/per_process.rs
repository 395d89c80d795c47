//! A value that a forked child does not share with its parent.
//!
//! Only the thread that calls `fork` exists in the child. The parent's workers would never answer
//! there, and a lock that another thread held would never be released. So the child makes a value of
//! its own, and neither uses nor drops its parent's.

use std::marker::PhantomData;
use std::process;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// Null, or a box with the value and the id of the process that made it.
pub(super) struct PerProcess<T>(AtomicPtr<(u32, T)>, PhantomData<T>);

impl<T: Send + Sync> PerProcess<T> {
    pub(super) const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    /// This process's value. `make` is told whether it replaces that of a parent.
    pub(super) fn get_or_init(&self, make: impl Fn(bool) -> T) -> &T {
        let id = process::id();
        loop {
            let current = self.0.load(Acquire);
            // SAFETY: a box that has been stored is freed only when `self` is dropped.
            if let Some((_, value)) = unsafe { current.as_ref() }.filter(|it| it.0 == id) {
                return value;
            }
            let new = Box::into_raw(Box::new((id, make(!current.is_null()))));
            if self.0.compare_exchange(current, new, AcqRel, Acquire).is_err() {
                // SAFETY: another thread was first, so nobody else has seen this box.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let current = *self.0.get_mut();
        // SAFETY: the pointer is null or a box, and no reference to its value is left.
        unsafe {
            if current.as_ref().is_some_and(|it| it.0 == process::id()) {
                drop(Box::from_raw(current));
            }
        }
    }
}

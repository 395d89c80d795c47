//! The traits that every plugin implements, and the types in their signatures.
//!
//! A plugin only translates calls. Sizes, ranges, types, ownership and ordering are checked above
//! it, and it never sees an empty allocation, copy or grid.

use std::ops::Range;
use std::time::Duration;

use crate::abi::Kernel;
use crate::{Backend, Error, Facts, Grid, Result};

/// The most parameters of a kernel, hidden ones included.
pub(crate) const MAX_SLOTS: usize = 128;

/// A driver's opaque handle to a stream, event, module, function or context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Handle(pub(crate) usize);

impl Handle {
    pub(crate) fn of<T>(pointer: *mut T) -> Self {
        Self(pointer.expose_provenance())
    }

    pub(crate) fn pointer<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

/// The memory space of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Device,
    /// Page-locked host memory, which the device can reach too.
    Pinned,
}

/// A block of memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Memory {
    /// Its address for the device.
    pub(crate) address: u64,
    /// Its address for the host, if it is pinned.
    pub(crate) host: Option<Handle>,
    pub(crate) bytes: usize,
}

/// The direction of a copy, with its source and destination.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    ToDevice { from: *const u8, to: u64 },
    ToHost { from: u64, to: *mut u8 },
    Within { from: u64, to: u64 },
}

/// A kernel that is ready to launch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Loaded {
    pub(crate) module: Handle,
    pub(crate) function: Handle,
}

/// The calling thread's settings in a driver, which [`Plugin::enter`] changes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreadState {
    /// The context or device that was current, if it was another one.
    pub(crate) current: Option<Handle>,
    pub(crate) capture_mode: u32,
}

/// What a failure means for the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Severity {
    Recoverable,
    OutOfMemory,
    /// The context is lost.
    Fatal,
}

/// A call that failed, with the driver's message.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) call: &'static str,
    pub(crate) reason: String,
    pub(crate) severity: Severity,
}

impl Failure {
    #[cold]
    pub(crate) fn new(call: &'static str, reason: impl ToString, severity: Severity) -> Box<Self> {
        Box::new(Self { call, reason: reason.to_string(), severity })
    }

    pub(crate) fn no_memory(bytes: usize) -> Box<Self> {
        let reason = format_args!("{bytes} bytes were refused; check limits such as `ulimit -v`");
        Self::new("allocation", reason, Severity::OutOfMemory)
    }

    pub(crate) fn into_error(self, backend: Backend) -> Error {
        let Self { call, reason, severity } = self;
        match severity {
            Severity::OutOfMemory => Error::CallOutOfMemory { backend, call, reason },
            _ => Error::Driver { backend, call, reason },
        }
    }
}

/// A plugin's result. The failure is boxed, so that success is returned in a register.
pub(crate) type Outcome<T = ()> = Result<T, Box<Failure>>;

/// What each thread does with the pieces of a range that it takes. It fails only before the first.
pub(crate) type Work<'a> = dyn Fn(&mut dyn Iterator<Item = Range<usize>>) -> Outcome + Sync + 'a;

/// A GPU vendor's library, loaded and initialised.
pub(crate) trait Driver: Sync {
    fn count(&self) -> Outcome<u32>;
    fn facts(&self, ordinal: u32) -> Outcome<Facts>;
    fn open(&'static self, ordinal: u32) -> Outcome<Box<dyn Plugin>>;
}

/// One open device.
///
/// # Safety
///
/// Every method is called between `enter` and `leave`. The unsafe ones need handles that came from
/// this plugin and are alive, and memory that stays valid until the work is done.
pub(crate) trait Plugin: Send + Sync {
    /// Makes the device current on this thread, and relaxes the thread's capture mode. In any other
    /// mode, allocating or waiting would invalidate a graph capture, even one on another thread.
    /// It returns what `leave` must put back. The host has nothing to change.
    fn enter(&self) -> Outcome<Option<ThreadState>> {
        Ok(None)
    }

    unsafe fn leave(&self, _previous: ThreadState) -> Outcome {
        Ok(())
    }

    /// Whether the driver has given the device this address. In host memory, that means it is pinned.
    fn is_mapped(&self, _address: u64) -> Outcome<bool> {
        Ok(true)
    }

    /// Whether a kernel can also use host memory that is not mapped.
    fn reaches_pageable(&self) -> bool {
        true
    }

    /// The driver's number for the graph capture that a stream is in, if it is in one.
    unsafe fn capture_id(&self, _stream: Handle) -> Outcome<Option<u64>> {
        Ok(None)
    }

    /// Waits for all the work on the device, whoever enqueued it.
    fn synchronize(&self) -> Outcome;

    fn available_bytes(&self) -> Outcome<u64>;
    fn allocate(&self, space: Space, bytes: usize) -> Outcome<Memory>;
    unsafe fn free(&self, memory: Memory) -> Outcome;
    unsafe fn copy(&self, stream: Handle, route: Route, bytes: usize) -> Outcome;
    unsafe fn fill(&self, stream: Handle, address: u64, word: u32, words: usize) -> Outcome;

    fn create_stream(&self) -> Outcome<Handle>;
    unsafe fn destroy_stream(&self, stream: Handle) -> Outcome;
    unsafe fn synchronize_stream(&self, stream: Handle) -> Outcome;

    fn create_event(&self, timed: bool) -> Outcome<Handle>;
    unsafe fn destroy_event(&self, event: Handle) -> Outcome;
    unsafe fn record(&self, stream: Handle, event: Handle) -> Outcome;
    unsafe fn wait(&self, stream: Handle, event: Handle) -> Outcome;
    unsafe fn is_done(&self, event: Handle) -> Outcome<bool>;
    unsafe fn synchronize_event(&self, event: Handle) -> Outcome;
    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Outcome<Duration>;

    /// Shares `0..len` among the calling thread and the device's CPU threads, in pieces of about
    /// `grain` or more. It returns when all are done, and fails only if the calling thread does.
    fn share(&self, len: usize, _grain: usize, work: &Work<'_>) -> Outcome {
        work(&mut std::iter::once(0..len))
    }

    fn load(&self, kernel: &'static Kernel) -> Outcome<Loaded>;
    unsafe fn unload(&self, loaded: Loaded) -> Outcome;
    /// How many blocks of a kernel one multiprocessor holds at once.
    unsafe fn occupancy(&self, kernel: &Kernel, loaded: Loaded) -> Outcome<u32>;
    /// `slots` has one value per parameter, hidden ones included, in its low bytes.
    unsafe fn launch(
        &self,
        stream: Handle,
        kernel: &Kernel,
        loaded: Loaded,
        grid: Grid,
        slots: &[u64],
    ) -> Outcome;
}

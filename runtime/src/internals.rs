//! What lanesolve's other crates need beyond the public API. It may change in any release.

use std::ops::Range;

use crate::abi::Kernel;
use crate::abi::internals::HIDDEN_PARAMS;
use crate::allocation::Access;
use crate::launch::mismatch;
pub use crate::lock::lock;
pub use crate::plugin::host::{WorkerLease, default_threads};
use crate::plugin::{Loaded, Route};
use crate::{Arg, Device, Element, Error, Function, Grid, Result, Span, SpanMut, Stream};

/// The same memory, as elements of another type.
///
/// # Safety
///
/// The span's address must be aligned for `U`.
#[inline]
pub unsafe fn reinterpret<T: Element, U: Element>(span: Span<'_, T>) -> Span<'_, U> {
    // SAFETY: passed on from the caller.
    unsafe { span.cast() }
}

/// Checks the number and the types of `args`, as a launch of `function` would.
pub fn check_arguments(function: &Function, args: &[Arg<'_>]) -> Result<()> {
    let kinds = function.kernel.binary.params.iter().map(|param| param.kind);
    if kinds.eq(args.iter().map(Arg::kind)) { Ok(()) } else { Err(mismatch(function.kernel, args)) }
}

/// Calls `work` on pieces that make up `0..len`, of about `grain` or more, on the threads that
/// `host` gives to a launch.
pub fn for_each_piece(
    host: &Device,
    len: usize,
    grain: usize,
    work: impl Fn(Range<usize>) + Sync,
) -> Result<()> {
    host.0.call(|plugin| {
        plugin.share(len, grain, &|pieces| {
            pieces.for_each(&work);
            Ok(())
        })
    })
}

/// A launch on the host with its arguments packed. It runs without the checks of
/// [`Stream::launch`], which take longer than a tiny kernel. It owns nothing, so it may be kept and
/// run again.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostLaunch<const N: usize> {
    /// The bits of each argument.
    pub slots: [u64; N],
    /// The kernel reads these as further slots.
    hidden: [u64; HIDDEN_PARAMS.len()],
    kernel: &'static Kernel,
    grid: Grid,
}

impl<const N: usize> HostLaunch<N> {
    /// Each argument must be a number or an [`Arg::pointer`].
    #[inline(always)]
    pub fn new(function: &Function, grid: Grid, args: [Arg<'_>; N]) -> Self {
        debug_assert!(function.device.is_host());
        debug_assert!(args.iter().map(|arg| arg.tag).eq(function.kinds.iter().copied()));
        let mut this = Self { slots: [0; N], hidden: [0; _], kernel: function.kernel, grid };
        // Unlike `map`, this is inlined, and so the tags are never stored.
        for (slot, arg) in this.slots.iter_mut().zip(&args) {
            *slot = arg.bits;
        }
        this
    }

    /// Runs it to its end.
    ///
    /// # Safety
    ///
    /// As for [`Stream::launch`], which must also accept the launch. The grid must have blocks.
    #[inline(always)]
    pub unsafe fn run(&mut self, stream: &Stream) -> Result<()> {
        debug_assert!(stream.device().is_host());
        self.hidden = stream.hidden_args(self.grid, 0);
        let len = N + HIDDEN_PARAMS.len();
        // SAFETY: it starts with two arrays of words, which have no padding between them.
        let slots = unsafe { std::slice::from_raw_parts((&raw const *self).cast(), len) };
        // SAFETY: the caller vouches for the slots. The host loads nothing, and has no buffers to order.
        stream.device().0.call(|plugin| unsafe {
            plugin.launch(stream.queue.handle, self.kernel, Loaded::default(), self.grid, slots)
        })?;
        stream.synchronize()
    }
}

/// The driver's number for the graph capture that `stream` is in, if it is in one.
pub fn capture_id(stream: &Stream) -> Result<Option<u64>> {
    stream.capture_id()
}

/// Fails with [`Error::Capturing`] if `stream` is being captured, which rules out `what`.
pub fn check_not_capturing(stream: &Stream, what: &'static str) -> Result<()> {
    stream.check_not_capturing(what)
}

/// Asks the driver whether a GPU can reach both ends of foreign memory, since a kernel that touched
/// plain host memory would poison the context. `what` names the memory in the error.
pub fn check_reachable<T: Element>(what: &'static str, span: Span<'_, T>) -> Result<()> {
    if span.owner.is_some() || span.is_empty() {
        return Ok(());
    }
    let (device, first) = (span.device(), span.address());
    let unreachable = device.0.call(|plugin| {
        for address in [first, first.wrapping_add(span.bytes() as u64 - 1)] {
            if !(plugin.reaches_pageable() || plugin.is_mapped(address)?) {
                return Ok(Some(address));
            }
        }
        Ok(None)
    })?;
    unreachable
        .map_or(Ok(()), |address| Err(Error::Unreachable { what, device: device.id(), address }))
}

/// Whether both ends of some host memory are pinned, so that `device` can copy it by itself.
pub fn is_pinned<T>(device: &Device, memory: *const [T]) -> Result<bool> {
    let first = memory.addr() as u64;
    let last = first + (memory.len() * size_of::<T>()).saturating_sub(1) as u64;
    device.0.call(|plugin| Ok(plugin.is_mapped(first)? && plugin.is_mapped(last)?))
}

/// [`Stream::upload`], without the wait.
///
/// # Safety
///
/// `from` must stay readable and unchanged until the stream has done the copy.
pub unsafe fn start_upload<T: Element>(
    stream: &Stream,
    from: *const [T],
    SpanMut(to): SpanMut<'_, T>,
) -> Result<()> {
    let route = Route::ToDevice { from: from.cast(), to: to.address() };
    stream.transfer(route, [from.len(), to.len()], &[(to, Access::Write)])
}

/// [`Stream::download`], without the wait.
///
/// # Safety
///
/// `to` must stay writable and unused until the stream has done the copy.
pub unsafe fn start_download<T: Element>(
    stream: &Stream,
    from: Span<'_, T>,
    to: *mut [T],
) -> Result<()> {
    let route = Route::ToHost { from: from.address(), to: to.cast() };
    stream.transfer(route, [from.len(), to.len()], &[(from, Access::Read)])
}

//! The CPU as a device. Its streams are synchronous: work is done when the call that enqueued it returns,
//! so there is never anything to wait for.

mod cpu;
mod dedicated;
mod float_mode;
mod shared;
#[cfg(test)]
mod tests;

use std::alloc::{self, Layout};
use std::ptr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pub(crate) use self::cpu::facts;
use self::dedicated::{STACK_BYTES, no_thread};
use self::float_mode::StandardMode;
use super::interface::{Failure, Handle, Loaded, Memory, Outcome, Plugin, Route, Severity, Space};
use crate::Grid;
use crate::abi::Kernel;
use crate::abi::internals::{Code, HostEntry};
use crate::lock::lock;

/// A cache line, and the widest vector.
const ALIGN: usize = 64;

/// Blocks of a cooperative grid per hardware thread. Any number would make progress, since waiters
/// yield, but each barrier then costs a round of the scheduler.
const RESIDENT_BLOCKS: u32 = 4;

/// Pieces of a launch per thread, so that a thread that is held up leaves its share to the others.
const PIECES_PER_THREAD: usize = 32;

/// The host plugin, by the threads that run its large launches.
pub(crate) enum Host {
    /// Those of the caller's current rayon pool.
    CallersPool,
    CallingThread,
    OwnPool(ThreadPool),
}

/// When an event was last recorded.
type Timestamp = Mutex<Instant>;

impl Host {
    /// A plugin with `threads` threads, or the caller's for 0.
    pub(crate) fn new(threads: usize) -> Outcome<Self> {
        match threads {
            0 => Ok(Self::CallersPool),
            1 => Ok(Self::CallingThread),
            _ => {
                let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
                let pool = pool.thread_name(|index| format!("lanesolve-{index}")).build();
                pool.map(Self::OwnPool).map_err(no_thread)
            }
        }
    }
}

fn pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

/// Runs blocks `first..end` on this thread.
///
/// # Safety
///
/// `entry` is the vector code of `kernel`, and `slots` is valid for it.
#[inline(always)]
unsafe fn run(entry: HostEntry, kernel: &Kernel, slots: &[u64], first: u32, end: u32) -> Outcome {
    shared::with_thread_local(kernel.shared_bytes, |shared| {
        let _mode = StandardMode::enter();
        // SAFETY: the caller vouches for the arguments, and `shared` has the size that it asks for.
        unsafe { entry(slots.as_ptr(), first, end, 0, shared) }
    })
}

/// Spreads a grid over the current pool. Safety: as for [`run`].
#[inline(never)]
unsafe fn spread(entry: HostEntry, kernel: &Kernel, slots: &[u64], grid: Grid) -> Outcome {
    let blocks = u64::from(grid.blocks);
    let most = (rayon::current_num_threads() * PIECES_PER_THREAD) as u64;
    let pieces = most.min(grid.blocks.div_ceil(grid.grain).into());
    let bound = |piece: usize| (piece as u64 * blocks / pieces) as u32;
    // Left to itself, rayon would bundle the pieces, and a bundle that has begun cannot be shared.
    (0..pieces as usize).into_par_iter().with_max_len(1).try_for_each(|piece| {
        // SAFETY: passed on from the caller. The pieces are disjoint.
        unsafe { run(entry, kernel, slots, bound(piece), bound(piece + 1)) }
    })
}

impl Plugin for Host {
    fn synchronize(&self) -> Outcome {
        Ok(())
    }

    /// All of it: the system gives up its caches on demand, so what is unused now says little.
    fn available_bytes(&self) -> Outcome<u64> {
        Ok(cpu::memory_bytes())
    }

    fn allocate(&self, space: Space, bytes: usize) -> Outcome<Memory> {
        let layout =
            Layout::from_size_align(bytes, ALIGN).map_err(|_| Failure::no_memory(bytes))?;
        // SAFETY: a plugin is never asked for 0 bytes.
        let block = Handle::of(unsafe { alloc::alloc_zeroed(layout) });
        if block.0 == 0 {
            return Err(Failure::no_memory(bytes));
        }
        let host = (space == Space::Pinned).then_some(block);
        Ok(Memory { address: block.0 as u64, host, bytes })
    }

    unsafe fn free(&self, memory: Memory) -> Outcome {
        // SAFETY: `allocate` made the block, with this layout.
        unsafe {
            let layout = Layout::from_size_align_unchecked(memory.bytes, ALIGN);
            alloc::dealloc(pointer(memory.address), layout);
        }
        Ok(())
    }

    unsafe fn copy(&self, _: Handle, route: Route, bytes: usize) -> Outcome {
        let (from, to) = match route {
            Route::ToDevice { from, to } => (from, pointer(to)),
            Route::ToHost { from, to } => (pointer::<u8>(from).cast_const(), to),
            Route::Within { from, to } => (pointer::<u8>(from).cast_const(), pointer(to)),
        };
        // SAFETY: both ends are valid for `bytes`, by the trait's contract.
        unsafe { ptr::copy(from, to, bytes) };
        Ok(())
    }

    unsafe fn fill(&self, _: Handle, address: u64, word: u32, words: usize) -> Outcome {
        // SAFETY: the range is valid, and every element type is aligned to a word.
        unsafe { std::slice::from_raw_parts_mut(pointer(address), words) }.fill(word);
        Ok(())
    }

    fn create_stream(&self) -> Outcome<Handle> {
        Ok(Handle::default())
    }

    unsafe fn destroy_stream(&self, _: Handle) -> Outcome {
        Ok(())
    }

    unsafe fn synchronize_stream(&self, _: Handle) -> Outcome {
        Ok(())
    }

    fn create_event(&self, _: bool) -> Outcome<Handle> {
        Ok(Handle::of(Box::into_raw(Box::new(Timestamp::new(Instant::now())))))
    }

    unsafe fn destroy_event(&self, event: Handle) -> Outcome {
        // SAFETY: `create_event` made the box.
        drop(unsafe { Box::from_raw(event.pointer::<Timestamp>()) });
        Ok(())
    }

    unsafe fn record(&self, _: Handle, event: Handle) -> Outcome {
        // SAFETY: the event is alive.
        *lock(unsafe { &*event.pointer::<Timestamp>() }) = Instant::now();
        Ok(())
    }

    unsafe fn wait(&self, _: Handle, _: Handle) -> Outcome {
        Ok(())
    }

    unsafe fn is_done(&self, _: Handle) -> Outcome<bool> {
        Ok(true)
    }

    unsafe fn synchronize_event(&self, _: Handle) -> Outcome {
        Ok(())
    }

    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Outcome<Duration> {
        // SAFETY: both events are alive.
        let [start, end] = [start, end].map(|it| *lock(unsafe { &*it.pointer::<Timestamp>() }));
        Ok(end.saturating_duration_since(start))
    }

    fn load(&self, _: &'static Kernel) -> Outcome<Loaded> {
        Ok(Loaded::default())
    }

    unsafe fn unload(&self, _: Loaded) -> Outcome {
        Ok(())
    }

    unsafe fn occupancy(&self, _: &Kernel, _: Loaded) -> Outcome<u32> {
        Ok(RESIDENT_BLOCKS)
    }

    unsafe fn launch(
        &self,
        _: Handle,
        kernel: &Kernel,
        _: Loaded,
        grid: Grid,
        slots: &[u64],
    ) -> Outcome {
        // SAFETY: each entry is the kernel's own, and the slots were checked against its parameters.
        unsafe {
            match kernel.binary.code {
                Code::Vector(entry) if !kernel.cooperative => match self {
                    Self::CallersPool if grid.blocks > grid.grain => {
                        spread(entry, kernel, slots, grid)
                    }
                    Self::OwnPool(pool) if grid.blocks > grid.grain => {
                        pool.install(|| spread(entry, kernel, slots, grid))
                    }
                    _ => run(entry, kernel, slots, 0, grid.blocks),
                },
                Code::Vector(entry) => dedicated::run(entry, kernel, 1, grid.blocks, slots),
                Code::Team(entry) => {
                    dedicated::run(entry, kernel, kernel.block_lanes, grid.blocks, slots)
                }
                Code::Module(_) => {
                    Err(Failure::new("launch", "the kernel is for a GPU", Severity::Recoverable))
                }
            }
        }
    }
}

//! The CPU as a device. Its streams are synchronous: work is done when the call that enqueued it returns,
//! so there is never anything to wait for.

mod affinity;
mod cpu;
mod dedicated;
mod float_mode;
mod openmp;
mod per_process;
mod pool;
mod shared;
#[cfg(test)]
mod tests;
mod threads;

use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{iter, ptr};

pub(crate) use self::cpu::facts;
use self::float_mode::StandardMode;
pub(crate) use self::threads::Threads;
pub use self::threads::{WorkerLease, default_threads};
use super::interface::{
    Failure, Handle, Loaded, Memory, Outcome, Plugin, Route, Severity, Space, Work,
};
use crate::Grid;
use crate::abi::Kernel;
use crate::abi::internals::{Code, HostEntry};
use crate::lock::lock;

/// A cache line, and the widest vector.
const ALIGN: usize = 64;

/// Blocks of a cooperative grid per hardware thread. Any number would make progress, since waiters
/// yield, but each barrier then costs a round of the scheduler.
const RESIDENT_BLOCKS: u32 = 4;

/// The host plugin, with the threads that run its large launches.
pub(crate) struct Host(pub(crate) Threads);

/// When an event was last recorded.
type Timestamp = Mutex<Instant>;

fn pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

/// Runs pieces of a grid on this thread. If it fails, it has taken none.
///
/// # Safety
///
/// `entry` is the vector code of `kernel`, `slots` is valid for it, and no block is run twice.
#[inline(always)]
unsafe fn run(
    entry: HostEntry,
    kernel: &Kernel,
    slots: &[u64],
    pieces: impl Iterator<Item = Range<usize>>,
) -> Outcome {
    shared::with_thread_local(kernel.shared_bytes, |shared| {
        let _mode = StandardMode::enter();
        for Range { start, end } in pieces {
            // SAFETY: the caller vouches for the arguments, and `shared` has the kernel's size.
            unsafe { entry(slots.as_ptr(), start as u32, end as u32, 0, shared) }
        }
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

    fn share(&self, len: usize, grain: usize, work: &Work<'_>) -> Outcome {
        self.0.share(len, grain, work)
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
                Code::Vector(entry) if !kernel.cooperative => {
                    let (blocks, grain) = (grid.blocks as usize, grid.grain as usize);
                    if blocks <= grain {
                        return run(entry, kernel, slots, iter::once(0..blocks));
                    }
                    self.share(blocks, grain, &|pieces| run(entry, kernel, slots, pieces))
                }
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

//! Kernels whose threads wait for each other: teams, and grids with barriers. rayon does not
//! promise concurrency, so each gets a thread of its own.
//!
//! No thread enters the kernel until all have started: a missing one would be awaited for ever.

use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Barrier, OnceLock};
use std::thread;

use super::affinity::Unbound;
use super::float_mode::StandardMode;
use super::pool::STACK_BYTES;
use super::shared::Shared;
use crate::abi::{Kernel, internals::HostEntry};
use crate::plugin::interface::{Failure, Handle, Outcome, Severity};

/// Threads that run blocks together, one block after another.
struct Team {
    blocks: Range<u32>,
    shared: Handle,
    _memory: Shared,
    between_blocks: Barrier,
}

/// Runs a grid with `lanes` threads to a block: all blocks at once if the kernel is cooperative,
/// otherwise one at a time.
///
/// # Safety
///
/// `entry` is the code of `kernel`, for `lanes` threads, and `slots` is valid for it.
#[inline(never)]
pub(super) unsafe fn run(
    entry: HostEntry,
    kernel: &Kernel,
    lanes: u32,
    blocks: u32,
    slots: &[u64],
) -> Outcome {
    let team = |blocks| {
        let mut memory = Shared::default();
        let shared = Handle::of(memory.reserve(kernel.shared_bytes)?);
        Ok(Team { blocks, shared, _memory: memory, between_blocks: Barrier::new(lanes as usize) })
    };
    let teams: Vec<Team> = if kernel.cooperative {
        (0..blocks).map(|block| team(block..block + 1)).collect::<Outcome<_>>()?
    } else {
        vec![team(0..blocks)?]
    };

    // Waiters watch the fault word, so as to leave with a thread that has stopped. They get one
    // that no other launch has set and no synchronisation can clear.
    let fault = AtomicU32::new(0);
    let mut slots = slots.to_vec();
    let streams_fault =
        mem::replace(&mut slots[kernel.binary.params.len()], Handle::of(fault.as_ptr()).0 as u64);

    let member = |team: &Team, rank| {
        let _mode = StandardMode::enter();
        let shared = team.shared.pointer::<u8>();
        for block in team.blocks.clone() {
            if team.between_blocks.wait().is_leader() {
                // SAFETY: the memory has this size, and the other members wait at the barrier.
                unsafe { shared.write_bytes(0, kernel.shared_bytes as usize) };
            }
            team.between_blocks.wait();
            // SAFETY: the whole team makes this call, with the same zeroed memory.
            unsafe { entry(slots.as_ptr(), block, block + 1, rank, shared) };
        }
    };

    let all_started = &OnceLock::new();
    thread::scope(|scope| {
        let _unbound = Unbound::enter(teams.len() * lanes as usize);
        let mut members = teams.iter().flat_map(|team| (0..lanes).map(move |rank| (team, rank)));
        let started = members.try_for_each(|(team, rank)| {
            let thread = thread::Builder::new().stack_size(STACK_BYTES);
            let body = move || {
                if *all_started.wait() {
                    member(team, rank)
                }
            };
            thread.spawn_scoped(scope, body).map(drop)
        });
        all_started.get_or_init(|| started.is_ok());
        started.map_err(|cause| Failure::new("starting a thread", cause, Severity::Recoverable))
    })?;
    if let code @ 1.. = fault.into_inner() {
        // SAFETY: the first hidden argument is the address of a fault word.
        unsafe { AtomicU32::from_ptr(streams_fault as *mut u32) }.store(code, Ordering::Relaxed);
    }
    Ok(())
}

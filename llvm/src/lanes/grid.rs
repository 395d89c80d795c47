//! The barrier of a whole launch, and the state that the runtime keeps for it.
//!
//! ```text
//! word 0                       arrivals: the blocks add 2^31 at each barrier, which flips the top bit
//! word 1                       INITIALISED
//! from GRID_STATE_BYTES on     a slot for each block, for each value of that bit (the phase)
//! ```
//!
//! Nothing is ever reset, so the state is valid after any number of barriers and launches.

use lanesolve_abi::{Fault, internals::GRID_STATE_BYTES};

use super::operator::SLOT_WORDS;
use super::team;
use crate::ir::Ordering;
use crate::{Builder, Ptr, Value};

const ACQUIRE: Ordering = Ordering::LLVMAtomicOrderingAcquire;
const RELAXED: Ordering = Ordering::LLVMAtomicOrderingMonotonic;
const RELEASE: Ordering = Ordering::LLVMAtomicOrderingRelease;

const PHASE: u32 = 1 << 31;
/// "grid" in ASCII.
const INITIALISED: u32 = 0x6772_6964;

/// The body of the kernel that every image with a cooperative kernel gets.
pub(crate) fn initialise_grid_state(k: &Builder) {
    k.grid_state().store_run(&[0, INITIALISED].map(|word| k.constant(word)));
}

/// The barrier of a launch.
#[derive(Clone, Copy)]
pub(super) struct Grid<'k> {
    k: &'k Builder,
}

impl<'k> Grid<'k> {
    /// Makes the kernel cooperative, and checks the state. `rank` is the lane's in the launch.
    pub(super) fn join(k: &'k Builder, rank: Value<'k, i32>) -> Self {
        k.cooperative.set(true);
        k.when_rare(k.grid_state().at(1).load().ne(INITIALISED), || {
            k.when(rank.eq(0), || k.report(Fault::UninitialisedGrid));
            // Every lane sees the same word and leaves, so there is no need to trap.
            k.exit();
        });
        Self { k }
    }

    pub(super) fn sync(&self) {
        let (k, scope) = (self.k, self.scope());
        // Every lane needs this fence, since lane 0's may not cover the writes of other warps.
        self.release_fence();
        k.sync_block();
        k.when(k.lane().eq(0), || {
            let others = (k.blocks() - 1).cast::<u32>();
            let share = k.block().eq(0).select(k.constant(PHASE) - others, 1);
            // Poll with relaxed loads and fence once, since each acquire invalidates a cache.
            self.release_fence();
            let before = k.ir.atomic_add(k.grid_state().base, share.raw, RELAXED, scope);
            let waiting = || (self.arrivals() ^ Value::new(k, before, false)).lt(PHASE);
            match k.warp() {
                Some(_) => k.repeat_while(waiting, || {}),
                None => team::wait_while(k, waiting),
            }
            k.ir.fence(ACQUIRE, scope);
        });
        k.sync_block();
    }

    /// The slots to write before the next barrier and read after it. A slow block may still be
    /// reading the other phase's. The phase cannot change until this lane's block has arrived.
    pub(super) fn free_slots(&self) -> Ptr<'k, u32> {
        let phase = (self.arrivals() / PHASE).cast::<i32>();
        let slots = self.k.grid_state().at((GRID_STATE_BYTES / size_of::<u32>()) as i32);
        slots.at(phase * self.k.blocks() * SLOT_WORDS)
    }

    fn release_fence(&self) {
        match self.k.warp() {
            Some(warp) => warp.release_fence(self.k),
            None => self.k.ir.fence(RELEASE, self.scope()),
        }
    }

    fn arrivals(&self) -> Value<'k, u32> {
        let (ir, word) = (&self.k.ir, self.k.grid_state().base);
        Value::new(self.k, ir.atomic_load(32, word, RELAXED, self.scope()), false)
    }

    fn scope(&self) -> &'static str {
        self.k.warp().map_or("", |warp| warp.device_scope())
    }
}

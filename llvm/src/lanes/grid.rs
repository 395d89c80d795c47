//! The barrier of a whole launch, and the state that the runtime keeps for it.
//!
//! ```text
//! word 0                       arrivals: each barrier adds 2^31 in all, so its top bit is a phase
//! word 1                       INITIALISED
//! from GRID_STATE_BYTES on     for each phase, a slot per block
//! ```
//!
//! Nothing is ever reset, so the state is valid after any number of barriers and launches.

use std::rc::Rc;

use lanesolve_abi::Fault;
use lanesolve_abi::internals::{GRID_STATE_BYTES, GRID_STATE_INIT};

use super::group::Link;
use super::merge::{Law, Merge, SLOT_WORDS, Words};
use super::team;
use crate::ir::Ordering;
use crate::{Block, Builder, Kernel, LaneGroup, Ptr, Value};

const ACQUIRE: Ordering = Ordering::LLVMAtomicOrderingAcquire;
const RELAXED: Ordering = Ordering::LLVMAtomicOrderingMonotonic;
const RELEASE: Ordering = Ordering::LLVMAtomicOrderingRelease;

const PHASE: u32 = 1 << 31;
/// "grid" in ASCII.
const INITIALISED: u32 = 0x6772_6964;
/// No device holds more than 2^this blocks at once.
const BLOCK_LEVELS: u32 = 20;

/// The kernel that the bundle driver adds to an image whose kernels need it.
pub(crate) fn grid_state_init() -> Kernel {
    Kernel::new(GRID_STATE_INIT, Block::team(1), |k| {
        k.grid_state().store_run(&[0, INITIALISED].map(|word| k.constant(word)));
    })
}

impl<'k> LaneGroup<'k> {
    /// All the lanes of the launch, ranked by [`Builder::grid_lane`]. Every one of them must make
    /// this call.
    ///
    /// It makes the kernel cooperative: the runtime then launches it only with a `GridState`, and
    /// only if all its blocks can be resident at once.
    #[track_caller]
    pub fn grid(k: &'k Builder) -> Self {
        k.cooperative.set(true);
        let rank = k.grid_lane().cast::<i32>();
        k.when_rare(k.grid_state().at(1).load().ne(INITIALISED), || {
            k.when(rank.eq(0), || k.report(Fault::UninitialisedGrid));
            // Every lane sees the same, so none is left waiting and none need trap.
            k.quit();
        });
        let lanes = k.blocks() * k.block_lanes().cast_signed();
        Self { rank, lanes, link: Link::Grid(Rc::new(Grid { k, block: Self::block(k) })) }
    }
}

pub(super) struct Grid<'k> {
    k: &'k Builder,
    block: LaneGroup<'k>,
}

impl<'k> Grid<'k> {
    pub(super) fn sync(&self) {
        let (k, scope) = (self.k, self.scope());
        // In every lane: the leader's fence need not publish what other warps have written.
        self.publish();
        k.sync_block();
        self.lead(|| {
            let others = (k.blocks() - 1).cast::<u32>();
            let share = k.block().eq(0).select(k.constant(PHASE) - others, 1);
            // Fences around relaxed accesses, since acquiring at each look would empty a cache.
            self.publish();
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

    #[track_caller]
    pub(super) fn reduce(&self, own: Words<'k>, merge: Merge<'k>) -> Words<'k> {
        let (k, lanes) = (self.k, self.k.block_lanes());
        assert!(
            merge.law != Law::Rounded || lanes.is_power_of_two(),
            "a sum of reals across blocks of {lanes} lanes would depend on the blocks; give a \
             block a power of two of lanes, and let the spare ones add -0.0"
        );
        let (slots, total) = (self.free_slots(), self.block.reduce(own, merge));
        self.lead(|| slots.at(k.block() * SLOT_WORDS).store_run(&total));
        self.sync();
        let of_block = |block| slots.at(block * i64::from(SLOT_WORDS)).load_run(merge.words);
        self.block.reduce_range([k.constant(0), k.blocks().cast()], BLOCK_LEVELS, of_block, merge)
    }

    /// The slots to write before the next barrier and read after it. A slow block may still be
    /// reading the other phase's. The phase cannot change until this lane's block has arrived.
    pub(super) fn free_slots(&self) -> Ptr<'k, u32> {
        let phase = (self.arrivals() / PHASE).cast::<i32>();
        let slots = self.k.grid_state().at((GRID_STATE_BYTES / size_of::<u32>()) as i32);
        slots.at(phase * self.k.blocks() * SLOT_WORDS)
    }

    fn publish(&self) {
        match self.k.warp() {
            Some(warp) => warp.publish(self.k),
            None => self.k.ir.fence(RELEASE, self.scope()),
        }
    }

    fn arrivals(&self) -> Value<'k, u32> {
        let (ir, word) = (&self.k.ir, self.k.grid_state().base);
        Value::new(self.k, ir.atomic_load(ir.int_type(32), word, 4, RELAXED, self.scope()), false)
    }

    fn lead(&self, body: impl FnOnce()) {
        self.k.when(self.block.rank().eq(0), body);
    }

    fn scope(&self) -> &'static str {
        self.k.warp().map_or("", |warp| warp.device_scope())
    }
}

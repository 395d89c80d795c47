//! Both ends of the [list of active systems](lanesolve_ops::list): the kernel that writes it, and
//! the record that a block of a batch kernel reads.

use lanesolve_llvm::internals::is_null;
use lanesolve_llvm::{Block, Kernel, Ptr, Value};
use lanesolve_ops::list::{KERNEL, WINDOW};

use crate::batch::launch::Launch;
use crate::batch::view::Offset;
use crate::matrix::Index;

/// Each lane holds its part of the mask as the bits of one word.
const PER_LANE: u32 = u32::BITS;
const LANES: u32 = WINDOW / PER_LANE;

pub(crate) fn list_kernel() -> Kernel {
    Kernel::new(KERNEL, Block::team(LANES), |k| {
        let (mask, systems) = (k.pointer::<i32>("mask"), k.param::<u32>("systems"));
        let (per_block, list) = (k.param::<u32>("block_systems"), k.pointer::<i32>("list"));
        let (lane, blocks) = (k.lane().cast::<u32>(), k.constant(WINDOW) / per_block);
        let first_block = k.block().cast::<u32>() * blocks;
        let record = |block| list.at((first_block + block) * (per_block + 1));
        let start = first_block * per_block;
        let len = (systems - start).min(blocks * per_block);

        let (from, to) = (lane * PER_LANE, (lane * PER_LANE + PER_LANE).min(len));
        let (bits, own) = (k.var(0u32), k.var(0u32));
        k.repeat(from, to, 1, |system| {
            let is_active = mask.at(start + system).load().ne(0).cast::<u32>();
            bits.set(bits.get() | is_active << (system - from));
            own.set(own.get() + is_active);
        });

        let counts = k.shared::<u32>(LANES);
        counts.at(lane).store(own.get());
        k.sync_block();
        let (rank, total) = (k.var(0u32), k.var(0u32));
        k.repeat(0, LANES, 1, |other| {
            rank.set(other.eq(lane).select(total.get(), rank.get()));
            total.set(total.get() + counts.at(other).load());
        });

        k.repeat(lane, (len + per_block - 1) / per_block, LANES, |block| {
            let left = (total.get() - block * per_block).cast::<i32>();
            record(block).store(left.max(0).min(per_block.cast::<i32>()));
        });
        k.repeat(from, to, 1, |system| {
            k.when((bits.get() >> (system - from) & 1).ne(0), || {
                let block = rank.get() / per_block;
                let [slot, distance] = [rank.get(), system].map(|it| it - block * per_block);
                record(block).at(slot + 1).store(distance.cast::<i32>());
                rank.set(rank.get() + 1);
            });
        });
    })
}

/// The systems of a block, each in one of its *slots*.
#[derive(Clone, Copy)]
pub(crate) struct Systems<'k> {
    /// Unless they are listed, the systems follow each other from this one on.
    pub(super) first: Offset<'k>,
    /// How many slots have a system.
    pub(super) count: Index<'k>,
    pub(super) is_listed: Value<'k, bool>,
    distances: Ptr<'k, i32>,
}

impl<'k> Systems<'k> {
    /// Runs `body` on the systems of this block, which has so many `slots`, unless there are none.
    pub(in crate::batch) fn when_any<T>(
        launch: Launch<'k, T>,
        slots: u32,
        body: impl FnOnce(Self),
    ) {
        let (k, slots) = (launch.n.builder(), i64::from(slots));
        let first = launch.first + k.block().cast::<i64>() * slots;
        let record = launch.list.at(k.block().cast::<i64>() * (slots + 1));
        let (is_listed, has_any) = (!is_null(launch.list), k.var(true));
        let count = k.var((launch.end - first).min(slots).cast::<i32>());
        k.when_rare(is_listed, || {
            count.set(record.load().min(slots as i32));
            has_any.set(count.get().gt(0));
        });
        let systems = Self { first, count: count.get(), is_listed, distances: record.at(1) };
        k.when(has_any.get(), || body(systems));
    }

    /// The system in a slot, which must have one.
    pub(super) fn at(self, slot: Index<'k>) -> Offset<'k> {
        let k = slot.builder();
        let distance = k.var(slot);
        k.when(self.is_listed, || distance.set(self.distances.at(slot).load()));
        self.first + distance.get().cast::<i64>()
    }

    /// [`at`](Self::at) for any slot, if it is [known](Self::known_as_listed) whether the systems
    /// are listed. For an empty slot the result has no meaning.
    pub(super) fn near(self, slot: Value<'k, u32>) -> Offset<'k> {
        match self.is_listed.known() {
            Some(false) => self.first + slot.cast::<i64>(),
            _ => self.at(slot.min((self.count - 1).cast::<u32>()).cast()),
        }
    }

    /// The same systems, in code that runs only if they are listed, or only if they are not.
    pub(super) fn known_as_listed(self, is_listed: bool) -> Self {
        Self { is_listed: self.first.builder().constant(is_listed), ..self }
    }
}

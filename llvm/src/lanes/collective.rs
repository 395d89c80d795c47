//! The collectives, once for every scope. A group's link decides only how values travel: by
//! shuffles within a warp, through the workspace between barriers, or through a grid's state.
//!
//! Every route merges along the same binary tree over the ranks, so a sum has the same bits on all.

use lanesolve_abi::Reduction;

use super::group::Link;
use super::merge::{Merge, SLOT_WORDS, Words, from_words, to_words};
use super::tree::Tree;
use crate::{Barrier, Member};
use crate::{Builder, LaneGroup, Number, Operand, Ptr, Value};

/// Through the workspace, lanes merge in clusters of this size, and then the clusters merge.
const CLUSTER: i32 = 8;

/// The workspace that collectives need: a slot per lane, then one per cluster.
pub(super) fn slot_bytes(lanes: u32) -> u32 {
    (lanes + lanes.div_ceil(CLUSTER as u32)) * SLOT_WORDS as u32 * 4
}

impl<'k> LaneGroup<'k> {
    /// All the lanes of the block, ranked by [`Builder::lane`]. Each call reserves a workspace in
    /// shared memory.
    #[track_caller]
    pub fn block(k: &'k Builder) -> Self {
        let workspace = k.shared::<u32>(Self::workspace_len::<u32>(k.block_lanes()));
        let member = Member::new(workspace, k.lane(), k.block_lanes().cast_signed());
        let mut block = Self::join(member, Barrier::block(k));
        if let Link::Memory { warp, .. } = &mut block.link {
            let width = k.target().warp_lanes().filter(|&it| k.block_lanes().is_multiple_of(it));
            *warp = k.warp().zip(width).map(|(warp, width)| Tree::whole(warp, k, width));
        }
        block
    }

    /// The `value` of the member whose rank is `from`.
    pub fn broadcast<T: Number>(
        &self,
        value: Value<'k, T>,
        from: impl Operand<'k, i32>,
    ) -> Value<'k, T> {
        let is_source = self.rank().eq(from);
        let words = to_words(value);
        let publish = |slot: Ptr<'k, u32>| {
            value.k.when(is_source, || slot.store_run(&words));
            self.sync();
            slot.load_run(words.len() as u32)
        };
        from_words(&match &self.link {
            Link::Alone => return value,
            Link::Warp(tree) => {
                self.sync();
                tree.broadcast(&words, is_source)
            }
            Link::Memory { slots, .. } => {
                self.sync();
                publish(self.clusters(*slots))
            }
            Link::Grid(grid) => publish(grid.free_slots()),
        })
    }

    /// The sum of the members' values. Reals are added pairwise in the order of the ranks, so the
    /// bits depend neither on the target nor on the scope, the barrier or the size of a block.
    ///
    /// # Panics
    ///
    /// For reals across a grid, unless the lanes of a block are a power of two.
    #[track_caller]
    pub fn sum<T: Number>(&self, value: Value<'k, T>) -> Value<'k, T> {
        self.reduce_number(value, Reduction::Sum)
    }

    /// The smallest `value` of any member. Among reals, -0 is below 0, and any NaN gives a NaN.
    pub fn min<T: Number>(&self, value: Value<'k, T>) -> Value<'k, T> {
        self.reduce_number(value, Reduction::Min)
    }

    /// The largest `value` of any member, by the rules of [`min`](Self::min).
    pub fn max<T: Number>(&self, value: Value<'k, T>) -> Value<'k, T> {
        self.reduce_number(value, Reduction::Max)
    }

    /// Whether `condition` holds in any member.
    pub fn any(&self, condition: Value<'k, bool>) -> Value<'k, bool> {
        self.max(condition.cast::<u32>()).ne(0)
    }

    /// Whether `condition` holds in every member.
    pub fn all(&self, condition: Value<'k, bool>) -> Value<'k, bool> {
        !self.any(!condition)
    }

    #[track_caller]
    fn reduce_number<T: Number>(&self, value: Value<'k, T>, reduction: Reduction) -> Value<'k, T> {
        match self.link {
            Link::Alone => value,
            _ => from_words(&self.reduce(to_words(value), Merge::of::<T>(reduction))),
        }
    }

    /// Gives every member the merger of all their words.
    #[track_caller]
    pub(super) fn reduce(&self, own: Words<'k>, merge: Merge<'k>) -> Words<'k> {
        match &self.link {
            Link::Alone | Link::Memory { .. } => self.reduce_first(self.lanes(), own, merge),
            Link::Warp(tree) => {
                self.sync();
                tree.reduce(own, merge)
            }
            Link::Grid(grid) => grid.reduce(own, merge),
        }
    }

    /// Gives every lane of a [`block`](Self::block) the merger of the `term`s from `first` up to
    /// `end`: at least one, and at most 2^`levels`.
    pub(super) fn reduce_range(
        &self,
        [first, end]: [Value<'k, i64>; 2],
        levels: u32,
        term: impl FnOnce(Value<'k, i64>) -> Words<'k>,
        merge: Merge<'k>,
    ) -> Words<'k> {
        // Each lane takes a power of two of terms, which is a subtree of the whole.
        let (k, last) = (first.k, end - first - 1);
        let shift = k.var(0i64);
        k.repeat_while(
            || (last >> shift.get()).ge(self.lanes().cast::<i64>()),
            || shift.set(shift.get() + 1),
        );
        let start = |rank: Value<'k, i32>| (first + (rank.cast::<i64>() << shift.get())).min(end);
        let own = merge.fold([self.rank(), self.rank() + 1].map(start), levels, term);
        self.reduce_first((last >> shift.get()).cast::<i32>() + 1, own, merge)
    }

    /// The clusters' part of the `slots`. A collective writes it only between two barriers.
    pub(super) fn clusters(&self, slots: Ptr<'k, u32>) -> Ptr<'k, u32> {
        slots.at(self.lanes() * SLOT_WORDS)
    }

    /// Reduces the words of the first `count` members through the workspace, if there is one.
    fn reduce_first(&self, count: Value<'k, i32>, own: Words<'k>, merge: Merge<'k>) -> Words<'k> {
        let Link::Memory { slots, .. } = self.link else { return own };
        let (k, rank) = (slots.k, self.rank());
        // Odd, so that the lanes' slots fall in different banks of shared memory.
        let pitch = merge.words.cast_signed() | 1;
        let fold = |slots: Ptr<'k, u32>, range, most: u32| {
            let levels = most.next_power_of_two().ilog2();
            merge.fold(range, levels, |i| slots.at(i * pitch).load_run(merge.words))
        };
        // The lanes' slots are read between the two barriers, and the clusters' slots are written
        // there, so neither is overwritten by the next collective while it is being read.
        let clusters = self.clusters(slots);
        slots.at(rank * pitch).store_run(&own);
        self.sync();
        k.when((rank % CLUSTER).eq(0), || {
            let words = fold(slots, [rank, (rank + CLUSTER).min(count)], CLUSTER as u32);
            clusters.at(rank / CLUSTER * pitch).store_run(&words);
        });
        self.sync();
        let most = self.lanes().known().unwrap_or(i32::MAX) / CLUSTER + 1;
        fold(clusters, [k.constant(0), (count + (CLUSTER - 1)) / CLUSTER], most.cast_unsigned())
    }
}

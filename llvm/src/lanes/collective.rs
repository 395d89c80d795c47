//! The collectives, each written once for every kind of group. Its transport decides only how
//! values travel: by shuffles within a warp, through the workspace between barriers, or through a
//! grid's state.
//!
//! Every transport combines along the same binary tree over the ranks, so a sum has the same bits
//! on all.

use std::rc::Rc;

use lanesolve_abi::Reduction;

use super::grid::Grid;
use super::group::{Barrier, CLUSTER, LaneGroup, Member, Transport};
use super::operator::{Algebra, Operator, SLOT_WORDS, Words, from_words, to_words};
use super::tree::Tree;
use crate::{Builder, Number, Operand, Ptr, Value};

/// The base-2 logarithm of the most blocks that any device holds at once.
const BLOCK_LEVELS: u32 = 20;

impl<'k> LaneGroup<'k> {
    /// All the lanes of the block, ranked by [`Builder::lane`]. Each call reserves a workspace in
    /// shared memory.
    #[track_caller]
    pub fn block(k: &'k Builder) -> Self {
        let workspace = k.shared::<u32>(Self::workspace_len::<u32>(k.block_lanes()));
        let member = Member::new(workspace, k.lane(), k.block_lanes().cast_signed());
        let mut block = Self::join(member, Barrier::block(k));
        if let Transport::Memory { warp, .. } = &mut block.transport {
            let width = k.target().warp_lanes().filter(|&it| k.block_lanes().is_multiple_of(it));
            *warp = k.warp().zip(width).map(|(warp, width)| Tree::whole(warp, k, width));
        }
        block
    }

    /// All the lanes of the launch, ranked by [`Builder::grid_lane`]. Every one of them must make
    /// this call.
    ///
    /// It makes the kernel cooperative: the runtime then launches it only with a `GridState`, and
    /// only if all its blocks can be resident at once.
    #[track_caller]
    pub fn grid(k: &'k Builder) -> Self {
        let rank = k.grid_lane().cast::<i32>();
        let grid = Grid::join(k, rank);
        let lanes = k.blocks() * k.block_lanes().cast_signed();
        Self { rank, lanes, transport: Transport::Grid { grid, block: Rc::new(Self::block(k)) } }
    }

    /// The `value` of the member whose rank is `from`.
    pub fn broadcast<T: Number>(
        &self,
        value: Value<'k, T>,
        from: impl Operand<'k, i32>,
    ) -> Value<'k, T> {
        let from = from.value(value.k);
        let is_source = self.rank().eq(from);
        let words = to_words(value);
        let through = |slot: Ptr<'k, u32>| {
            value.k.when(is_source, || slot.store_run(&words));
            self.sync();
            slot.load_run(words.len() as u32)
        };
        from_words(&match &self.transport {
            Transport::Alone => return value,
            Transport::Warp(tree) => {
                self.sync();
                tree.broadcast(&words, from, is_source)
            }
            Transport::Memory { slots, .. } => {
                self.sync();
                through(self.clusters(*slots))
            }
            Transport::Grid { grid, .. } => through(grid.free_slots()),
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
        match self.transport {
            Transport::Alone => value,
            _ => from_words(&self.reduce(to_words(value), Operator::of::<T>(reduction))),
        }
    }

    /// Combines the words of all the members, and gives each the result.
    #[track_caller]
    pub(super) fn reduce(&self, own: Words<'k>, operator: Operator<'k>) -> Words<'k> {
        match &self.transport {
            Transport::Alone | Transport::Memory { .. } => {
                self.reduce_first(self.lanes(), own, operator)
            }
            Transport::Warp(tree) => {
                self.sync();
                tree.reduce(own, operator)
            }
            Transport::Grid { grid, block } => {
                let (k, lanes) = (self.rank.k, self.rank.k.block_lanes());
                assert!(
                    operator.algebra != Algebra::NonAssociative || lanes.is_power_of_two(),
                    "a sum of reals across blocks of {lanes} lanes would depend on the blocks; give a \
                     block a power of two of lanes, and let the spare ones add -0.0"
                );
                // Each block stores its total, and then every block combines all the totals.
                let (slots, total) = (grid.free_slots(), block.reduce(own, operator));
                k.when(block.rank().eq(0), || slots.at(k.block() * SLOT_WORDS).store_run(&total));
                grid.sync();
                let total_of = |i| slots.at(i * i64::from(SLOT_WORDS)).load_run(operator.words);
                block.reduce_range(
                    [k.constant(0), k.blocks().cast()],
                    BLOCK_LEVELS,
                    total_of,
                    operator,
                )
            }
        }
    }

    /// Combines the `term`s from `first` up to `end`, and gives each lane of a
    /// [`block`](Self::block) the result. There must be 1 to 2^`levels` terms.
    pub(super) fn reduce_range(
        &self,
        [first, end]: [Value<'k, i64>; 2],
        levels: u32,
        term: impl FnOnce(Value<'k, i64>) -> Words<'k>,
        operator: Operator<'k>,
    ) -> Words<'k> {
        // Each lane takes 2^shift consecutive terms, which form a subtree of the pairwise tree.
        let (k, last) = (first.k, end - first - 1);
        let shift = k.var(0i64);
        k.repeat_while(
            || (last >> shift.get()).ge(self.lanes().cast::<i64>()),
            || shift.set(shift.get() + 1),
        );
        let start = |rank: Value<'k, i32>| (first + (rank.cast::<i64>() << shift.get())).min(end);
        let own = operator.fold([self.rank(), self.rank() + 1].map(start), levels, term);
        self.reduce_first((last >> shift.get()).cast::<i32>() + 1, own, operator)
    }

    /// The clusters' part of the `slots`. A collective writes it only between two barriers.
    pub(super) fn clusters(&self, slots: Ptr<'k, u32>) -> Ptr<'k, u32> {
        slots.at(self.lanes() * SLOT_WORDS)
    }

    /// Reduces the words of the first `count` members through the workspace, if there is one.
    fn reduce_first(
        &self,
        count: Value<'k, i32>,
        own: Words<'k>,
        operator: Operator<'k>,
    ) -> Words<'k> {
        let Transport::Memory { slots, .. } = self.transport else { return own };
        let (k, rank) = (slots.k, self.rank());
        // Odd, so that the lanes' slots fall in different banks of shared memory.
        let pitch = operator.words.cast_signed() | 1;
        let fold = |slots: Ptr<'k, u32>, range, most: u32| {
            let levels = most.next_power_of_two().ilog2();
            operator.fold(range, levels, |i| slots.at(i * pitch).load_run(operator.words))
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

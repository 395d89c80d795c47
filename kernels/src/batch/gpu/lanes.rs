//! How a GPU block deals its lanes and its shared memory to its systems.

use lanesolve_llvm::internals::lockstep_group;
use lanesolve_llvm::{Barrier, Builder, LaneGroup, Member, Number, Ptr, Value};

use super::banks::{BANKS_BYTES, Placement};
use super::list::Systems;
use super::shape::Shape;
use crate::batch::block::Area;
use crate::batch::spec::Spec;
use crate::matrix::{Index, Matrix};

/// One lane's place in its block.
#[derive(Clone, Copy)]
pub(super) struct Lane<'k> {
    pub(super) k: &'k Builder,
    pub(super) spec: Spec,
    pub(super) shape: Shape,
    pub(super) n: Index<'k>,
    /// The block's systems.
    pub(super) own: Systems<'k>,
    /// Which of the block's systems this lane works on.
    pub(super) slot: Index<'k>,
    /// Its rank in that system's group.
    pub(super) rank: Index<'k>,
    /// Whether it belongs to a group whose system exists.
    pub(super) has_system: Value<'k, bool>,
}

impl<'k> Lane<'k> {
    pub(super) fn new(spec: Spec, shape: Shape, n: Index<'k>, own: Systems<'k>) -> Self {
        let (k, Shape { warp, group_lanes, .. }) = (n.builder(), shape);
        let (slot, rank, has_system) = if group_lanes > warp {
            (k.constant(0), k.lane(), k.constant(true))
        } else {
            // No group crosses a warp, so a few lanes at the end of each warp may have no group.
            let (lane, per_warp) = (k.lane().cast::<u32>(), warp / group_lanes);
            let in_warp = lane % warp / group_lanes;
            let slot = (lane / warp * per_warp + in_warp).cast::<i32>();
            let rank =
                if group_lanes == 1 { k.constant(0) } else { (lane % warp % group_lanes).cast() };
            (slot, rank, in_warp.lt(per_warp) & slot.lt(own.count))
        };
        Self { k, spec, shape, n, own, slot, rank, has_system }
    }

    /// Joins the lanes that have the same `identity`, which is the address of their matrix.
    pub(super) fn join<T: Number>(&self, identity: Ptr<'k, T>) -> LaneGroup<'k> {
        let (k, lanes) = (self.k, self.shape.group_lanes);
        if lanes > self.shape.warp {
            assert_eq!(
                lanes, self.shape.block_lanes,
                "a group of several warps is the whole block"
            );
            return LaneGroup::block(k);
        }
        if self.shape.is_lockstep() {
            return lockstep_group(k, lanes);
        }
        let member = Member::new(identity, self.rank, lanes as i32).only_if(self.has_system);
        LaneGroup::join(member, Barrier::Auto)
    }

    /// A new area of shared memory, laid out as `placements` say.
    pub(super) fn reserve<T: Number>(&self, placements: &[Placement]) -> Area<'k, T> {
        self.area_at(
            self.allocate(Placement::longest(placements)),
            strides::<T>(placements, self.n),
        )
    }

    /// New shared memory, with `len` elements for each system.
    pub(super) fn allocate<T: Number>(&self, len: i32) -> Ptr<'k, T> {
        self.k.shared(self.shape.systems * len as u32)
    }

    pub(super) fn area_at<T: Number>(
        &self,
        memory: Ptr<'k, T>,
        [system, row, column]: Strides<'k>,
    ) -> Area<'k, T> {
        let matrix = |first| Matrix::new(first, row, column);
        Area { own: matrix(memory.at(self.slot * system)), all: (matrix(memory), system) }
    }
}

/// The distances between the systems, the rows and the columns of an area.
pub(super) type Strides<'k> = [Index<'k>; 3];

/// The strides of the first of `placements` that is for order `n`.
pub(super) fn strides<'k, T>(placements: &[Placement], n: Index<'k>) -> Strides<'k> {
    let k = n.builder();
    let own = |&Placement { layout, stride, .. }: &Placement| match layout.row_stride {
        Some(row) => [stride, row, layout.column_stride].map(|it| k.constant(it)),
        None => {
            assert_eq!(layout.rows, layout.columns, "only a square matrix follows its order");
            // A smaller matrix shortens the stride by multiples of all the banks, which keeps every
            // element in its bank.
            let len = (n - 1) * (n | 1) + n;
            let padding = (k.constant(stride) - len) & (BANKS_BYTES / size_of::<T>() as i32 - 1);
            [len + padding, n | 1, k.constant(layout.column_stride)]
        }
    };
    let (last, others) = placements.split_last().expect("every order has a placement");
    others.iter().rfold(own(last), |later, placement| {
        let own = own(placement);
        choose(n.le(placement.most_n), own, later)
    })
}

pub(super) fn choose<'k>(
    condition: Value<'k, bool>,
    yes: Strides<'k>,
    no: Strides<'k>,
) -> Strides<'k> {
    [0, 1, 2].map(|axis| condition.select(yes[axis], no[axis]))
}

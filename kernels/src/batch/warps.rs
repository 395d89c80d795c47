//! A GPU block: several lane groups, each with a system in shared memory.

mod shape;

use lanesolve_llvm::{Barrier, Builder, LaneGroup, Member, Number, Ptr, Real, Value};
pub(super) use shape::Shape;

use super::banks::Placement;
use super::coalesce::Transfer;
use super::view::{Offset, View};
use super::{Area, Recipe, Stage, Way};
use crate::{Index, Lu, Matrix, Schedule};

pub(super) struct Warps<'k> {
    k: &'k Builder,
    shape: Shape,
    first: Offset<'k>,
    /// How many of the block's systems exist.
    count: Index<'k>,
    /// This lane's system in the block, and its rank in that system's group.
    slot: Index<'k>,
    rank: Index<'k>,
    is_active: Value<'k, bool>,
}

impl<'k> Warps<'k> {
    pub(super) fn new(shape: Shape, first: Offset<'k>, end: Offset<'k>) -> Self {
        let (k, Shape { systems, warp, group_lanes, .. }) = (first.builder(), shape);
        let first = first + k.block().cast::<i64>() * i64::from(systems);
        let count = (end - first).min(i64::from(systems)).cast::<i32>();
        if group_lanes > warp {
            return Self {
                k,
                shape,
                first,
                count,
                slot: k.constant(0),
                rank: k.lane(),
                is_active: k.constant(true),
            };
        }
        // No group crosses a warp, so a few lanes at the end of each may have none.
        let (lane, per_warp) = (k.lane().cast::<u32>(), warp / group_lanes);
        let in_warp = lane % warp / group_lanes;
        let slot = (lane / warp * per_warp + in_warp).cast::<i32>();
        let rank =
            if group_lanes == 1 { k.constant(0) } else { (lane % warp % group_lanes).cast() };
        Self {
            k,
            shape,
            first,
            count,
            slot,
            rank,
            is_active: in_warp.lt(per_warp) & slot.lt(count),
        }
    }

    /// Shared memory, in the first of `placements` that is for order `n`.
    fn reserve<T: Number>(&self, placements: &[Placement], n: Index<'k>) -> Area<'k, T> {
        let k = self.k;
        let strides = |&Placement { layout, stride, .. }: &Placement| {
            let row = layout.row_stride.map_or(n | 1, |row| k.constant(row));
            [k.constant(stride), row, k.constant(layout.column_stride)]
        };
        let (last, others) = placements.split_last().expect("every order has a placement");
        let [system, row, column] = others.iter().rfold(strides(last), |later, placement| {
            let own = strides(placement);
            [0, 1, 2].map(|axis| n.le(placement.most_n).select(own[axis], later[axis]))
        });
        let widest = others.iter().fold(last.stride, |widest, it| widest.max(it.stride));
        let memory = k.shared(self.shape.systems * widest as u32);
        let matrix = |first| Matrix::new(first, row, column);
        Area { own: matrix(memory.at(self.slot * system)), all: (matrix(memory), system) }
    }

    fn join<T: Real>(&self, identity: Ptr<'k, T>) -> LaneGroup<'k> {
        let (k, lanes) = (self.k, self.shape.group_lanes);
        if lanes <= self.shape.warp {
            let member = Member::new(identity, self.rank, lanes as i32).only_if(self.is_active);
            return LaneGroup::join(member, Barrier::Auto);
        }
        let workspace = k.shared::<T>(LaneGroup::workspace_len::<T>(lanes));
        LaneGroup::join(Member::new(workspace, self.rank, lanes as i32), Barrier::block(k))
    }
}

impl<'k> Stage<'k> for Warps<'k> {
    fn columns(&self) -> i32 {
        self.shape.columns as i32
    }

    fn system(&self) -> Offset<'k> {
        self.first + self.slot.cast::<i64>()
    }

    fn is_active(&self) -> Value<'k, bool> {
        self.is_active
    }

    fn solver<T: Real>(
        &self,
        recipe: &Recipe,
        n: Index<'k>,
        scratch: Ptr<'k, T>,
    ) -> (Lu<'k, T>, [Area<'k, T>; 2]) {
        let (k, schedule) = (self.k, recipe.schedule);
        let rows = schedule.capacity;
        let (panel, window) = self.shape.panel::<T>(recipe);
        let panel = self.reserve(&panel, n);
        let area = if self.shape.scratch == 0 {
            self.reserve(&self.shape.matrix::<T>(recipe), n)
        } else {
            // By columns, so that the lanes, a row each, read consecutive addresses.
            let own = Matrix::new(
                scratch.at(k.block().cast::<i64>() * i64::from(self.shape.scratch)),
                1,
                rows,
            );
            Area { own, all: (own, k.constant(0)) }
        };
        if schedule.is_one_lane_in_registers() {
            return (Lu::alone(k, schedule, n), [area, panel]);
        }
        let take = |per_row: u32| {
            self.reserve(&self.shape.scratch_rows::<T>(recipe, per_row as i32), n).own.at(0, 0)
        };
        let (group, schedule) = (self.join(area.own.at(0, 0)), Schedule { window, ..schedule });
        (Lu::new(group, schedule, n, area.own, take), [area, panel])
    }

    fn area<T: Number>(&self, rows: i32, columns: i32) -> Area<'k, T> {
        self.reserve(&self.shape.columns::<T>(rows, columns), self.k.constant(rows))
    }

    fn transfer<T: Number>(
        &self,
        way: Way,
        view: View<'k, T>,
        area: Area<'k, T>,
        size: [Index<'k>; 2],
    ) {
        let (systems, first, count) = (self.shape.systems, self.first, self.count);
        Transfer {
            way,
            view,
            area,
            size: size.map(Value::cast),
            most_rows: self.shape.sizes[1],
            systems,
            first,
            count,
            abreast: self.shape.abreast::<T>(),
        }
        .run();
    }
}

//! A GPU block: several lane groups, each with a system in shared memory.

mod areas;
mod panel;
mod shape;

use lanesolve_llvm::{Barrier, Builder, LaneGroup, Member, Number, Ptr, Real, Value};
pub(super) use shape::Shape;

use super::coalesce::Transfer;
use super::view::{Offset, View};
use super::{Area, Operands, Recipe, Stage, Station, Way};
use crate::{Index, Lu, Schedule};

#[derive(Clone, Copy)]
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

    fn join<T: Real>(&self, identity: Ptr<'k, T>) -> LaneGroup<'k> {
        let (k, lanes) = (self.k, self.shape.group_lanes);
        if lanes > self.shape.warp {
            assert_eq!(
                lanes, self.shape.block_lanes,
                "a group of several warps is the whole block"
            );
            return LaneGroup::block(k);
        }
        let member = Member::new(identity, self.rank, lanes as i32).only_if(self.is_active);
        LaneGroup::join(member, Barrier::Auto)
    }
}

impl<'k> Stage<'k> for Warps<'k> {
    fn system(&self) -> Offset<'k> {
        self.first + self.slot.cast::<i64>()
    }

    fn is_active(&self) -> Value<'k, bool> {
        self.is_active
    }

    fn station<T: Real>(
        &self,
        recipe: &Recipe,
        given: Operands<'k, T>,
        scratch: Ptr<'k, T>,
    ) -> Station<'k, T> {
        let (k, n, schedule) = (self.k, given.n, recipe.schedule);
        let (matrix, panel, window) = self.areas(recipe, given, scratch);
        if schedule.is_one_lane_in_registers() {
            return Station { lu: Lu::alone(k, schedule, n), matrix, panel };
        }
        let take = |per_row: u32| {
            self.reserve(&self.shape.scratch_rows::<T>(recipe, per_row as i32), n).own.at(0, 0)
        };
        let (group, schedule) = (self.join(matrix.own.at(0, 0)), Schedule { window, ..schedule });
        Station { lu: Lu::new(group, schedule, n, matrix.own, take), matrix, panel }
    }

    fn swaps(&self, n: Index<'k>) -> Area<'k, i32> {
        self.reserve(&self.shape.column::<i32>(), n)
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

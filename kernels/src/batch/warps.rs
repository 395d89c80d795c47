//! A GPU block: several lane groups, each with a system in shared memory.

mod panel;
mod shape;

use lanesolve_llvm::{Barrier, Builder, LaneGroup, Member, Number, Ptr, Real, Value};
pub(super) use shape::Shape;

use super::banks::{BANKS_BYTES, Placement};
use super::coalesce::Transfer;
use super::view::{Offset, View};
use super::{Area, FixedPanel, Operands, Panel, Recipe, Stage, Station, Way};
use crate::{Index, Lu, Matrix, Schedule};

/// The distances between the systems, the rows and the columns of an area.
type Strides<'k> = [Index<'k>; 3];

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

    /// Shared memory of its own for an array of these placements.
    fn reserve<T: Number>(&self, placements: &[Placement], n: Index<'k>) -> Area<'k, T> {
        self.area_at(self.allocate(Placement::room(placements)), strides::<T>(placements, n))
    }

    /// Shared memory with this many elements for each system.
    fn allocate<T: Number>(&self, room: i32) -> Ptr<'k, T> {
        self.k.shared(self.shape.systems * room as u32)
    }

    fn area_at<T: Number>(&self, memory: Ptr<'k, T>, strides: Strides<'k>) -> Area<'k, T> {
        let [system, row, column] = strides;
        let matrix = |first| Matrix::new(first, row, column);
        Area { own: matrix(memory.at(self.slot * system)), all: (matrix(memory), system) }
    }

    /// The areas of A and B, in one array. The panel has all of it that the matrices leave, and
    /// permutes through a window of the rows that are returned.
    fn areas<T: Real>(
        &self,
        recipe: &Recipe,
        n: Index<'k>,
        given: Operands<'k, T>,
        scratch: Ptr<'k, T>,
    ) -> (Area<'k, T>, Box<dyn Panel<'k, T> + 'k>, i32) {
        let (k, shape, rows) = (self.k, self.shape, recipe.schedule.capacity);
        if recipe.is_fused() {
            let area = self.reserve(&shape.columns::<T>(rows, 1), n);
            let panel = Box::new(FixedPanel { columns: k.constant(1), area });
            return (self.reserve(&shape.matrix::<T>(recipe), n), panel, rows);
        }
        let plan = panel::Plan::new::<T>(shape, recipe.schedule);
        let matrices = if shape.scratch == 0 { shape.matrix::<T>(recipe) } else { Vec::new() };
        let room = shape::room(recipe.schedule, Placement::room(&matrices), plan.room);
        let memory = self.allocate(room);
        let matrix = if shape.scratch == 0 {
            self.area_at(memory, strides::<T>(&matrices, n))
        } else {
            // By columns, so that the lanes, a row each, read consecutive addresses.
            let first = scratch.at(k.block().cast::<i64>() * i64::from(shape.scratch));
            let own = Matrix::new(first, 1, rows);
            Area { own, all: (own, k.constant(0)) }
        };
        let taken = if recipe.schedule.vacates_matrix() { k.constant(0) } else { matrix.all.1 };
        let (memory, window) = (memory.at(taken * shape.systems.cast_signed()), plan.window);
        let room = k.constant(room) - taken;
        (matrix, Box::new(panel::Leftover { warps: *self, plan, memory, room, n, given }), window)
    }

    fn join<T: Real>(&self, identity: Ptr<'k, T>) -> LaneGroup<'k> {
        let (k, lanes) = (self.k, self.shape.group_lanes);
        if lanes <= self.shape.warp {
            let member = Member::new(identity, self.rank, lanes as i32).only_if(self.is_active);
            return LaneGroup::join(member, Barrier::Auto);
        }
        LaneGroup::block(k)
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
        n: Index<'k>,
        given: Operands<'k, T>,
        scratch: Ptr<'k, T>,
    ) -> Station<'k, T> {
        let (k, schedule) = (self.k, recipe.schedule);
        let (matrix, panel, window) = self.areas(recipe, n, given, scratch);
        if schedule.is_one_lane_in_registers() {
            return Station { lu: Lu::alone(k, schedule, n), matrix, panel };
        }
        let take = |per_row: u32| {
            self.reserve(&self.shape.scratch_rows::<T>(recipe, per_row as i32), n).own.at(0, 0)
        };
        let (group, schedule) = (self.join(matrix.own.at(0, 0)), Schedule { window, ..schedule });
        Station { lu: Lu::new(group, schedule, n, matrix.own, take), matrix, panel }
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

/// The strides of the first of `placements` that is for order `n`.
fn strides<'k, T>(placements: &[Placement], n: Index<'k>) -> Strides<'k> {
    let k = n.builder();
    let own = |&Placement { layout, stride, .. }: &Placement| match layout.row_stride {
        Some(row) => [stride, row, layout.column_stride].map(|it| k.constant(it)),
        None => {
            // A smaller matrix gives up whole rounds of the banks, which changes no conflict.
            let len = (n - 1) * (n | 1) + n;
            let padding = (k.constant(stride) - len) & (BANKS_BYTES / size_of::<T>() as i32 - 1);
            [len + padding, n | 1, k.constant(layout.column_stride)]
        }
    };
    let (last, others) = placements.split_last().expect("every order has a placement");
    others.iter().rfold(own(last), |later, placement| {
        let own = own(placement);
        [0, 1, 2].map(|axis| n.le(placement.most_n).select(own[axis], later[axis]))
    })
}

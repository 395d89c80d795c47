//! A GPU block: several lane groups, each with a system in shared memory.

mod banks;
mod coalesce;
mod interleaved;
mod lanes;
mod list;
mod panel;
mod rooms;
mod scratch;
mod shape;

use banks::Placement;
use coalesce::Transfer;
use lanes::{Lane, strides};
use lanesolve_llvm::internals::hints::limit_registers;
use lanesolve_llvm::internals::{await_copies, has_async_copies};
use lanesolve_llvm::{Number, Ptr, Real, Value};
pub(super) use list::Systems;
pub(crate) use list::list_kernel;
pub(super) use rooms::{Layout, Rooms};
pub(super) use shape::Shape;

use super::block::{Area, Block, FixedPanel, Move, OnChip, Panel};
use super::launch::Launch;
use super::spec::Spec;
use super::view::{Offset, View};
use crate::matrix::{Index, Matrix};
use crate::tile::Tile;

pub(super) fn on_chip<'k, T: Real>(
    spec: Spec,
    shape: Shape,
    launch: Launch<'k, T>,
    systems: Systems<'k>,
) -> OnChip<'k, T> {
    let (schedule, n) = (spec.schedule, launch.n);
    let lane = Lane::new(spec, shape, n, systems);
    let (matrix, panel, gather_window) = areas(lane, launch);
    let mut tile = if schedule.is_lane_registers() {
        Tile::private(schedule, n)
    } else {
        Tile::new(lane.join(matrix.own.at(0, 0)), schedule, n, matrix.own)
    };
    tile.gather_window = gather_window;
    tile.lies_in_scratch = shape.scratch > 0;
    shape::registers::<T>(spec, shape).inspect(|&count| limit_registers(lane.k, count));
    tile.lies_transposed = shape::may_load_transposed(spec).then(|| lane.k.var(false));
    OnChip { block: Box::new(lane), tile, matrix, panel }
}

/// The area of A, the panel, and the [gather window](Tile::gather_window) that suits the panel.
/// A panel of several columns shares one array with A, and has all that A leaves.
fn areas<'k, T: Real>(
    lane: Lane<'k>,
    launch: Launch<'k, T>,
) -> (Area<'k, T>, Box<dyn Panel<'k, T> + 'k>, i32) {
    let Lane { k, spec: spec @ Spec { schedule, .. }, shape, n, .. } = lane;
    if spec.family.is_fused {
        let panel = FixedPanel { columns: k.constant(1), area: lane.reserve(&shape.column::<T>()) };
        return (lane.reserve(&shape.matrix::<T>(spec)), Box::new(panel), schedule.capacity);
    }
    if spec.family.has_one_column() {
        let (column, window) = panel::single::<T>(shape);
        let panel = FixedPanel { columns: k.constant(1), area: lane.reserve(&column) };
        return (lane.reserve(&shape.matrix::<T>(spec)), Box::new(panel), window);
    }
    let plan = panel::Plan::new::<T>(shape, schedule);
    let matrices = if shape.scratch == 0 { shape.matrix::<T>(spec) } else { Vec::new() };
    let len = shape::joint_len(schedule, Placement::longest(&matrices), plan.len);
    let memory = lane.allocate(len);
    let matrix = if shape.scratch == 0 {
        lane.area_at(memory, strides::<T>(&matrices, n))
    } else {
        // It lies by columns, so that the lanes, which have a row each, read consecutive addresses.
        let first = launch.scratch.at(k.block().cast::<i64>() * i64::from(shape.scratch));
        let own = Matrix::new(first, 1, schedule.capacity);
        Area { own, all: (own, k.constant(0)) }
    };
    let taken = if schedule.frees_matrix() { k.constant(0) } else { matrix.all.1 };
    let (memory, window) = (memory.at(taken * shape.systems.cast_signed()), plan.window);
    let room = k.constant(len) - taken;
    (matrix, Box::new(panel::SharedPanel { lane, plan, memory, room, launch }), window)
}

impl<'k> Lane<'k> {
    /// Asynchronous copies spare a pass through shared memory, and a trip to global memory. A kernel
    /// that uses them must be compiled once more, so only those do that gain by it.
    fn loads_async(&self) -> bool {
        has_async_copies(self.k) && self.spec.family.is_fused && self.shape.group_lanes > 1
    }

    fn move_entries<T: Number>(
        &self,
        way: Move,
        view: View<'k, T>,
        area: Area<'k, T>,
        size: [Index<'k>; 2],
        is_matrix: bool,
    ) {
        let (Self { shape, own, .. }, size) = (*self, size.map(Value::cast));
        let (systems, most_rows, interleave) =
            (shape.systems, shape.sizes[1], shape.interleave::<T>());
        let is_async = way == Move::Load && self.loads_async();
        Transfer {
            way,
            view,
            area,
            size,
            most_rows,
            systems,
            own,
            interleave,
            is_async,
            is_matrix,
        }
        .emit();
        if way == Move::Load && shape.is_lockstep() {
            // A group without a system keeps step with its warp, on a matrix of zeros.
            let (k, [rows, columns]) = (self.k, size.map(Value::cast::<i32>));
            let clear_row =
                |i| k.repeat(0, columns, 1, |j| area.own.set(i, j, k.constant(0).cast::<T>()));
            k.when_rare(!self.has_system, || {
                k.repeat(self.rank, rows, shape.group_lanes as i32, clear_row)
            });
        }
    }
}

impl<'k, T: Real> Block<'k, T> for Lane<'k> {
    fn system(&self) -> Offset<'k> {
        self.own.at(self.slot.min(self.own.count - 1))
    }

    fn is_active(&self) -> Value<'k, bool> {
        self.k.constant(self.shape.is_lockstep()) | self.has_system
    }

    fn has_results(&self) -> Value<'k, bool> {
        self.k.constant(!self.shape.is_lockstep()) | self.has_system
    }

    fn array(&self, per_row: u32) -> Ptr<'k, T> {
        if self.spec.schedule.is_lane_registers() {
            return self.k.private(per_row * self.spec.schedule.capacity as u32);
        }
        self.reserve(&self.shape.array::<T>(self.spec, per_row as i32)).own.at(0, 0)
    }

    fn pivots(&self) -> Area<'k, i32> {
        self.reserve(&self.shape.column::<i32>())
    }

    fn indexable(&self, area: Area<'k, T>) -> Matrix<'k, T> {
        area.own
    }

    fn transfer(&self, way: Move, view: View<'k, T>, area: Area<'k, T>, size: [Index<'k>; 2]) {
        self.move_entries(way, view, area, size, false);
    }

    fn transfer_matrix(
        &self,
        way: Move,
        view: View<'k, T>,
        area: Area<'k, T>,
        size @ [rows, columns]: [Index<'k>; 2],
    ) {
        if self.shape.scratch > 0 {
            return scratch::transfer(way, (view, Block::<T>::system(self)), area.own, size);
        }
        // A matrix that lies by columns moves as its transpose, which is one run of memory. That
        // would hide the strides of a known n, and the tile may have seen to it already.
        let is_needless = self.n.known().is_some()
            || (way == Move::Load && shape::may_load_transposed(self.spec));
        let turns = self.k.constant(!is_needless) & view.is_by_columns();
        let [own, all] = [area.own, area.all.0].map(|it| it.transposed_where(turns));
        let size = [turns.select(columns, rows), turns.select(rows, columns)];
        let area = Area { own, all: (all, area.all.1) };
        self.move_entries(way, view.or(turns, view.transposed()), area, size, true);
    }

    fn await_loads(&self) {
        if self.loads_async() {
            await_copies(self.k);
        }
    }

    fn transfer_pivots(
        &self,
        way: Move,
        view: View<'k, i32>,
        area: Area<'k, i32>,
        size: [Index<'k>; 2],
    ) {
        self.move_entries(way, view, area, size, false);
    }
}

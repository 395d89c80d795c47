//! A CPU block: one vector, with a system in each lane.

mod prefetch;
mod rooms;
mod transfer;
mod vector;

use lanesolve_llvm::{LaneGroup, Number, Ptr, Real, Value};
pub(super) use rooms::Rooms;
use transfer::Transfer;
use vector::{Habits, Vector};

use super::block::{Area, Block, FixedPanel, Move, OnChip, spreading_pitch};
use super::launch::Launch;
use super::spec::Spec;
use super::view::{Offset, View};
use crate::matrix::{Index, Matrix};
use crate::schedule::Schedule;
use crate::tile::Tile;

/// The right-hand sides that are on chip at once.
const PANEL_COLUMNS: i32 = 16;
/// Up to this order a matrix in the cache lies by rows, which keeps the instructions of an exchange
/// short. A larger one lies by columns, so that a strip uses whole cache lines.
const BY_ROWS: i32 = 64;

pub(super) fn on_chip<'k, T: Real>(spec: Spec, launch: Launch<'k, T>) -> OnChip<'k, T> {
    let (k, Spec { family, schedule, .. }) = (launch.n.builder(), spec);
    let habits = Habits {
        is_in_registers: schedule.fits_cpu_registers(),
        piece: if family.has_one_column() && schedule.least >= 8 { 8 } else { 4 },
        prefetches_rows: prefetch::is_called_for_rows(spec, launch.n),
    };
    let vector = Vector::new(launch, habits, |first| prefetch::plan(spec, first, launch));
    let mut lanes = Lanes { vector, schedule, borrows_matrix: None };

    let (rows, columns) =
        (schedule.capacity, if family.has_one_column() { 1 } else { PANEL_COLUMNS });
    let mut source = None;
    let [matrix, area] = if family.only_reads_matrix() && !schedule.fits_cpu_registers() {
        let (copy, either) = lanes.borrow_or_copy(launch);
        source = Some(either);
        [copy, lanes.area(rows, columns)]
    } else if family.is_fused || schedule.is_lane_registers() {
        [lanes.area(rows, rows + 1), lanes.area(rows, columns)]
    } else {
        // In separate arrays, LLVM would see that solving for B leaves the factors alone, and would
        // hoist them out of that loop by copying them all.
        let both = lanes.area(rows, columns + rows);
        [Area { own: both.own.corner(0, columns), ..both }, both]
    };
    let mut tile = Tile::new(LaneGroup::solo(k), schedule, launch.n, source.unwrap_or(matrix.own));
    tile.prefetch = lanes.vector.prefetch.clone();
    tile.has_one_system = lanes.vector.is_single();
    let panel = Box::new(FixedPanel { columns: k.constant(columns), area });
    OnChip { block: Box::new(lanes), tile, matrix, panel }
}

/// A vector whose lanes each have a tile.
struct Lanes<'k> {
    vector: Vector<'k>,
    schedule: Schedule,
    borrows_matrix: Option<Value<'k, bool>>,
}

impl<'k> Lanes<'k> {
    /// Room for a copy of A, and the matrix to read: that copy, or A itself if the batch lies in
    /// tiles as wide as the vector. The copy has the same layout, so that one code reads either.
    fn borrow_or_copy<T: Real>(&mut self, launch: Launch<'k, T>) -> (Area<'k, T>, Matrix<'k, T>) {
        let (Vector { k, first, .. }, width) = (&self.vector, self.vector.width());
        let Launch { n, a, .. } = launch;
        let is_alike = a.system.eq(1) & a.column.eq(width) & a.row.eq(n.cast::<i64>() * width);
        let is_borrowed =
            self.vector.is_full_and(is_alike) & a.same_tile(*first, *first + (width - 1));
        self.borrows_matrix = Some(is_borrowed);

        let copy = k.shared(self.schedule.capacity.pow(2) as u32 * k.block_lanes());
        let matrix = |at: Ptr<'k, T>| Matrix::new(at.per_lane(1), n * width as i32, width as i32);
        let either = copy.or(is_borrowed, a.data.at(a.offset(*first)));
        (Area { own: matrix(copy), all: (matrix(copy), k.constant(0)) }, matrix(either))
    }

    /// A new matrix in each lane. Either pitch spreads a row or a column over all the cache's sets.
    fn area<T: Number>(&self, rows: i32, columns: i32) -> Area<'k, T> {
        let own = if !self.schedule.fits_cpu_registers() && columns > 1 && rows <= BY_ROWS {
            let pitch = spreading_pitch(columns);
            Matrix::new(self.vector.k.private((rows * pitch) as u32), pitch, 1)
        } else {
            let pitch = if rows % 16 == 0 { rows + 2 + rows / 32 * 2 } else { rows };
            Matrix::new(self.vector.k.private((pitch * columns) as u32), 1, pitch)
        };
        Area { own, all: (own, self.vector.k.constant(0)) }
    }
}

impl<'k, T: Real> Block<'k, T> for Lanes<'k> {
    fn system(&self) -> Offset<'k> {
        self.vector.systems()
    }

    fn is_active(&self) -> Value<'k, bool> {
        self.vector.k.constant(true)
    }

    fn has_results(&self) -> Value<'k, bool> {
        self.vector.k.constant(true)
    }

    fn array(&self, per_row: u32) -> Ptr<'k, T> {
        self.vector.k.private(per_row * self.schedule.capacity as u32)
    }

    fn pivots(&self) -> Area<'k, i32> {
        self.area(self.schedule.capacity, 1)
    }

    fn indexable(&self, area: Area<'k, T>) -> Matrix<'k, T> {
        let schedule = self.schedule;
        if schedule.is_lane_registers() {
            self.area(schedule.capacity, schedule.capacity).own
        } else {
            area.own
        }
    }

    fn borrows_matrix(&self) -> Option<Value<'k, bool>> {
        self.borrows_matrix
    }

    fn transfer(&self, way: Move, view: View<'k, T>, area: Area<'k, T>, size: [Index<'k>; 2]) {
        Transfer { vector: &self.vector, way, view, matrix: area.own, size }.emit();
    }

    fn transfer_pivots(
        &self,
        way: Move,
        view: View<'k, i32>,
        area: Area<'k, i32>,
        size: [Index<'k>; 2],
    ) {
        Transfer { vector: &self.vector, way, view, matrix: area.own, size }.emit();
    }

    fn store_status(&self, statuses: Ptr<'k, i32>, status: Index<'k>) {
        self.vector.store_statuses(statuses, status);
    }
}

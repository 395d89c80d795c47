//! The CPU's half of a [`Frame`]: each room is a private array, with a system in each lane.

use std::rc::Rc;

use lanesolve_llvm::{LaneGroup, Number, Real};

use super::prefetch;
use super::transfer::Transfer;
use super::vector::{Habits, Vector};
use crate::batch::block::{Area, Move};
use crate::batch::frame::Space;
use crate::batch::launch::Launch;
use crate::batch::plan::{Plan, Room};
use crate::batch::view::View;
use crate::loops::Loops;
use crate::matrix::{Index, Matrix};
use crate::team::Team;

/// The right-hand sides that are on chip at once.
const PANEL: u32 = 8;
/// From this many columns on, the pitch is odd, so that a column spreads over the cache's sets.
const PADDED_COLUMNS: i32 = 16;
/// From this many columns on, a matrix crowds the first-level cache, so columns must use whole lines.
const BY_COLUMNS: i32 = 20;

pub(in crate::batch) struct Rooms<'k> {
    pub(in crate::batch) vector: Vector<'k>,
    pub(in crate::batch) panel: u32,
    plan: Plan,
}

impl<'k> Rooms<'k> {
    pub(in crate::batch) fn new<T: Real>(plan: Plan, launch: Launch<'k, T>) -> (Self, Team<'k>) {
        let (k, loops, panel) = (launch.n.builder(), plan.loops(), plan.panel(PANEL));
        let habits =
            Habits { is_in_registers: loops == Loops::UNROLLED, piece: 4, prefetches_rows: false };
        let vector = Vector::new(launch, habits, |_| Rc::new(|_| {}));
        let prefetch = prefetch::over_steps(plan, vector.first, launch, panel);
        let team = Team { k, group: LaneGroup::solo(k), lanes: 1, loops, prefetch };
        (Self { vector, panel, plan }, team)
    }

    /// New memory for a room that has this size in the launch. It is as compact as that size
    /// allows, and lies by rows unless it is large and is mostly used by columns.
    pub(in crate::batch) fn reserve<E: Number>(
        &self,
        room: Room,
        [rows, columns]: [Index<'k>; 2],
    ) -> Space<'k, E> {
        let (k, parts) = (self.vector.k, self.plan.parts(room));
        let memory = k.private(self.plan.padded_len(room, self.panel) * parts);
        let pitch = columns | columns.ge(PADDED_COLUMNS).cast::<i32>();
        let is_by_columns = k.constant(!room.shares_rows) & columns.ge(BY_COLUMNS);
        let strides = [is_by_columns.select(1, pitch), is_by_columns.select(rows | 1, 1)];
        let [row, column] = strides.map(|it| it * parts.cast_signed());
        let own = Matrix::new(memory, row, column);
        Space { own, stage: Some(Area { own, all: (own, k.constant(0)) }) }
    }

    pub(in crate::batch) fn transfer<E: Number>(
        &self,
        way: Move,
        view: View<'k, E>,
        matrix: Matrix<'k, E>,
        mut size: [Index<'k>; 2],
    ) {
        // Short rows transpose badly. If they follow each other on both sides, they move as one.
        if let [rows, columns] = size
            && columns.known().is_none()
        {
            let [row, column] = matrix.strides();
            let is_one_row =
                row.eq(columns * column) & view.row.eq(columns.cast::<i64>() * view.column);
            size = [is_one_row.select(1, rows), is_one_row.select(rows * columns, columns)];
        }
        Transfer { vector: &self.vector, way, view, matrix, size }.emit();
    }
}

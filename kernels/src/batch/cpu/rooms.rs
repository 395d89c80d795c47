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

    /// New memory for a room that has this size in the launch. It lies by rows, as compactly as
    /// that size allows.
    pub(in crate::batch) fn reserve<E: Number>(
        &self,
        room: Room,
        [_, columns]: [Index<'k>; 2],
    ) -> Space<'k, E> {
        let (k, parts) = (self.vector.k, self.plan.parts(room));
        let memory = k.private(self.plan.padded_len(room, self.panel) * parts);
        let pitch = columns | columns.ge(PADDED_COLUMNS).cast::<i32>();
        let own = Matrix::new(memory, pitch * parts.cast_signed(), parts.cast_signed());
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

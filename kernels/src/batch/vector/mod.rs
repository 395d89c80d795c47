//! A CPU block: one vector, with a system in each lane.
//!
//! Lanes beyond the end of the batch repeat the last system. They write the same bits to the same
//! places, so nothing needs a mask.

mod prefetch;
mod transfer;

use std::rc::Rc;

use lanesolve_llvm::{Builder, LaneGroup, Number, Ptr, Real, Value};

use super::view::{Offset, View};
use super::{Area, FixedPanel, Operands, Recipe, Stage, Station, Way, spreading_pitch};
use crate::lu::Interlude;
use crate::{Index, Lu, Matrix, Schedule};

const COLUMNS: i32 = 16;
/// Up to this order a matrix in the cache lies by rows, which keeps the instructions of an exchange
/// short. A larger one lies by columns, so that a strip uses whole lines.
const BY_ROWS: i32 = 64;

pub(super) struct Lanes<'k> {
    k: &'k Builder,
    schedule: Schedule,
    /// The length of the runs in which long rows move.
    piece: i32,
    first: Offset<'k>,
    end: Offset<'k>,
    interlude: Interlude<'k>,
}

impl<'k> Lanes<'k> {
    pub(super) fn new(recipe: &Recipe, first: Offset<'k>, end: Offset<'k>) -> Self {
        let k = first.builder();
        let piece = if recipe.is_fused() && *recipe.sizes.start() >= 8 { 8 } else { 4 };
        Self {
            k,
            schedule: recipe.schedule,
            piece,
            // Or LLVM would keep a counter for each address that follows from it, on every path.
            first: (first + k.block().cast::<i64>() * i64::from(k.block_lanes())).pinned(),
            end,
            interlude: Rc::new(|_| {}),
        }
    }

    fn area<T: Number>(&self, rows: i32, columns: i32) -> Area<'k, T> {
        // Either pitch lets a walk across it use every set of the cache.
        let own = if !self.schedule.fits_registers() && columns > 1 && rows <= BY_ROWS {
            let pitch = spreading_pitch(columns);
            Matrix::new(self.k.private((rows * pitch) as u32), pitch, 1)
        } else {
            let pitch = if rows % 16 == 0 { rows + 2 + rows / 32 * 2 } else { rows };
            Matrix::new(self.k.private((pitch * columns) as u32), 1, pitch)
        };
        Area { own, all: (own, self.k.constant(0)) }
    }

    fn width(&self) -> i64 {
        self.k.block_lanes().into()
    }

    /// Whether the block is full and `possible` holds. That is the same for every block, so one
    /// comparison per block decides both.
    fn is_full_and(&self, possible: Value<'k, bool>) -> Value<'k, bool> {
        match possible.known() {
            Some(false) => possible,
            _ => self.first.le(possible.select(self.end - self.width(), -1)),
        }
    }

    /// Whether the block has one system, as in most calls that do not fill it.
    fn is_lone(&self) -> Value<'k, bool> {
        (self.first + 1).eq(self.end)
    }
}

impl<'k> Stage<'k> for Lanes<'k> {
    fn system(&self) -> Offset<'k> {
        (self.first.pinned() + self.k.lane().cast::<i64>()).min(self.end.pinned() - 1)
    }

    fn is_active(&self) -> Value<'k, bool> {
        self.k.constant(true)
    }

    fn station<T: Real>(
        &self,
        recipe: &Recipe,
        Operands { n, .. }: Operands<'k, T>,
        _: Ptr<'k, T>,
    ) -> Station<'k, T> {
        let capacity = recipe.schedule.capacity;
        let columns = if recipe.has_one_column() { 1 } else { COLUMNS };
        let [matrix, panel] = if recipe.is_fused() || recipe.schedule.is_one_lane_in_registers() {
            [self.area(capacity, capacity + 1), self.area(capacity, columns)]
        } else {
            // In one array, since LLVM would otherwise see that solving for B leaves the factors
            // alone, and "hoist" them out of that loop by copying them all.
            let both = self.area(capacity, columns + capacity);
            [Area { own: both.own.corner(0, columns), ..both }, both]
        };
        let take = |per_row| self.k.private(per_row * capacity as u32);
        let lu = Lu::new(LaneGroup::solo(self.k), recipe.schedule, n, matrix.own, take);
        let panel = Box::new(FixedPanel { columns: self.k.constant(columns), area: panel });
        Station { lu, matrix, panel }
    }

    fn swaps(&self, _: Index<'k>) -> Area<'k, i32> {
        self.area(self.schedule.capacity, 1)
    }

    fn transfer<T: Number>(
        &self,
        way: Way,
        view: View<'k, T>,
        area: Area<'k, T>,
        size: [Index<'k>; 2],
    ) {
        transfer::Transfer { lanes: self, way, view, matrix: area.own, size }.emit();
    }

    fn store_status(&self, statuses: Ptr<'k, i32>, status: Index<'k>) {
        let whole = || statuses.at(self.first).per_lane(1).store(status);
        self.k.either(self.is_full_and(self.k.constant(true)), whole, || {
            self.k.either(
                self.is_lone(),
                || statuses.at(self.first).store(status),
                || statuses.at(self.system()).store(status),
            )
        });
    }

    fn plan_fetches<T: Real>(
        &mut self,
        recipe: &Recipe,
        operands: Operands<'k, T>,
    ) -> Interlude<'k> {
        self.interlude = prefetch::plan(recipe, self.first, operands);
        self.interlude.clone()
    }
}

//! A group in registers whose steps are loops, which keeps a kernel for a large n short.
//!
//! A loop cannot index registers. So each update writes its result one register to the left, and
//! the pivot column is always the first: a window slides along the row. The window narrows by
//! [`STRIDE`] columns from one loop to the next. Meanwhile it reaches a little beyond column n, and
//! what it finds there never reaches a result. The multipliers are not kept.

use std::cell::Cell;

use lanesolve_llvm::{Real, Value};

use super::registers::Slots;
use super::steps::{Corner, Goal, Rows};
use super::system::Tile;
use crate::arithmetic::{Divisor, Pivot, subtract_product};
use crate::matrix::Index;
use crate::schedule::SLIDING_STRIDE as STRIDE;

pub(super) struct SlidingRows<'a, 'k, T> {
    tile: &'a Tile<'k, T>,
    /// Each slot has the window, and after the widest one the extra column, which does not slide.
    slots: Slots<'a, 'k, T>,
    /// The width of the window in the loop that is being generated.
    width: Cell<i32>,
}

impl<'a, 'k, T: Real> SlidingRows<'a, 'k, T> {
    pub(super) fn new(tile: &'a Tile<'k, T>, corner: Corner<'k>) -> Self {
        assert!(corner.goal == Goal::Solution, "a sliding window drops the multipliers");
        Self { tile, slots: Slots::load(tile, tile.schedule.capacity + 1), width: Cell::new(0) }
    }
}

impl<'k, T: Real> Rows<'k, T> for SlidingRows<'_, 'k, T> {
    fn each_step(&self, step: &dyn Fn(Index<'k>)) {
        let n = self.tile.n;
        for width in (1..=self.tile.schedule.capacity).rev().step_by(STRIDE as usize) {
            self.width.set(width);
            n.builder().repeat((n - width).max(0), n - (width - STRIDE).max(0), 1, step);
        }
    }

    fn find_pivot(&self, k: Index<'k>) -> Value<'k, T::Int> {
        self.slots.find_pivot(k, k.builder().constant(0))
    }

    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Pivot<'k, T> {
        let (matrix, extra) = (self.tile.matrix, self.tile.extra_column());
        let window = matrix.row_from_diagonal(k);
        self.slots.exchange(k, position, |entries| {
            (0..self.width.get()).for_each(|j| window.set(j, entries.get(j)));
            // This comes last, since the window may have reached the extra column.
            matrix.set(k, extra, entries.get(extra));
        });
        self.slots.pivot(window.get(0))
    }

    fn rank_one_update(&self, k: Index<'k>, divisor: Divisor<'k, T>) {
        let (matrix, extra) = (self.tile.matrix, self.tile.extra_column());
        let rows = self.slots.multipliers(k.builder().constant(0), divisor);
        let update = |from: Index<'k>, to: Index<'k>, u| {
            rows.iter().for_each(|&(row, l)| row.set(to, subtract_product(row.get(from), l, u)));
        };
        let (window, b) = (matrix.row_from_diagonal(k), k.builder());
        (1..self.width.get()).for_each(|j| update(b.constant(j), b.constant(j - 1), window.get(j)));
        update(extra, extra, matrix.get(k, extra));
    }
}

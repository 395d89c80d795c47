//! A group in registers whose steps are loops, which keeps a kernel for a large n short.
//!
//! A loop cannot index registers. So each update writes its result one register to the left, and
//! the pivot column is always the first: a window slides along the row. The window narrows by
//! [`STRIDE`] columns from one loop to the next. Meanwhile it reaches a little beyond column n, and
//! what it finds there never reaches a result. The multipliers are not kept.

use std::cell::Cell;
use std::ops::Range;

use lanesolve_llvm::{Real, Value};

use super::slots::{Remainder, Slots};
use super::steps::{Corner, Goal, Rows, TakeSteps};
use super::system::Tile;
use crate::arithmetic::{Divisor, Pivot, subtract_product};
use crate::matrix::Index;
use crate::schedule::SLIDING_STRIDE as STRIDE;

/// [`Tile::eliminate`] with a sliding window.
pub(super) fn eliminate<'k, T: Real>(
    tile: &Tile<'k, T>,
    corner: Corner<'k>,
    take_steps: TakeSteps<'_, 'k, T>,
) {
    assert!(corner.goal == Goal::Solution, "a sliding window drops the multipliers");
    let capacity = tile.schedule.capacity;
    let remainder = |live| {
        assert!(live <= tile.schedule.least, "a class of orders must need all its slots");
        Remainder { first: tile.n - live, elements: 0..live, shift: tile.n - live }
    };
    Slots::load(tile, capacity + 1, corner.goal).in_runs(capacity, &remainder, &|slots, live| {
        take_steps(corner.origin, &SlidingRows { tile, slots, live, width: Cell::new(0) });
    });
}

struct SlidingRows<'a, 'k, T> {
    tile: &'a Tile<'k, T>,
    /// Each slot has the window, and after the widest one the extra column, which does not slide.
    slots: &'a Slots<'a, 'k, T>,
    /// This run ends with as many live rows as the start of the range, and begins with at most its end.
    live: Range<i32>,
    /// The width of the window in the loop that is being generated.
    width: Cell<i32>,
}

impl<'k, T: Real> Rows<'k, T> for SlidingRows<'_, 'k, T> {
    fn each_step(&self, step: &dyn Fn(Index<'k>)) {
        let (n, Range { start, end }) = (self.tile.n, self.live.clone());
        for width in (start + 1..=end).rev().step_by(STRIDE as usize) {
            self.width.set(width);
            n.builder().repeat((n - width).max(0), n - (width - STRIDE).max(start), 1, step);
        }
    }

    fn find_pivot(&self, k: Index<'k>) -> Value<'k, T::Int> {
        self.slots.find_pivot(k, k.builder().constant(0))
    }

    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Pivot<'k, T> {
        let (matrix, extra) = (self.tile.matrix, self.tile.extra_column());
        let window = matrix.row_from_diagonal(k);
        let shown = (0..self.width.get()).map(|j| (k.builder().constant(j), window.at(j)));
        // The extra column comes last, since the window may have reached it.
        let shown = shown.chain([(extra, matrix.at(k, extra))]);
        self.slots.exchange(k, position, &Vec::from_iter(shown));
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

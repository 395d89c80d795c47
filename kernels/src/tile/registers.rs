//! The schedule of a group whose lanes hold the rows in registers. Lane t holds the rows t,
//! t + lanes, and so on, each in one of its *slots*.

use std::ops::Range;

use lanesolve_llvm::internals::hints::{no_hoisting_on_amd, no_merging};
use lanesolve_llvm::{Real, Value, Var};

use super::slots::{Remainder, Slots};
use super::steps::{Corner, Direction, Rows, Sweep, TakeSteps, Triangle};
use super::system::Tile;
use crate::arithmetic::{Divisor, Pivot, subtract_product};
use crate::matrix::{Index, Vector};

impl<'k, T: Real> Tile<'k, T> {
    /// Takes the factors into registers, if the schedule holds them there. No sweep reads the
    /// matrix after that.
    pub(crate) fn hold_factors(&self) {
        if !self.held.is_empty() {
            self.load_rows(&self.held, self.schedule.capacity);
        }
    }

    /// Copies `width` entries of this lane's rows to its slots. What lies beyond n repeats the last
    /// row or column, and never reaches a result.
    pub(super) fn load_rows(&self, slots: &[Vector<'k, T>], width: i32) {
        let (k, last, capacity) = (self.builder(), self.n - 1, self.schedule.capacity);
        let rows = || (0..).map(|slot| self.row_in(slot).min(last)).zip(slots);
        self.matrix.transposed_if(self.is_transposed(), |matrix| {
            for (i, entries) in rows() {
                (0..capacity).for_each(|j| entries.set(j, matrix.get(i, last.min(j))));
            }
        });
        for (i, entries) in rows() {
            (capacity..width).for_each(|j| entries.set(j, self.matrix.get(i, k.constant(j))));
        }
    }
}

/// [`Tile::eliminate`] with every step unrolled.
pub(super) fn eliminate<'k, T: Real>(
    tile: &Tile<'k, T>,
    corner: Corner<'k>,
    take_steps: TakeSteps<'_, 'k, T>,
) {
    let (k, capacity) = (tile.builder(), tile.schedule.capacity);
    let width = corner.width.known().expect("registers have a known width");
    let remainder = |live| Remainder {
        first: k.constant(capacity - live),
        elements: capacity - live..capacity,
        shift: k.constant(0),
    };
    Slots::load(tile, width, corner.goal).in_runs(capacity, &remainder, &|slots, live| {
        let steps = capacity - live.end..capacity - live.start;
        take_steps(corner.origin, &HeldRows { slots, corner, steps });
    });
}

struct HeldRows<'a, 'k, T> {
    slots: &'a Slots<'a, 'k, T>,
    corner: Corner<'k>,
    /// The steps of this run, if n is the schedule's capacity.
    steps: Range<i32>,
}

impl<'k, T: Real> Rows<'k, T> for HeldRows<'_, 'k, T> {
    fn each_step(&self, step: &dyn Fn(Index<'k>)) {
        let (n, k) = (self.corner.steps, self.corner.steps.builder());
        self.steps.clone().for_each(|i| k.when(n.gt(i), || step(k.constant(i))));
    }

    fn find_pivot(&self, k: Index<'k>) -> Value<'k, T::Int> {
        self.slots.find_pivot(k, k)
    }

    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Pivot<'k, T> {
        let (matrix, columns) = (self.slots.tile.matrix, self.corner.exchanged(k));
        let columns = self.corner.loops.unrolls(&columns, 1).expect("every step is unrolled");
        let shown = columns.map(|j| (k.builder().constant(j), matrix.at(k, j)));
        self.slots.exchange(k, position, &Vec::from_iter(shown));
        self.slots.pivot(matrix.get(k, k))
    }

    fn rank_one_update(&self, k: Index<'k>, divisor: Divisor<'k, T>) {
        let rows = self.slots.multipliers(k, divisor);
        rows.iter().for_each(|&(row, l)| row.set(k, l));
        self.corner.loops.each(k + 1..self.corner.width, |j| {
            let u = self.slots.tile.matrix.get(k, j);
            rows.iter().for_each(|&(row, l)| row.set(j, subtract_product(row.get(j), l, u)));
        });
    }
}

/// A triangular solve for one right-hand side, which the lanes hold. If they hold the
/// factors too, it is unrolled. Otherwise it reads them from the matrix, in one loop for each slot.
pub(super) fn sweep<'k, T: Real>(
    tile: &Tile<'k, T>,
    triangle: Triangle<'_, 'k, T>,
    take_step: &dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
) {
    assert!(triangle.ys.len() == 1, "a group in registers solves for one column at a time");
    tile.group.sync();
    tile.in_last_lanes(|tile| {
        let (k, slots) = (tile.builder(), 0..tile.schedule.rows_per_lane());
        let element = |slot| {
            let row = tile.row_in(slot).min(tile.n - 1);
            Element { y: k.var(triangle.ys[0].get(row)), divisor: triangle.divisor(row) }
        };
        let own = slots.clone().map(element).collect();
        let mut column = HeldColumn { tile, triangle, own, slot: 0 };
        for slot in triangle.direction.order(slots) {
            column.slot = slot;
            steps_of_slot(tile, slot, triangle.direction, |step| take_step(&mut column, step));
        }
        for (row, own) in (0..).map(|slot| tile.row_in(slot)).zip(column.own) {
            k.when(row.lt(tile.n), || triangle.xs[0].set(row, own.x()));
        }
    });
    tile.group.sync();
}

/// Passes `take` the number of each row that the lanes hold in `slot`.
fn steps_of_slot<'k, T: Real>(
    tile: &Tile<'k, T>,
    slot: i32,
    direction: Direction,
    mut take: impl FnMut(Index<'k>),
) {
    let (k, schedule, lanes) = (tile.builder(), tile.schedule, tile.schedule.lanes().cast_signed());
    let (first, end) = (slot * lanes, schedule.capacity.min((slot + 1) * lanes));
    if tile.held.is_empty() {
        let (first, end) = (k.constant(first), tile.n.min(end));
        return match direction {
            Direction::Forward => k.repeat(first, end, 1, take),
            Direction::Backward => k.repeat(end - 1, first - 1, -1, take),
        };
    }
    for step in direction.order(first..end) {
        let exists = if step < schedule.least {
            k.constant(true)
        } else {
            no_hoisting_on_amd(tile.n).gt(step)
        };
        k.when(exists, || take(k.constant(step)));
    }
}

/// A right-hand side, of which each lane holds the elements of its own rows.
struct HeldColumn<'a, 'k, T> {
    tile: &'a Tile<'k, T>,
    triangle: Triangle<'a, 'k, T>,
    own: Vec<Element<'k, T>>,
    /// The slot of the row that is being solved.
    slot: i32,
}

/// An element of Y, which no longer changes once its step has come.
struct Element<'k, T> {
    y: Var<'k, T>,
    divisor: Option<Divisor<'k, T>>,
}

impl<'k, T: Real> Element<'k, T> {
    fn x(&self) -> Value<'k, T> {
        self.divisor.map_or(self.y.get(), |divisor| divisor.divide(self.y.get()))
    }
}

impl<'k, T: Real> HeldColumn<'_, 'k, T> {
    /// The rank of the lane that holds row `k`.
    fn owner(&self, k: Index<'k>) -> Index<'k> {
        k - self.slot * self.tile.schedule.lanes().cast_signed()
    }
}

impl<'k, T: Real> Sweep<'k, T> for HeldColumn<'_, 'k, T> {
    fn solve_row(&mut self, k: Index<'k>) -> Vec<Value<'k, T>> {
        vec![self.tile.group.broadcast(self.own[self.slot as usize].x(), self.owner(k))]
    }

    fn subtract_column(&mut self, k: Index<'k>, x: Vec<Value<'k, T>>) {
        let (tile, rank) = (self.tile, no_hoisting_on_amd(self.tile.group.rank()));
        let (slots, is_unsolved) = match self.triangle.direction {
            Direction::Forward => (self.slot..self.own.len() as i32, rank.gt(self.owner(k))),
            Direction::Backward => (0..self.slot + 1, rank.lt(self.owner(k))),
        };
        for slot in slots {
            let in_matrix = || self.triangle.matrix.row(tile.row_in(slot).min(tile.n - 1));
            let row = tile.held.get(slot as usize).copied().unwrap_or_else(in_matrix);
            let y = self.own[slot as usize].y;
            let (b, t) = (tile.builder(), row.get(k));
            let update = || y.set(subtract_product(y.get(), t, x[0]));
            // As a branch, this becomes one predicated instruction, and not one and a selection.
            if slot == self.slot { b.when(is_unsolved, || no_merging(b, update)) } else { update() }
        }
    }
}

//! The schedule of a group whose lanes hold the rows in registers. Lane t holds the rows t,
//! t + lanes, and so on, each in one of its *slots*.
//!
//! When a row's step comes, its lane copies it to memory, where the whole group can read it. The
//! copy in registers is dead from then on. Later steps go on updating it, which saves a branch.

use std::cell::Cell;

use lanesolve_llvm::internals::hints::no_hoisting_on_amd;
use lanesolve_llvm::{Real, Value, Var};

use super::search::Labels;
use super::steps::{Corner, Direction, Rows, Sweep, Triangle};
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
    fn load_rows(&self, slots: &[Vector<'k, T>], width: i32) {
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

/// A lane's rows during an elimination. Registers cannot be indexed, so an exchange only changes
/// the positions that two rows are labelled with.
pub(super) struct Slots<'a, 'k, T> {
    tile: &'a Tile<'k, T>,
    format: Labels,
    labels: Vec<Var<'k, u32>>,
    rows: Vec<Vector<'k, T>>,
    /// What the last search found out about its pivot.
    may_be_extreme: Cell<Option<Value<'k, bool>>>,
}

impl<'a, 'k, T: Real> Slots<'a, 'k, T> {
    /// Takes the first `width` columns of the tile's matrix.
    pub(super) fn load(tile: &'a Tile<'k, T>, width: i32) -> Self {
        let (k, slots) = (tile.builder(), 0..tile.schedule.rows_per_lane());
        let rows = Vec::from_iter(slots.clone().map(|_| Vector::new(k.private(width as u32), 1)));
        tile.load_rows(&rows, width);
        // The first pivot row will overwrite what other lanes load.
        tile.group.sync();
        tile.lies_transposed.inspect(|flag| flag.set(false));
        let format = Labels::new(tile.schedule.capacity);
        let label = |i: Index<'k>| k.var(i.lt(tile.n).select(format.of(i), Labels::DEAD));
        let labels = slots.map(|slot| label(tile.row_in(slot))).collect();
        Self { tile, format, labels, rows, may_be_extreme: Cell::new(None) }
    }

    /// The position of the pivot of step `k`, whose candidates are element `column` of each row.
    pub(super) fn find_pivot(&self, k: Index<'k>, column: Index<'k>) -> Value<'k, T::Int> {
        let rows =
            self.labels.iter().zip(&self.rows).map(|(label, row)| (label.get(), row.get(column)));
        let (position, may_be_extreme) =
            self.format.search(&self.tile.group, k, &Vec::from_iter(rows));
        self.may_be_extreme.set(may_be_extreme);
        position.cast()
    }

    /// The pivot that the last search found, given its `value`.
    pub(super) fn pivot(&self, value: Value<'k, T>) -> Pivot<'k, T> {
        Pivot { value, may_be_extreme: self.may_be_extreme.get() }
    }

    /// Exchanges the rows at `k` and `position`, and lets `publish` show the new row `k` to the group.
    pub(super) fn exchange(
        &self,
        k: Index<'k>,
        position: Value<'k, T::Int>,
        publish: impl Fn(Vector<'k, T>),
    ) {
        let [displaced, pivot] = [k, position.cast()].map(|it| self.format.of(it));
        for (label, &row) in self.labels.iter().zip(&self.rows) {
            let own = label.get();
            k.builder().when(own.eq(pivot), || publish(row));
            label.set(own.eq(pivot).select(Labels::DEAD, own.eq(displaced).select(pivot, own)));
        }
        self.tile.group.sync();
    }

    /// Each row, with its element `column` divided by `divisor`.
    pub(super) fn multipliers(
        &self,
        column: Index<'k>,
        divisor: Divisor<'k, T>,
    ) -> Vec<(Vector<'k, T>, Value<'k, T>)> {
        let entries = self.rows.iter().map(|row| row.get(column));
        self.rows.iter().copied().zip(divisor.divide_all(entries)).collect()
    }
}

/// An elimination with every step unrolled.
pub(super) struct HeldRows<'a, 'k, T> {
    slots: Slots<'a, 'k, T>,
    corner: Corner<'k>,
}

impl<'a, 'k, T: Real> HeldRows<'a, 'k, T> {
    pub(super) fn new(tile: &'a Tile<'k, T>, corner: Corner<'k>) -> Self {
        Self {
            slots: Slots::load(tile, corner.width.known().expect("registers have a known width")),
            corner,
        }
    }
}

impl<'k, T: Real> Rows<'k, T> for HeldRows<'_, 'k, T> {
    fn each_step(&self, step: &dyn Fn(Index<'k>)) {
        self.slots.tile.ascending(self.corner.loops, self.corner.steps, step);
    }

    fn find_pivot(&self, k: Index<'k>) -> Value<'k, T::Int> {
        self.slots.find_pivot(k, k)
    }

    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Pivot<'k, T> {
        let (matrix, corner) = (self.slots.tile.matrix, self.corner);
        self.slots.exchange(k, position, |row| {
            corner.loops.each(corner.exchanged(k), |j| matrix.set(k, j, row.get(j)));
        });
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

/// A triangular solve for one right-hand side, which the lanes hold. If they hold the factors too,
/// it is unrolled. Otherwise it reads them from the matrix, in one loop for each slot.
pub(super) fn sweep<'k, T: Real>(
    tile: &Tile<'k, T>,
    triangle @ Triangle { direction, ys, .. }: Triangle<'_, 'k, T>,
    take_step: &dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
) {
    assert!(ys.len() == 1, "a group in registers solves for one column at a time");
    let (k, schedule, lanes) = (tile.builder(), tile.schedule, tile.schedule.lanes().cast_signed());
    tile.group.sync();
    let own = |slot| k.var(ys[0].get(tile.row_in(slot).min(tile.n - 1)));
    let own = (0..schedule.rows_per_lane()).map(own).collect();
    tile.group.sync();
    let mut column = HeldColumn { tile, triangle, own, slot: 0 };
    for slot in direction.order(0..schedule.rows_per_lane()) {
        column.slot = slot;
        let (first, end) = (slot * lanes, schedule.capacity.min((slot + 1) * lanes));
        if tile.held.is_empty() {
            let (first, end, take) =
                (k.constant(first), tile.n.min(end), |step| take_step(&mut column, step));
            match direction {
                Direction::Forward => k.repeat(first, end, 1, take),
                Direction::Backward => k.repeat(end - 1, first - 1, -1, take),
            }
            continue;
        }
        for step in direction.order(first..end) {
            let exists = if step < schedule.least {
                k.constant(true)
            } else {
                no_hoisting_on_amd(tile.n).gt(step)
            };
            k.when(exists, || take_step(&mut column, k.constant(step)));
        }
    }
}

/// A right-hand side, of which each lane holds the elements of its own rows.
struct HeldColumn<'a, 'k, T> {
    tile: &'a Tile<'k, T>,
    triangle: Triangle<'a, 'k, T>,
    own: Vec<Var<'k, T>>,
    /// The slot of the row that is being solved.
    slot: i32,
}

impl<'k, T: Real> Sweep<'k, T> for HeldColumn<'_, 'k, T> {
    fn solve_row(
        &mut self,
        k: Index<'k>,
        diagonal: Option<&dyn Fn() -> Divisor<'k, T>>,
    ) -> Vec<Value<'k, T>> {
        let (tile, x) = (self.tile, self.triangle.xs[0]);
        let owner = k - self.slot * tile.schedule.lanes().cast_signed();
        tile.builder().when(no_hoisting_on_amd(tile.group.rank()).eq(owner), || {
            let y = self.own[self.slot as usize].get();
            x.set(k, diagonal.map_or(y, |diagonal| diagonal().divide(y)));
        });
        tile.group.sync();
        vec![x.get(k)]
    }

    fn subtract_column(&mut self, k: Index<'k>, x: Vec<Value<'k, T>>) {
        let tile = self.tile;
        let unsolved = match self.triangle.direction {
            Direction::Forward => self.slot..tile.schedule.rows_per_lane(),
            Direction::Backward => 0..self.slot + 1,
        };
        for slot in unsolved {
            let in_matrix = || self.triangle.matrix.row(tile.row_in(slot).min(tile.n - 1));
            let (row, y) = (
                tile.held.get(slot as usize).copied().unwrap_or_else(in_matrix),
                self.own[slot as usize],
            );
            y.set(subtract_product(y.get(), row.get(k), x[0]));
        }
    }
}

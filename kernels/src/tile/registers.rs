//! The schedule of a group whose lanes hold the rows in registers. Lane t holds the rows t,
//! t + lanes, and so on, each in one of its *slots*.
//!
//! When a row's step comes, its lane copies it to memory, where the whole group can read it. The
//! copy in registers is dead from then on. Later steps go on updating it, which saves a branch.

use lanesolve_llvm::internals::hints::no_hoisting_on_amd;
use lanesolve_llvm::{Real, Value, Var};

use super::steps::{Candidate, Corner, Direction, Rows, Sweep, Triangle};
use super::system::Tile;
use crate::arithmetic::{Divisor, subtract_product};
use crate::matrix::{Index, Vector};

impl<'k, T: Real> Tile<'k, T> {
    /// Takes the factors into registers, if the schedule holds them there. No sweep reads the
    /// matrix after that.
    pub(crate) fn hold_factors(&self) {
        for (slot, &row) in (0..).zip(&self.held) {
            self.load_row(self.row_in(slot), row, self.schedule.capacity);
        }
    }

    /// Copies `width` entries of row `i` to registers. What lies beyond n repeats the last row or
    /// column, and never reaches a result.
    fn load_row(&self, i: Index<'k>, entries: Vector<'k, T>, width: i32) {
        let (k, last) = (self.builder(), self.n - 1);
        let source = self.matrix.row(i.min(last));
        for j in 0..width {
            let column = if j < self.schedule.capacity { last.min(j) } else { k.constant(j) };
            entries.set(j, source.get(column));
        }
    }
}

/// The rows of an elimination. Registers cannot be indexed, so an exchange only changes the
/// positions that two rows are labelled with.
pub(super) struct HeldRows<'a, 'k, T> {
    tile: &'a Tile<'k, T>,
    corner: Corner<'k>,
    /// The position and the entries of each slot's row. A slot without a row has the position -1.
    slots: Vec<(Var<'k, i32>, Vector<'k, T>)>,
}

impl<'a, 'k, T: Real> HeldRows<'a, 'k, T> {
    pub(super) fn new(tile: &'a Tile<'k, T>, corner: Corner<'k>) -> Self {
        let (k, width) =
            (tile.builder(), corner.width.known().expect("registers have a known width"));
        let slot = |slot: i32| {
            let (i, entries) = (tile.row_in(slot), Vector::new(k.private(width as u32), 1));
            tile.load_row(i, entries, width);
            (k.var(i.le(tile.n - 1).select(i, -1)), entries)
        };
        Self { tile, corner, slots: (0..tile.schedule.rows_per_lane()).map(slot).collect() }
    }

    fn show_column(&self, j: Index<'k>, visit: &dyn Fn(Candidate<'k, T>)) {
        for (position, entries) in &self.slots {
            let (position, entry) = (position.get(), entries.get(j));
            visit(Candidate {
                entry,
                position: position.cast(),
                is_eligible: Some(position.ge(j)),
            });
        }
    }
}

impl<'k, T: Real> Rows<'k, T> for HeldRows<'_, 'k, T> {
    fn origin(&self) -> Index<'k> {
        self.corner.origin
    }

    fn first_column(&self, visit: &dyn Fn(Candidate<'k, T>)) {
        self.show_column(self.corner.origin, visit);
    }

    fn each_step(&self, step: &dyn Fn(Index<'k>)) {
        self.tile.ascending(self.corner.loops, self.corner.steps, step);
    }

    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Value<'k, T> {
        let (tile, pivot, columns) = (self.tile, position.cast::<i32>(), self.corner.exchanged(k));
        for (label, entries) in &self.slots {
            let own = label.get();
            let publish = |j| tile.matrix.set(k, j, entries.get(j));
            tile.builder().when(own.eq(pivot), || self.corner.loops.each(columns.clone(), publish));
            label.set(own.eq(pivot).select(k, own.eq(k).select(pivot, own)));
        }
        tile.group.sync();
        tile.matrix.get(k, k)
    }

    fn rank_one_update(
        &self,
        k: Index<'k>,
        divisor: Divisor<'k, T>,
        visit: &dyn Fn(Candidate<'k, T>),
    ) {
        let rows =
            Vec::from_iter(self.slots.iter().map(|(_, row)| (row, divisor.divide(row.get(k)))));
        rows.iter().for_each(|&(row, l)| row.set(k, l));
        self.corner.loops.each(k + 1..self.corner.width, |j| {
            let u = self.tile.matrix.get(k, j);
            rows.iter().for_each(|&(row, l)| row.set(j, subtract_product(row.get(j), l, u)));
        });
        self.tile.builder().when(self.corner.has_step_after(k), || self.show_column(k + 1, visit));
    }
}

/// A triangular solve with the factors that [`Tile::hold_factors`] took, for one right-hand side.
pub(super) fn sweep<'k, T: Real>(
    tile: &Tile<'k, T>,
    Triangle { direction, ys, xs, .. }: Triangle<'_, 'k, T>,
    take_step: &dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
) {
    assert!(ys.len() == 1, "held factors solve for one column at a time");
    let (k, schedule) = (tile.builder(), tile.schedule);
    tile.group.sync();
    let own = |slot| k.var(ys[0].get(tile.row_in(slot).min(tile.n - 1)));
    let own = (0..schedule.rows_per_lane()).map(own).collect();
    tile.group.sync();
    let mut column = HeldColumn { tile, direction, own, x: xs[0] };
    for done in 0..schedule.capacity {
        let step = match direction {
            Direction::Forward => done,
            Direction::Backward => schedule.capacity - 1 - done,
        };
        let exists = if step < schedule.least {
            k.constant(true)
        } else {
            no_hoisting_on_amd(tile.n).gt(step)
        };
        k.when(exists, || take_step(&mut column, k.constant(step)));
    }
}

/// A right-hand side, of which each lane holds the elements of its own rows.
struct HeldColumn<'a, 'k, T> {
    tile: &'a Tile<'k, T>,
    direction: Direction,
    own: Vec<Var<'k, T>>,
    x: Vector<'k, T>,
}

impl<'k, T: Real> Sweep<'k, T> for HeldColumn<'_, 'k, T> {
    fn solve_row(
        &mut self,
        k: Index<'k>,
        diagonal: Option<&dyn Fn() -> Divisor<'k, T>>,
    ) -> Vec<Value<'k, T>> {
        let (tile, lanes) = (self.tile, self.tile.schedule.lanes().cast_signed());
        let step = k.known().expect("the sweep is unrolled");
        tile.builder().when(no_hoisting_on_amd(tile.group.rank()).eq(step % lanes), || {
            let y = self.own[(step / lanes) as usize].get();
            self.x.set(k, diagonal.map_or(y, |diagonal| diagonal().divide(y)));
        });
        tile.group.sync();
        vec![self.x.get(k)]
    }

    fn subtract_column(&mut self, k: Index<'k>, x: Vec<Value<'k, T>>) {
        let (schedule, step) = (self.tile.schedule, k.known().expect("the sweep is unrolled"));
        let unsolved = match self.direction {
            Direction::Forward => step + 1..schedule.capacity,
            Direction::Backward => 0..step,
        };
        for (slot, (row, y)) in (0..).zip(self.tile.held.iter().zip(&self.own)) {
            if unsolved.clone().any(|i| i / schedule.lanes().cast_signed() == slot) {
                y.set(subtract_product(y.get(), row.get(k), x[0]));
            }
        }
    }
}

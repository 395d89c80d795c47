//! The plainest schedule: rows stay in the matrix, and an exchange really moves them. If the matrix
//! is private and every loop unrolls, LLVM keeps it in registers.

use lanesolve_llvm::{Real, Value};

use super::exchange::exchange;
use super::search::Search;
use super::steps::{Corner, Direction, Rows, Sweep, Triangle};
use super::system::{Phase, Tile};
use crate::arithmetic::{Divisor, Pivot, subtract_product};
use crate::loops::Loops;
use crate::matrix::{Index, Matrix, Vector};
use crate::schedule::Kind;

pub(super) struct InPlace<'a, 'k, T: Real> {
    tile: &'a Tile<'k, T>,
    matrix: Matrix<'k, T>,
    corner: Corner<'k>,
    /// It sees each column's entries as they are computed, which saves a pass over them.
    search: Search<'k, T>,
}

impl<'a, 'k, T: Real> InPlace<'a, 'k, T> {
    /// `matrix` starts at the corner's origin.
    pub(super) fn new(tile: &'a Tile<'k, T>, matrix: Matrix<'k, T>, corner: Corner<'k>) -> Self {
        let zero = tile.builder().constant(0);
        let search = Search::new(zero);
        tile.share(corner.loops, zero..corner.steps, |i| {
            search.consider(matrix.get(i, zero), i.cast())
        });
        Self { tile, matrix, corner, search }
    }
}

impl<'k, T: Real> Rows<'k, T> for InPlace<'_, 'k, T> {
    fn find_pivot(&self, k: Index<'k>) -> Value<'k, T::Int> {
        self.search.finish(&self.tile.group, k + 1)
    }

    fn each_step(&self, step: &dyn Fn(Index<'k>)) {
        self.tile.ascending(self.corner.loops, self.corner.steps, step);
    }

    fn exchange(&self, k: Index<'k>, position: Value<'k, T::Int>) -> Pivot<'k, T> {
        let Self { tile, matrix, corner: corner @ Corner { steps, loops, .. }, .. } = *self;
        let swap =
            |columns: &[_]| exchange(tile.schedule.selects(), columns, (k, position), k + 1..steps);
        let columns = corner.exchanged(k);
        corner.exchanges.unless_idle((k, position), || {
            match loops.unrolls(&columns, 1).filter(|_| tile.group.lanes().known() == Some(1)) {
                Some(columns) => swap(&matrix.columns(columns)),
                None => tile.share(loops, columns, |j| swap(&[matrix.column(j)])),
            }
        });
        tile.group.sync();
        matrix.get(k, k).into()
    }

    fn rank_one_update(&self, k: Index<'k>, divisor: Divisor<'k, T>) {
        let Self { tile, matrix, corner: Corner { steps, width, loops, .. }, .. } = *self;
        (tile.prefetch)(Phase::Factoring);
        tile.share(loops, k + 1..steps, |i| {
            let row = matrix.row(i);
            let l = divisor.divide(row.get(k));
            row.set(k, l);
            loops.each(k + 1..width, |j| {
                let u = matrix.get(k, j);
                row.set(j, subtract_product(row.get(j), l, u));
            });
            let has_next = (k + 1).lt(steps) & (k + 1).lt(width);
            tile.builder().when(has_next, || self.search.consider(row.get(k + 1), i.cast()));
        });
    }
}

/// A triangular solve on right-hand sides that stay where they are.
pub(super) fn sweep<'k, T: Real>(
    tile: &Tile<'k, T>,
    triangle: Triangle<'_, 'k, T>,
    take_step: &dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
) {
    // One short column stays in registers. Otherwise a lane with panels takes several steps
    // together, so that each of the unsolved rows is loaded once for all of them.
    let is_short = triangle.ys.len() == 1 && tile.short_loops() == Loops::UNROLLED;
    let (panel, loops) = match tile.schedule.kind {
        Kind::LanePanels(blocking) if !is_short => (blocking.panel, Loops::ROLLED),
        _ => (1, tile.short_loops()),
    };
    loops.chunks(panel, tile.all(), |done, steps| {
        tile.group.sync();
        (tile.prefetch)(Phase::Sweeping);
        let mut delayed = Delayed { tile, triangle, solved: Vec::new() };
        for step in 0..steps {
            let k = match triangle.direction {
                Direction::Forward => done + step,
                Direction::Backward => tile.n - 1 - done - step,
            };
            take_step(&mut delayed, k);
        }
        let unsolved = match triangle.direction {
            Direction::Forward => done + steps..tile.n,
            Direction::Backward => tile.all().start..tile.n - done - steps,
        };
        tile.share(loops, unsolved, |i| set_row(triangle.ys, i, &delayed.updated_row(i)));
    });
    tile.group.sync();
}

/// Right-hand sides whose updates wait until the end of a panel of steps.
struct Delayed<'a, 'k, T> {
    tile: &'a Tile<'k, T>,
    triangle: Triangle<'a, 'k, T>,
    /// The panel's steps so far, each with its row of X.
    solved: Vec<(Index<'k>, Vec<Value<'k, T>>)>,
}

impl<'k, T: Real> Delayed<'_, 'k, T> {
    /// Row `i` of Y, with the waiting updates applied.
    fn updated_row(&self, i: Index<'k>) -> Vec<Value<'k, T>> {
        let row = self.triangle.ys.iter().map(|y| y.get(i)).collect();
        self.solved.iter().fold(row, |row: Vec<_>, (k, xs)| {
            let t = self.triangle.matrix.get(i, *k);
            row.iter().zip(xs).map(|(&y, &x)| subtract_product(y, t, x)).collect()
        })
    }

    fn divide(&self, row: Vec<Value<'k, T>>, divisor: Divisor<'k, T>) -> Vec<Value<'k, T>> {
        let k = self.tile.builder();
        if !(self.tile.schedule.fits_cpu_registers() && k.vector_lanes().is_some()) {
            return row.into_iter().map(|y| divisor.divide(y)).collect();
        }
        // Such a CPU has nothing to do but wait for the quotients, so it branches around the scaling.
        divisor.divide_all(row.into_iter())
    }
}

impl<'k, T: Real> Sweep<'k, T> for Delayed<'_, 'k, T> {
    fn solve_row(&mut self, k: Index<'k>) -> Vec<Value<'k, T>> {
        let (mut row, diagonal) = (self.updated_row(k), self.triangle.divisor(k));
        if let Some(diagonal) = diagonal {
            row = self.divide(row, diagonal);
        }
        // With a unit diagonal and no waiting update, the row is in its place already.
        if diagonal.is_some() || !self.solved.is_empty() {
            self.tile.in_leader(|| set_row(self.triangle.xs, k, &row));
        }
        row
    }

    fn subtract_column(&mut self, k: Index<'k>, x: Vec<Value<'k, T>>) {
        self.solved.push((k, x));
    }
}

fn set_row<'k, T: Real>(columns: &[Vector<'k, T>], i: Index<'k>, row: &[Value<'k, T>]) {
    columns.iter().zip(row).for_each(|(column, &value)| column.set(i, value));
}

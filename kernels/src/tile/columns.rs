//! The inverse of a small matrix, of which each lane of a group holds whole columns in registers.
//!
//! No lane then needs another's results. All of them read the same entry of the triangle at once,
//! which shared memory serves as a broadcast.

use lanesolve_llvm::internals::hints::no_hoisting_on_amd;
use lanesolve_llvm::{Real, Value};

use super::steps::{Direction, Inversion, Sweep, Triangle};
use super::system::{Tile, WIDE_BYTES};
use crate::arithmetic::subtract_product;
use crate::matrix::{Index, Vector};
use crate::schedule::Schedule;

/// [`Tile::invert`]. A lane's columns have the numbers of its rows.
pub(super) fn invert<'k, T: Real>(
    tile: &Tile<'k, T>,
    Inversion { permutation, scale, divisors, take_step }: Inversion<'_, 'k, T>,
) -> Vec<Vector<'k, T>> {
    let (k, capacity) = (tile.builder(), tile.schedule.capacity);
    let column = |row: Index<'k>| {
        let column = Vector::new(k.private(capacity.cast_unsigned()), 1);
        (0..capacity).for_each(|i| column.set(i, row.eq(i).select(scale, k.real(0.0))));
        column
    };
    let rows = permutation.trace(tile, tile.schedule.rows_per_lane(), Direction::Forward);
    let columns = Vec::from_iter(rows.into_iter().map(column));
    for (direction, divisors) in [(Direction::Forward, None), (Direction::Backward, Some(divisors))]
    {
        let (matrix, ys) = (tile.matrix, &columns[..]);
        sweep(tile, Triangle { matrix, divisors, direction, ys, xs: ys }, take_step);
    }
    for (j, column) in (0..).map(|slot| tile.row_in(slot)).zip(&columns) {
        k.when(j.lt(tile.n), || (0..capacity).for_each(|i| tile.matrix.set(i, j, column.get(i))));
    }
    columns
}

/// A triangular solve for this lane's own columns. X may be Y. It ends with a barrier.
///
/// It takes as many steps together as one load has entries of a row. What lies beyond n repeats the
/// last row, and never reaches a result.
fn sweep<'k, T: Real>(
    tile: &Tile<'k, T>,
    triangle @ Triangle { direction, .. }: Triangle<'_, 'k, T>,
    take_step: &dyn Fn(&mut dyn Sweep<'k, T>, Index<'k>),
) {
    let (k, Schedule { least, capacity, .. }) = (tile.builder(), tile.schedule);
    // Going forwards, a step beyond n only changes rows beyond n.
    let unguarded = if matches!(direction, Direction::Forward) { capacity } else { least };
    let (steps, run) = (direction.order(0..capacity), WIDE_BYTES as i32 / size_of::<T>() as i32);
    let mut done = 0;
    for steps_together in steps.chunk_by(|a, b| a / run == b / run && *a.max(b) < unguarded) {
        done += steps_together.len();
        let first = steps_together[0];
        let exists =
            if first < unguarded { k.constant(true) } else { no_hoisting_on_amd(tile.n).gt(first) };
        k.when(exists, || {
            let mut own = OwnColumns { last: tile.n - 1, triangle, solved: Vec::new() };
            steps_together.iter().for_each(|&step| take_step(&mut own, k.constant(step)));
            steps[done..].iter().for_each(|&i| own.update(k.constant(i)));
        });
        // Without a barrier, the compilers load far ahead and run out of registers.
        tile.group.sync();
    }
}

struct OwnColumns<'a, 'k, T> {
    last: Index<'k>,
    triangle: Triangle<'a, 'k, T>,
    /// The steps whose updates are waiting, each with its row of X.
    solved: Vec<(Index<'k>, Vec<Value<'k, T>>)>,
}

impl<'k, T: Real> OwnColumns<'_, 'k, T> {
    /// Applies the waiting updates to row `i` of Y.
    fn update(&self, i: Index<'k>) {
        for (k, xs) in &self.solved {
            let t = self.triangle.matrix.get(self.last.min(i), *k);
            for (y, &x) in self.triangle.ys.iter().zip(xs) {
                y.set(i, subtract_product(y.get(i), t, x));
            }
        }
    }
}

impl<'k, T: Real> Sweep<'k, T> for OwnColumns<'_, 'k, T> {
    fn solve_row(&mut self, k: Index<'k>) -> Vec<Value<'k, T>> {
        self.update(k);
        let (Triangle { ys, xs, .. }, divisor) = (self.triangle, self.triangle.divisor(k));
        let solve = |(y, x): (&Vector<'k, T>, &Vector<'k, T>)| {
            x.set(k, divisor.map_or(y.get(k), |divisor| divisor.divide(y.get(k))));
            x.get(k)
        };
        ys.iter().zip(xs).map(solve).collect()
    }

    fn subtract_column(&mut self, k: Index<'k>, x: Vec<Value<'k, T>>) {
        self.solved.push((k, x));
    }
}

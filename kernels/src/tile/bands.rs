//! The inverse of a matrix that a block's registers cannot hold. It replaces the factors.
//!
//! Each lane solves for a few columns, and holds a *band* of their rows in registers at a time. A
//! band first takes the updates of all the solved rows, and then its own steps. Neither needs a
//! barrier, since the lanes read the same entries of the triangle and only their own columns of X.
//!
//! No later band reads this band's rows of the triangle, so the solution can take their place. That
//! of the forward sweep is L⁻¹, which fits because it is a unit lower triangle too. The backward
//! sweep reads its columns in the order of L⁻¹ P.

use lanesolve_llvm::{Real, Value, Var};

use super::steps::{Direction, Divisors, Inversion, Sweep};
use super::system::Tile;
use crate::arithmetic::subtract_product;
use crate::matrix::{Index, Matrix, Vector};

/// [`Tile::invert`] in bands of `height` rows.
pub(super) fn invert<'k, T: Real>(
    tile: &Tile<'k, T>,
    height: i32,
    inversion: Inversion<'_, 'k, T>,
) -> Vec<Vector<'k, T>> {
    let slots = tile.schedule.rows_per_lane();
    let own = Vec::from_iter((0..slots).map(|slot| tile.row_in(slot)));
    let permuted = inversion.permutation.trace(tile, slots, Direction::Forward);
    tile.by_rows(|matrix| {
        let bands = Bands { tile, matrix, height, inversion, own: &own };
        bands.sweep(Direction::Forward, None, &own);
        bands.sweep(Direction::Backward, Some(inversion.divisors), &permuted);
    });
    own.iter().map(|j| tile.matrix.column(j.min(tile.n - 1))).collect()
}

struct Bands<'a, 'k, T: Real> {
    tile: &'a Tile<'k, T>,
    matrix: Matrix<'k, T>,
    height: i32,
    inversion: Inversion<'a, 'k, T>,
    /// The numbers of this lane's columns. One beyond n reads the last column, and writes nothing.
    own: &'a [Index<'k>],
}

impl<'k, T: Real> Bands<'_, 'k, T> {
    /// Solves for these `columns`: of the identity going forwards, and of L⁻¹ going backwards.
    fn sweep(&self, direction: Direction, divisors: Divisors<'_, 'k, T>, columns: &[Index<'k>]) {
        let Self { tile: tile @ &Tile { n, .. }, matrix, height, own, .. } = *self;
        let (k, is_forward) = (tile.builder(), matches!(direction, Direction::Forward));
        let load = |i, j: Index<'k>| matrix.get(i, j.min(n - 1));
        // If the bands do not divide n, the first is short, since it has no updates to take.
        k.repeat(((n - 1) & (height - 1)) + 1 - height, n, height, |first| {
            let turns = (0..height).map(|later| first + later);
            let rows = Vec::from_iter(turns.clone().map(|turn| direction.step(turn, n)));
            // Counting from the band's last row lets LLVM see the distances between the rows.
            let sign = if is_forward { 1 } else { -1 };
            let places = Vec::from_iter((1 - height..=0).map(|later| sign * later));
            let in_band = matrix.corner(rows[rows.len() - 1], 0);
            let column = |&j: &Index<'k>| {
                let ys = Vec::from_iter(rows.iter().map(|&i| k.var(self.identity(i, j))));
                if !is_forward {
                    tile.in_window(tile.matrix_window(), j.min(n - 1), || {
                        for (&i, y) in rows.iter().zip(&ys) {
                            y.set(i.gt(j).select(load(i.min(n - 1), j), y.get()));
                        }
                    });
                }
                ys
            };
            let columns = &Vec::from_iter(columns.iter().map(column));
            let mut band = Band { matrix: in_band, divisors, rows: &places, columns, solved: 0 };

            k.repeat(0, first, 1, |turn| {
                let i = direction.step(turn, n);
                let x = |&j: &Index<'k>| match direction {
                    Direction::Forward => i.gt(j).select(load(i, j), self.identity(i, j)),
                    Direction::Backward => load(i, j),
                };
                band.subtract_column(i, own.iter().map(x).collect());
            });
            for (turn, &i) in turns.zip(&rows) {
                k.when(turn.ge(0), || (self.inversion.take_step)(&mut band, i));
            }

            tile.group.sync();
            for (&j, xs) in own.iter().zip(columns) {
                for ((&i, &place), x) in rows.iter().zip(&places).zip(xs) {
                    let is_kept = if is_forward { i.gt(j) } else { i.max(j).lt(n) };
                    k.when(is_kept, || in_band.column(j).set(place, x.get()));
                }
            }
            tile.group.sync();
        });
    }

    /// Entry (i, j) of the multiple of the identity that is solved for.
    fn identity(&self, i: Index<'k>, j: Index<'k>) -> Value<'k, T> {
        i.eq(j).select(self.inversion.scale, i.builder().real(0.0))
    }
}

/// A band of this lane's `columns`. Its `rows` of `matrix` are in the order of their steps.
struct Band<'a, 'k, T> {
    matrix: Matrix<'k, T>,
    divisors: Divisors<'a, 'k, T>,
    rows: &'a [i32],
    columns: &'a [Vec<Var<'k, T>>],
    /// How many of the rows have had their step.
    solved: usize,
}

impl<'k, T: Real> Sweep<'k, T> for Band<'_, 'k, T> {
    fn solve_row(&mut self, k: Index<'k>) -> Vec<Value<'k, T>> {
        let row = Vec::from_iter(self.columns.iter().map(|column| column[self.solved]));
        self.solved += 1;
        if let Some(divisor) = self.divisors.map(|divisor| divisor(k)) {
            row.iter().for_each(|y| y.set(divisor.divide(y.get())));
        }
        row.into_iter().map(Var::get).collect()
    }

    fn subtract_column(&mut self, k: Index<'k>, x: Vec<Value<'k, T>>) {
        for (at, &i) in self.rows.iter().enumerate().skip(self.solved) {
            let t = self.matrix.column(k).get(i);
            for (ys, &x) in self.columns.iter().zip(&x) {
                ys[at].set(subtract_product(ys[at].get(), t, x));
            }
        }
    }
}

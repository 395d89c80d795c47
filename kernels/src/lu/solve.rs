//! Substitution. As P A = L U, the system A x = b is L y = P b and then U x = y. The transposed
//! system is Uᵀ y = b, then Lᵀ z = y, and x = Pᵀ z.
//!
//! All four triangular solves are one sweep by columns (Golub and Van Loan, Algorithms 3.1.3 and 3.1.4):
//!
//! ```text
//! for each k, forwards with a lower triangle T and backwards with an upper one
//!     x(k)        = y(k) / T(k, k)
//!     y(unsolved) = y(unsolved) - T(unsolved, k) x(k)
//! ```

use lanesolve_llvm::{Real, Value};

use super::state::{Factors, Lu};
use crate::matrix::{Index, Matrix, Vector};
use crate::tile::Direction::{self, Backward, Forward};
use crate::tile::{Goal, Inversion, Sides, Sweep, Triangle};

/// The diagonal of a triangle, and where the solution goes.
#[derive(Clone, Copy)]
enum Diagonal<'a, 'k, T> {
    /// That of L. The solution replaces the right-hand sides.
    Unit,
    /// That of U. The solution goes to these columns.
    Pivots(&'a [Vector<'k, T>]),
}

/// Step `k` of the sweep.
fn take_step<'k, T: Real>(sides: &mut dyn Sweep<'k, T>, k: Index<'k>) {
    let x = sides.solve_row(k);
    sides.subtract_column(k, x);
}

impl<'k, T: Real> Lu<'k, T> {
    /// Gives the solution and the status of `self.factor().substitute(b)`, but leaves nothing of use
    /// in the [`matrix`](Self::matrix). It is faster for a lane that works [`alone`](Self::alone), in
    /// registers.
    pub fn solve(&self, b: Vector<'k, T>) -> Value<'k, i32> {
        if self.has_extra_column {
            self.back_substitute(&[self.eliminate_with(b)], &[b])
        } else {
            self.factor().substitute(b)
        }
    }

    /// Eliminates `b` along with the matrix, in the column after it, and returns that column. That
    /// saves the forward substitution, and L need not be kept.
    pub(super) fn eliminate_with(&self, b: Vector<'k, T>) -> Vector<'k, T> {
        let y = self.matrix().column(self.tile.extra_column());
        self.each_row(|i| y.set(i, b.get(i)));
        self.eliminate(Goal::Solution);
        self.tile.hold_factors();
        y
    }

    /// The sweep, for every schedule. It solves for each of the columns `ys`, and overwrites them.
    fn sweep(
        &self,
        matrix: Matrix<'k, T>,
        direction: Direction,
        ys: &[Vector<'k, T>],
        diagonal: Diagonal<'_, 'k, T>,
    ) {
        let pivot = |k| self.divisor(k);
        let (xs, divisors) = match diagonal {
            Diagonal::Unit => (ys, None),
            Diagonal::Pivots(xs) => (xs, Some(&pivot as _)),
        };
        self.tile.sweep(Triangle { matrix, divisors, direction, ys, xs }, &take_step);
    }

    /// [`Factors::substitute`], for one lane's factors that have been checked but not prepared.
    pub(super) fn substitute_once(&self, b: Vector<'k, T>) -> Index<'k> {
        let y = self.work.column(0);
        self.tile.each_row(|i| y.set(i, b.get(i)));
        self.permutation.repeat_swaps(&self.tile, y);
        self.sweep(self.matrix(), Forward, &[y], Diagonal::Unit);
        self.back_substitute(&[y], &[b])
    }

    /// Solves U X = Y, overwriting Y, and returns the system's status.
    pub(super) fn back_substitute(&self, ys: &[Vector<'k, T>], xs: &[Vector<'k, T>]) -> Index<'k> {
        self.sweep(self.matrix(), Backward, ys, Diagonal::Pivots(xs));
        self.status_of(xs)
    }

    /// Replaces the factors by `scale` A⁻¹ = U⁻¹ L⁻¹ `scale` P, and returns the system's status.
    pub(super) fn invert(&self, scale: Value<'k, T>) -> Index<'k> {
        let (permutation, divisors) = (self.permutation, &|k| self.divisor(k));
        let own =
            self.tile.invert(Inversion { permutation, scale, divisors, take_step: &take_step });
        self.group().min(self.status_of(&own))
    }

    /// The status of the factors, or -1 if that is 0 and a solution of a backward sweep is not
    /// finite. x(0) is computed last, from all the others, so it is finite only if they all are.
    fn status_of(&self, xs: &[Vector<'k, T>]) -> Index<'k> {
        let (status, yes) = (self.status.get(), self.tile.builder().constant(true));
        let is_finite = xs.iter().fold(yes, |all, x| all & x.get(0).is_finite());
        (status.ne(0) | is_finite).select(status, -1)
    }
}

impl<'k, T: Real> Factors<'_, 'k, T> {
    /// Replaces `b`, which the group shares, by the solution of A x = b. Returns
    /// [`status`](Self::status), or -1 if that is 0 and the solution is not finite. Unless it
    /// returns 0, `b` holds nothing of use.
    pub fn substitute(self, b: Vector<'k, T>) -> Value<'k, i32> {
        let builder = self.lu.tile.builder();
        self.substitute_all(Sides {
            columns: &[b],
            is_identity: builder.constant(false),
            first: builder.constant(0),
        })
    }

    /// [`substitute`](Self::substitute), for as many right-hand sides as the schedule interleaves.
    pub(super) fn substitute_all(self, b: Sides<'_, 'k, T>) -> Value<'k, i32> {
        let lu = self.lu;
        lu.group().sync();
        let ys = lu.permutation.apply(&lu.tile, b, lu.work);
        lu.sweep(lu.matrix(), Forward, &ys, Diagonal::Unit);
        let status = lu.back_substitute(&ys, b.columns);
        lu.group().sync();
        status
    }

    /// [`substitute`](Self::substitute) for Aᵀ x = b.
    pub fn substitute_transposed(self, b: Vector<'k, T>) -> Value<'k, i32> {
        let (lu, y) = (self.lu, self.lu.work.column(0));
        assert!(!lu.tile.schedule.holds_factors(), "a lane holds rows of the factors, not columns");
        lu.sweep(lu.matrix().transposed(), Forward, &[b], Diagonal::Pivots(&[y]));
        lu.sweep(lu.matrix().transposed(), Backward, &[y], Diagonal::Unit);
        let status = lu.status_of(&[y]);
        lu.permutation.undo(&lu.tile, y, b);
        lu.group().sync();
        status
    }
}

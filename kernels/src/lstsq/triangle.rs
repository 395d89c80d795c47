//! The triangle R, and two proofs that its rank is full.
//!
//! The ratio of its extreme singular values is at most ‖R‖ ‖R⁻¹‖ in Frobenius' norm. The first proof
//! bounds ‖R⁻¹‖ with one substitution (Higham, Accuracy and Stability of Numerical Algorithms,
//! section 8.3). That bound may be too high by a factor that grows exponentially with the order, so
//! the second proof computes R⁻¹.

use lanesolve_llvm::{Real, Value};

use crate::entry::{Entries, Entry};
use crate::matrix::{Index, Matrix};
use crate::team::Team;
use crate::triangular::{self, Triangle};

/// The columns of [`Factor::notes`].
pub(super) const NOTES: u32 = 3;
const RECIPROCAL: i32 = 0;
const BOUND: i32 = 1;
const SQUARES: i32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Factor<'a, 'k, T> {
    pub(super) team: &'a Team<'k>,
    /// Only its upper triangle is read. The diagonal is real.
    pub(super) r: Entries<'k, T>,
    pub(super) order: Index<'k>,
    /// Whether A is wide, so that the square problem has the matrix Rᴴ.
    pub(super) is_wide: Value<'k, bool>,
    /// A few numbers for each row.
    pub(super) notes: Matrix<'k, T>,
}

impl<'k, T: Real> Factor<'_, 'k, T> {
    /// Prepares the divisions. Returns ‖R‖², and a bound on ‖R⁻¹‖², which may be infinite or NaN.
    pub(super) fn measure(&self) -> [Value<'k, T>; 2] {
        let (Self { team, r, order, notes, .. }, k) = (*self, self.team.k);
        let [zero, one] = [0.0, 1.0].map(|it| k.real::<T>(it));
        team.share(team.range(0, order), |i| {
            let diagonal = r.re.get(i, i);
            notes.set(i, RECIPROCAL, one / diagonal);
            notes.set(i, BOUND, one);
            notes.set(i, SQUARES, diagonal * diagonal);
        });
        team.sync();
        let (size, inverse_size) = (k.var(zero), k.var(zero));
        team.each_descending(team.range(0, order), |j| {
            // At least the sum of the magnitudes in row j of R⁻¹.
            let bound = notes.get(j, BOUND) * notes.get(j, RECIPROCAL).abs();
            inverse_size.set(bound.fma(bound, inverse_size.get()));
            size.set(size.get() + notes.get(j, SQUARES));
            team.share(team.range(0, j), |i| {
                let (entry, sum) = (r.get(i, j), notes.get(i, BOUND));
                notes.set(i, BOUND, entry.sum_of_parts().fma(bound, sum));
                notes.set(i, SQUARES, entry.square_added_to(notes.get(i, SQUARES)));
            });
            team.sync();
        });
        [size.get(), inverse_size.get()]
    }

    /// ‖R⁻¹‖². Each lane finds columns of R⁻¹, in `inverse`.
    pub(super) fn inverse_size(&self, inverse: Entries<'k, T>) -> Value<'k, T> {
        let (Self { team, r, order, notes, .. }, k) = (*self, self.team.k);
        let zero = k.real::<T>(0.0);
        team.share(team.range(0, order), |j| {
            let squares = k.var(zero);
            team.each(team.range(0, j + 1), |i| inverse.set(i, j, i.eq(j).cast::<T>()));
            team.each_descending(team.range(0, j + 1), |p| {
                let x = inverse.get(p, j) * notes.get(p, RECIPROCAL);
                squares.set(x.square_added_to(squares.get()));
                team.each(team.range(0, p), |i| {
                    inverse.set(i, j, inverse.get(i, j).minus_product(r.get(i, p), x));
                });
            });
            notes.set(j, SQUARES, squares.get());
        });
        team.sync();
        let sum = k.var(zero);
        team.each(team.range(0, order), |j| sum.set(sum.get() + notes.get(j, SQUARES)));
        sum.get()
    }

    /// Replaces the column c by the solution of the square problem. It ends with a sync.
    pub(super) fn substitute(&self, c: Entries<'k, T>) {
        let Self { team, r, order, is_wide, notes } = *self;
        let divide = |value: Entry<'k, T>, i| value * notes.get(i, RECIPROCAL);
        team.k.either(
            is_wide,
            || triangular::solve(team, (r.adjoint(), Triangle::Lower, order), divide, c),
            || triangular::solve(team, (r, Triangle::Upper, order), divide, c),
        );
    }
}

//! Triangular solves on a [`Team`], by columns (Golub and Van Loan, Algorithms 3.1.3 and 3.1.4).

use lanesolve_llvm::Real;

use crate::entry::{Entries, Entry};
use crate::matrix::Index;
use crate::team::Team;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Triangle {
    Lower,
    Upper,
}

/// Replaces the column `y` by the solution x of M x = y, where M is a triangle of the n x n `matrix`.
/// The diagonal is not read: `divide(value, k)` divides by its entry k. It ends with a sync.
pub(crate) fn solve<'k, T: Real>(
    team: &Team<'k>,
    (matrix, triangle, n): (Entries<'k, T>, Triangle, Index<'k>),
    divide: impl Fn(Entry<'k, T>, Index<'k>) -> Entry<'k, T>,
    y: Entries<'k, T>,
) {
    let step = |k: Index<'k>, rest| {
        let x = divide(y.get(k, 0), k);
        // In a group, other lanes may still have to read y_k, so it is divided again at the end.
        if team.is_alone() {
            y.set(k, 0, x);
        }
        team.share(rest, |i| y.set(i, 0, y.get(i, 0).minus_product(matrix.get(i, k), x)));
        team.sync();
    };
    match triangle {
        Triangle::Lower => team.each(team.range(0, n), |k| step(k, k + 1..n)),
        Triangle::Upper => team.each_descending(team.range(0, n), |k| step(k, team.range(0, k))),
    }
    if !team.is_alone() {
        team.share(team.range(0, n), |k| y.set(k, 0, divide(y.get(k, 0), k)));
        team.sync();
    }
}

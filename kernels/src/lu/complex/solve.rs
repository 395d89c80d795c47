//! Substitution. Each function replaces a column b by the solution, and says whether that is finite.

use lanesolve_llvm::{Real, Value};

use super::factor::Lu;
use crate::entry::Entries;
use crate::exchange::exchange;
use crate::matrix::Index;
use crate::triangular::Triangle::{Lower, Upper};
use crate::triangular::solve;

impl<'k, T: Real> Lu<'_, 'k, T> {
    /// A x = b is L y = P b, and then U x = y.
    pub(super) fn substitute(&self, b: Entries<'k, T>) -> Value<'k, bool> {
        let Self { team, n, a, .. } = *self;
        team.each(team.range(0, n), |k| self.swap(b, k));
        team.sync();
        solve(team, (a, Lower, n), |value, _| value, b);
        solve(team, (a, Upper, n), |value, k| self.reciprocal(k).divide(value), b);
        // Every other entry takes part in the first, so no infinity or NaN can miss it.
        b.get(0, 0).is_finite()
    }

    /// Aᵀ x = b is Uᵀ y = b, then Lᵀ z = y, and x = Pᵀ z. If `is_adjoint`, it solves Aᴴ x = b, which
    /// is that for the conjugates of x and b.
    pub(super) fn substitute_transposed(
        &self,
        b: Entries<'k, T>,
        is_adjoint: Value<'k, bool>,
    ) -> Value<'k, bool> {
        let Self { team, n, a, .. } = *self;
        let conjugate = || {
            team.k.when(is_adjoint, || {
                team.share(team.range(0, n), |i| b.set(i, 0, b.get(i, 0).conj()))
            });
            team.sync();
        };
        conjugate();
        solve(team, (a.transposed(), Lower, n), |value, k| self.reciprocal(k).divide(value), b);
        solve(team, (a.transposed(), Upper, n), |value, _| value, b);
        let is_finite = b.get(0, 0).is_finite();
        team.sync();
        team.each_descending(team.range(0, n), |k| self.swap(b, k));
        team.sync();
        conjugate();
        is_finite
    }

    /// Applies the exchange of step k to a column.
    pub(super) fn swap(&self, column: Entries<'k, T>, k: Index<'k>) {
        exchange(self.team, column, [k..self.n, self.team.range(0, 1)], self.swaps.get(k) - 1);
    }

    /// Makes `b` column j of the identity, times `diagonal`.
    pub(super) fn set_unit(&self, b: Entries<'k, T>, j: Index<'k>, diagonal: Value<'k, T>) {
        let (team, zero) = (self.team, self.team.k.real::<T>(0.0));
        team.sync();
        team.share(team.range(0, self.n), |i| b.set(i, 0, i.eq(j).select(diagonal, zero)));
        team.sync();
    }
}

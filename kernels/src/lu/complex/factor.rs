//! Gaussian elimination with partial pivoting, in Crout's order: step k brings column k and then
//! row k up to date, so that each entry is written once instead of in every step.

use lanesolve_llvm::{Real, Value, Var};

use crate::arithmetic::power_of_two;
use crate::division::Reciprocal;
use crate::entry::{Entries, Entry};
use crate::exchange::{exchange, find_pivot};
use crate::matrix::{Index, Vector};
use crate::team::Team;

/// One system's matrix, and then its factors.
#[derive(Clone, Copy)]
pub(super) struct Lu<'a, 'k, T> {
    pub(super) team: &'a Team<'k>,
    pub(super) n: Index<'k>,
    pub(super) a: Entries<'k, T>,
    /// The row that each step exchanged its own with, counted from 1.
    pub(super) swaps: Vector<'k, i32>,
    /// The two fields of each pivot's [`Reciprocal`].
    pub(super) reciprocals: Entries<'k, T>,
    pub(super) scales: Vector<'k, T>,
    pub(super) status: Var<'k, i32>,
}

impl<'k, T: Real> Lu<'_, 'k, T> {
    pub(super) fn eliminate(&self) {
        let Self { team, n, a, swaps, .. } = *self;
        let subtract = |sum: Entry<'k, T>, i, j, p| sum.minus_product(a.get(i, p), a.get(p, j));
        team.steps(n, |k| {
            let done = team.range(0, k);
            team.sums(
                [k..n, done.clone()],
                |i| a.get(i, k),
                |sum, i, p| subtract(sum, i, k, p),
                |i, sum| a.set(i, k, sum),
            );
            team.sync();
            let p = find_pivot(team, a.corner(0, k), k..n);
            team.once(|| swaps.set(k, p + 1));
            team.sync();
            exchange(team, a, [k..n, team.range(0, n)], p);
            team.sync();
            let pivot = self.accept_pivot(k);
            team.sums(
                [k + 1..n, done],
                |j| a.get(k, j),
                |sum, j, p| subtract(sum, k, j, p),
                |j, sum| a.set(k, j, sum),
            );
            team.share(k + 1..n, |i| a.set(i, k, pivot.divide(a.get(i, k))));
            team.sync();
        });
    }

    /// Checks factors that were stored, and leaves the state that an elimination would have. A swap
    /// that is out of range becomes no exchange, so that nothing is indexed with it.
    pub(super) fn adopt(&self) {
        let Self { team, n, swaps, .. } = *self;
        team.steps(n, |k| _ = self.accept_pivot(k));
        let has_bad_swap = team.k.var(false);
        team.share(team.range(0, n), |k| {
            let is_valid = swaps.get(k).gt(k) & swaps.get(k).le(n);
            has_bad_swap.set(has_bad_swap.get() | !is_valid);
            swaps.set(k, is_valid.select(swaps.get(k), k + 1));
        });
        self.status.set(team.any(has_bad_swap.get()).select(-1, self.status.get()));
        team.sync();
    }

    /// Checks the pivot of step k, and keeps and returns its reciprocal.
    pub(super) fn accept_pivot(&self, k: Index<'k>) -> Reciprocal<'k, T> {
        let pivot = self.a.get(k, k);
        let is_zero = pivot.sum_of_parts().eq(self.team.k.real::<T>(0.0));
        self.fail(is_zero.select(k + 1, pivot.is_finite().select(0, -1)));
        let reciprocal = Reciprocal::of(pivot);
        self.team.once(|| {
            self.reciprocals.set(k, 0, reciprocal.value);
            self.scales.set(k, reciprocal.scale);
        });
        reciprocal
    }

    /// Records a `status`, unless the system has failed before.
    pub(super) fn fail(&self, status: Index<'k>) {
        self.status.set(self.status.get().eq(0).select(status, self.status.get()));
    }

    pub(super) fn reciprocal(&self, k: Index<'k>) -> Reciprocal<'k, T> {
        Reciprocal { scale: self.scales.get(k), value: self.reciprocals.get(k, 0) }
    }

    /// The test of `lu::noise`, with |re| + |im| as the magnitude.
    pub(super) fn has_noisy_pivot(&self) -> Value<'k, bool> {
        let (Self { team, n, a, .. }, builder) = (*self, self.team.k);
        let tolerance = n.cast::<T>() * power_of_two(builder, 3 - T::FRACTION_BITS.cast_signed());
        let (found, size) = (builder.var(false), |i, j| a.get(i, j).sum_of_parts());
        team.share(team.range(1, n), |k| {
            let bound = builder.var(builder.real::<T>(0.0));
            team.each(team.range(0, k), |j| {
                bound.set((tolerance * size(k, j)).fma(size(j, k), bound.get()));
            });
            found.set(found.get() | size(k, k).le(bound.get()));
        });
        team.any(found.get())
    }
}

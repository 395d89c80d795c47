//! A real matrix of two diagonals, and what the two QR iterations on it have in common.

use lanesolve_llvm::{Real, Value};

use super::basis::{Basis, exchange};
use crate::arithmetic::power_of_two;
use crate::entry::Entries;
use crate::matrix::{Index, Vector};
use crate::team::Team;

/// The sweeps after which a value has failed to converge. It usually takes two or three.
const SWEEPS: i32 = 60;

/// All of a team's lanes read it and compute alike, and one of them writes.
#[derive(Clone, Copy)]
pub(super) struct Diagonals<'a, 'k, T> {
    pub(super) team: &'a Team<'k>,
    pub(super) n: Index<'k>,
    /// The main diagonal, and in the end the values.
    pub(super) d: Vector<'k, T>,
    /// Entry i is the one that couples d_(i-1) to d_i. Entry 0 is zero.
    pub(super) e: Vector<'k, T>,
}

impl<'k, T: Real> Diagonals<'_, 'k, T> {
    /// ε times the largest entry. If the matrix was not finite, nothing exceeds it.
    pub(super) fn noise(&self, is_finite: Value<'k, bool>) -> Value<'k, T> {
        let (Self { team, n, d, e }, k) = (*self, self.team.k);
        let largest = k.var(d.get(0).abs());
        team.each(team.range(1, n), |i| {
            largest.set(largest.get().max(d.get(i).abs().max(e.get(i).abs())));
        });
        let epsilon = power_of_two(k, -T::FRACTION_BITS.cast_signed());
        is_finite.select(largest.get() * epsilon, k.real::<T>(f64::INFINITY))
    }

    /// Brings every coupling down to `negligible`, from the last to the first, and says whether that
    /// worked.
    ///
    /// `sweep(last, is_first_of_three, is_active)` is a QR step on the rows up to `last`.
    /// `finish(is_active)` diagonalises the first two rows directly.
    pub(super) fn deflate(
        &self,
        negligible: Value<'k, T>,
        sweep: impl Fn(Index<'k>, Value<'k, bool>, Value<'k, bool>),
        finish: impl FnOnce(Value<'k, bool>),
    ) -> Value<'k, bool> {
        let (Self { team, n, e, .. }, k) = (*self, self.team.k);
        let is_coupled = |i| e.get(i).abs().gt(negligible);
        let has_converged = k.var(true);
        team.each_descending(team.range(2, n), |last| {
            let count = k.uniform_var(0);
            team.repeat_while_any(
                || is_coupled(last) & count.get().lt(SWEEPS),
                || {
                    sweep(last, last.eq(2) & count.get().eq(0), is_coupled(last));
                    count.set(count.get() + 1);
                },
            );
            has_converged.set(has_converged.get() & !is_coupled(last));
        });
        k.when(n.gt(1), || finish(is_coupled(k.constant(1))));
        has_converged.get()
    }

    /// Writes d_i and e_i, once every lane is done with their old values.
    pub(super) fn write(&self, i: Index<'k>, d: Value<'k, T>, e: Value<'k, T>) {
        self.team.sync();
        self.team.once(|| {
            self.d.set(i, d);
            self.e.set(i, e);
        });
    }

    /// Sorts the values by ascending `key`, by selection, and their vectors with them. It starts and
    /// ends with a sync.
    pub(super) fn sort(
        &self,
        key: impl Fn(Value<'k, T>) -> Value<'k, T>,
        bases: &[Basis<'_, 'k, T>],
    ) {
        let (Self { team, n, d, .. }, k) = (*self, self.team.k);
        let row = Entries::new(d.as_row(), None);
        team.sync();
        team.each(team.range(0, n - 1), |j| {
            let (least, place) = (k.var(key(d.get(j))), k.var(j));
            team.each(j + 1..n, |i| {
                let candidate = key(d.get(i));
                place.set(candidate.lt(least.get()).select(i, place.get()));
                least.set(least.get().min(candidate));
            });
            team.sync();
            team.once(|| exchange(team, row, k.constant(0), [j, place.get(), n]));
            bases.iter().for_each(|basis| basis.exchange(j, place.get(), n));
            team.sync();
        });
    }
}

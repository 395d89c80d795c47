//! The elimination and the sweeps, as in LAPACK's `gbtf2` and `gbtrs`. An exchange moves only the
//! columns from its step on, so L keeps its band, and a sweep takes each exchange as it comes.

use lanesolve_llvm::{Real, Value};

use super::state::Band;
use super::update::Backlog;
use crate::division::Reciprocal;
use crate::entry::{Entries, Entry};
use crate::exchange::{exchange, find_pivot};
use crate::matrix::Index;

impl<'k, T: Real> Band<'_, 'k, T> {
    /// Replaces the matrix by its factors. If `carries` holds, it also sweeps forwards over `b`.
    pub(super) fn eliminate(&self, carries: Value<'k, bool>, b: Entries<'k, T>) {
        let (Self { team, n, above, .. }, a) = (*self, self.matrix());
        team.each(team.range(0, n), |k| {
            team.each(team.range(0, self.lower), |row| {
                self.stored.set(row, k, team.k.real::<T>(0.0))
            });
        });
        // No row so far has an entry in this column or beyond it. Only exchanges push it further
        // than the matrix's own band, so without them a step takes half the work.
        let (upper, reach) = (above - self.lower, team.k.var(0));
        let backlog = Backlog::new(*self);
        team.band_steps(team.range(0, n), |k| {
            let (rows, [own_end, end]) =
                (self.rows(k), [upper, above].map(|it| (k + it + 1).min(n)));
            backlog.apply_to_column(k);
            let (is_delayed, p) = (backlog.admit(k, reach.get().gt(k + upper + 1)), team.k.var(k));
            team.k.when(!is_delayed, || p.set(find_pivot(team, a.corner(0, k), rows.clone())));
            let p = p.get();
            self.swaps.set(k, p + 1);
            reach.set(reach.get().max(p + upper + 1));
            self.if_needed(p.ne(k), || exchange(team, a, [rows.clone(), k..end], p));
            let pivot = self.accept_pivot(k, a.get(k, k));
            team.each(k + 1..rows.end, |i| a.set(i, k, pivot.divide(a.get(i, k))));
            team.k.either(
                is_delayed,
                || backlog.add(k),
                || self.update(k, k + 1..own_end, |_| team.k.constant(true)),
            );
            self.if_needed(reach.get().gt(own_end), || {
                self.update(k, own_end..end, |j| j.lt(reach.get()));
            });
            team.k.when(carries, || self.step_forwards(k, b));
        });
    }

    /// Checks factors that were stored. A swap that is out of range becomes no exchange, so that
    /// nothing is indexed with it.
    pub(super) fn adopt(&self) {
        let (team, has_bad_swap) = (self.team, self.team.k.var(false));
        team.band_steps(team.range(0, self.n), |k| {
            self.check_pivot(k, self.stored.get(self.above, k));
            let is_valid = self.swaps.get(k).gt(k) & self.swaps.get(k).le(self.rows(k).end);
            has_bad_swap.set(has_bad_swap.get() | !is_valid);
            self.swaps.set(k, is_valid.select(self.swaps.get(k), k + 1));
        });
        self.status.set(has_bad_swap.get().select(-1, self.status.get()));
    }

    /// Applies the exchanges and L⁻¹ to the column `b`.
    pub(super) fn sweep_forwards(&self, b: Entries<'k, T>) {
        self.team.each(self.team.range(0, self.n), |k| self.step_forwards(k, b));
    }

    /// Applies U⁻¹ to the column `y`.
    pub(super) fn sweep_backwards(&self, y: Entries<'k, T>) {
        let (team, a) = (self.team, self.matrix());
        team.each_descending(team.range(0, self.n), |k| {
            let x = self.solve_row(k, y.get(k, 0), y);
            team.each((k - self.above).max(0)..k, |i| {
                y.set(i, 0, y.get(i, 0).minus_product(a.get(i, k), x));
            });
        });
    }

    /// Zeroes the two corners of the storage, which belong to no entry of the matrix.
    pub(super) fn clear_corners(&self) {
        let Self { team, n, lower, above, stored, .. } = *self;
        team.each(team.range(0, above + lower + 1), |row| {
            let clear = |j| stored.set(row, j, team.k.real::<T>(0.0));
            team.each(team.range(0, (above - row).min(n)), clear);
            team.each((n + above - row).max(0)..n, clear);
        });
    }

    /// Writes and returns entry k of the solution `x`, given what remains of its right-hand side.
    pub(super) fn solve_row(
        &self,
        k: Index<'k>,
        rest: Entry<'k, T>,
        x: Entries<'k, T>,
    ) -> Entry<'k, T> {
        let solved = Reciprocal::of(self.stored.get(self.above, k)).divide(rest);
        self.is_finite.set(self.is_finite.get() & solved.is_finite());
        x.set(k, 0, solved);
        solved
    }

    /// Checks the pivot of step k, and returns its reciprocal.
    pub(super) fn accept_pivot(&self, k: Index<'k>, pivot: Entry<'k, T>) -> Reciprocal<'k, T> {
        self.check_pivot(k, pivot);
        Reciprocal::of(pivot)
    }

    fn check_pivot(&self, k: Index<'k>, pivot: Entry<'k, T>) {
        let is_zero = pivot.sum_of_parts().eq(self.team.k.real::<T>(0.0));
        let status = is_zero.select(k + 1, pivot.is_finite().select(0, -1));
        self.status.set(self.status.get().eq(0).select(status, self.status.get()));
    }

    fn step_forwards(&self, k: Index<'k>, b: Entries<'k, T>) {
        let (team, p) = (self.team, self.swaps.get(k) - 1);
        self.if_needed(p.ne(k), || exchange(team, b, [self.rows(k), team.range(0, 1)], p));
        self.subtract(k, 1, &[(b, team.k.constant(true))]);
    }

    /// Runs `body`, which changes nothing where `condition` is false. A CPU skips it if that is so in
    /// all its lanes. A GPU's lanes stay together, so that they use whole sectors.
    fn if_needed(&self, condition: Value<'k, bool>, body: impl FnOnce()) {
        let is_gpu = self.team.k.constant(self.team.k.vector_lanes().is_none());
        self.team.k.when(is_gpu | self.team.vote(condition), body);
    }
}

//! Multiplies by reflections. Each column c takes a *weight* τ vᴴ c, and loses v times that.

use std::ops::Range;

use lanesolve_llvm::Real;

use super::Householder;
use crate::entry::{Entries, Entry};
use crate::matrix::Index;

/// How many columns a single lane reflects together, to hide the latency of each multiply-add.
pub(super) const PANEL: i32 = 4;

/// The first columns of a range. If there are too few, the last is named again.
pub(super) fn panel(columns: Range<Index<'_>>) -> Vec<Index<'_>> {
    let later = (1..PANEL).map(|next| (columns.start + next).min(columns.end - 1));
    [columns.start].into_iter().chain(later).collect()
}

impl<'k, T: Real> Householder<'_, 'k, T> {
    /// Multiplies the column b by I - τ v vᴴ. The lanes share its rows.
    pub(super) fn reflect(&self, step: Index<'k>, tau: Entry<'k, T>, b: Entries<'k, T>) {
        let Self { team, a, size: [m, _], .. } = *self;
        team.k.when(self.reflects(step), || {
            let weight = self.weights(step, tau, b, &[team.k.constant(0)])[0];
            team.sync();
            team.once(|| b.set(step, 0, b.get(step, 0) - weight));
            team.share(step + 1..m, |i| {
                b.set(i, 0, b.get(i, 0).minus_product(a.get(i, step), weight));
            });
            team.sync();
        });
    }

    /// Multiplies some columns of `c` by I - τ v vᴴ. The lanes share the columns.
    pub(super) fn reflect_columns(
        &self,
        step: Index<'k>,
        tau: Entry<'k, T>,
        c: Entries<'k, T>,
        columns: Range<Index<'k>>,
    ) {
        let team = self.team;
        let together = |columns: &[Index<'k>]| {
            self.subtract(step, c, columns, &self.weights(step, tau, c, columns));
        };
        match team.loops.unrolls(&columns, 1) {
            _ if !team.is_alone() => team.share(columns, |j| together(&[j])),
            Some(known) => {
                let all = Vec::from_iter(known.map(|j| team.k.constant(j)));
                all.chunks(PANEL as usize).for_each(together);
            }
            None => team.k.repeat(columns.start, columns.end, PANEL, |j| {
                together(&panel(j..columns.end));
            }),
        }
    }

    /// Applies the first `count` steps to columns of A. The pass that ends one step also sums the
    /// weights of the next.
    pub(super) fn catch_up(&self, count: Index<'k>, columns: &[Index<'k>]) {
        let (Self { team, a, size: [m, _], taus }, k) = (*self, self.team.k);
        let tau = |step| taus.get(step, 0).conj();
        k.when(count.gt(0), || {
            let first = self.weights(k.constant(0), tau(k.constant(0)), a, columns);
            let pending = Vec::from_iter(first.into_iter().map(Entry::var));
            let weights = || Vec::from_iter(pending.iter().map(|it| it.get()));
            team.each(team.range(1, count), |next| {
                let (step, weights) = (next - 1, weights());
                let update = |i, v| update_row(a, i, v, columns, &weights);
                update(step, None);
                let sums = update(next, Some(a.get(next, step)));
                let sums = Vec::from_iter(sums.into_iter().map(Entry::var));
                team.each(next + 1..m, |i| {
                    let v = a.get(i, next).conj();
                    for (sum, entry) in sums.iter().zip(update(i, Some(a.get(i, step)))) {
                        sum.set(sum.get().plus_product(v, entry));
                    }
                });
                pending.iter().zip(sums).for_each(|(it, sum)| it.set(tau(next) * sum.get()));
            });
            self.subtract(count - 1, a, columns, &weights());
        });
    }

    /// Takes v times its weight from each of these columns of `c`.
    fn subtract(
        &self,
        step: Index<'k>,
        c: Entries<'k, T>,
        columns: &[Index<'k>],
        weights: &[Entry<'k, T>],
    ) {
        update_row(c, step, None, columns, weights);
        self.team.each(step + 1..self.size[0], |i| {
            update_row(c, i, Some(self.a.get(i, step)), columns, weights);
        });
    }

    /// τ vᴴ c for each of these columns of `c`.
    fn weights(
        &self,
        step: Index<'k>,
        tau: Entry<'k, T>,
        c: Entries<'k, T>,
        columns: &[Index<'k>],
    ) -> Vec<Entry<'k, T>> {
        let sums = Vec::from_iter(columns.iter().map(|&j| (j, c.get(step, j).var())));
        self.team.each(step + 1..self.size[0], |i| {
            let v = self.a.get(i, step).conj();
            sums.iter().for_each(|&(j, sum)| sum.set(sum.get().plus_product(v, c.get(i, j))));
        });
        sums.iter().map(|(_, sum)| tau * sum.get()).collect()
    }
}

/// Takes `v` times each column's weight from row i, and returns what is left. No `v` stands for 1.
fn update_row<'k, T: Real>(
    c: Entries<'k, T>,
    i: Index<'k>,
    v: Option<Entry<'k, T>>,
    columns: &[Index<'k>],
    weights: &[Entry<'k, T>],
) -> Vec<Entry<'k, T>> {
    let updated = |(&j, &weight): (&Index<'k>, &Entry<'k, T>)| {
        let entry = c.get(i, j);
        v.map_or_else(|| entry - weight, |v| entry.minus_product(v, weight))
    };
    // A column may be named twice, so the row is read before any of it is written.
    let row = Vec::from_iter(columns.iter().zip(weights).map(updated));
    columns.iter().zip(&row).for_each(|(&j, &entry)| c.set(i, j, entry));
    row
}

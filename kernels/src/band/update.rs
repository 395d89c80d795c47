//! The updates of a band's elimination, which take multiples of a pivot row from the rows below it.
//!
//! A step loads and stores an entry for each multiply-add, and that bounds the speed of a wide band on
//! a CPU. So there the steps without exchanges wait in a [`Backlog`], and several share one pass.
//! Each entry still takes its updates in the order of the steps, so no bit changes.

use std::ops::Range;

use lanesolve_llvm::{Real, Value, Var};

use super::state::Band;
use crate::arithmetic::magnitude;
use crate::entry::{Entries, Entry};
use crate::loops::Loops;
use crate::matrix::Index;

/// The columns that a CPU updates together in a single step, which share the loads of the multipliers.
const CPU_COLUMNS: i32 = 4;
/// The steps that share a pass.
const DEPTH: i32 = 4;
/// Unless both bandwidths are at least this, a shared pass is too short to pay.
const WIDE: i32 = 15;

impl<'k, T: Real> Band<'_, 'k, T> {
    /// Applies step k to those of the matrix's `columns` for which it `applies`.
    pub(super) fn update(
        &self,
        k: Index<'k>,
        columns: Range<Index<'k>>,
        applies: impl Fn(Index<'k>) -> Value<'k, bool>,
    ) {
        let together = if self.team.k.vector_lanes().is_some() { CPU_COLUMNS } else { 1 };
        Loops::ROLLED.chunks(together, columns, |first, count| {
            let column = |j| (self.matrix().corner(0, first + j), applies(first + j));
            self.subtract(k, 1, &Vec::from_iter((0..count).map(column)));
        });
    }

    /// Applies `depth` steps from k on to each column whose condition holds, in one pass. No exchange
    /// comes between them, and they are no more than the lower bandwidth, unless there is only one.
    pub(super) fn subtract(
        &self,
        k: Index<'k>,
        depth: i32,
        columns: &[(Entries<'k, T>, Value<'k, bool>)],
    ) {
        // Each step's pivot row is complete once the steps before it have been applied to it.
        let pivot_row = |i| Vec::from_iter(columns.iter().map(|(column, _)| column.get(i, 0)));
        let apply = |i, first: i32, pivot_rows: &[Vec<Entry<'k, T>>]| {
            let multiplier = |step| self.matrix().get(i, k + step);
            let steps = Vec::from_iter(pivot_rows.iter().zip((first..).map(multiplier)));
            for (j, &(column, applies)) in columns.iter().enumerate() {
                let old = column.get(i, 0);
                let new = steps.iter().fold(old, |rest, (row, l)| rest.minus_product(*l, row[j]));
                column.set(i, 0, old.or(applies, new));
            }
        };
        let mut pivot_rows = vec![pivot_row(k)];
        for step in 1..depth {
            apply(k + step, 0, &pivot_rows);
            pivot_rows.push(pivot_row(k + step));
        }
        self.team.each(k + depth..self.rows(k).end, |i| apply(i, 0, &pivot_rows));
        // Each later step reaches one row further down.
        for step in 1..depth {
            let i = k + step + self.lower;
            self.team.k.when(i.lt(self.n), || apply(i, step, &pivot_rows[step as usize..]));
        }
    }
}

/// The latest steps, which the columns beyond the current pivot's have yet to take.
pub(super) struct Backlog<'a, 'k, T> {
    band: Band<'a, 'k, T>,
    upper: Index<'k>,
    /// The first of those steps. A GPU delays none.
    first: Option<Var<'k, i32>>,
}

impl<'a, 'k, T: Real> Backlog<'a, 'k, T> {
    pub(super) fn new(band: Band<'a, 'k, T>) -> Self {
        let first = band.team.k.vector_lanes().map(|_| band.team.k.uniform_var(0));
        Self { band, upper: band.above - band.lower, first }
    }

    /// Brings column k up to date, at the start of step k.
    pub(super) fn apply_to_column(&self, k: Index<'k>) {
        self.apply_singly(k, k..k + 1);
    }

    /// Says whether step k may wait, which it may not where it has an exchange, or `has_fill` from an
    /// earlier one. If it may not, the steps that wait are applied first.
    pub(super) fn admit(&self, k: Index<'k>, has_fill: Value<'k, bool>) -> Value<'k, bool> {
        let band @ Band { team, n, lower, .. } = self.band;
        let Some(first) = self.first else { return team.k.constant(false) };
        let may_wait = team.k.uniform_var(false);
        team.k.when(lower.min(self.upper).ge(WIDE) & !team.vote(has_fill), || {
            // Unlike the search for a pivot, these comparisons do not wait for each other.
            let size = |i| magnitude(band.matrix().get(i, k).sum_of_parts());
            let (own, margins) = (size(k), team.k.var(team.k.int::<T::Int>(0)));
            team.each(k + 1..band.rows(k).end, |i| margins.set(margins.get() | (own - size(i))));
            may_wait.set(!team.vote(margins.get().lt(team.k.int::<T::Int>(0))));
        });
        let may_wait = may_wait.get();
        team.k.when(!may_wait, || {
            self.apply_singly(k, k + 1..(k + self.upper).min(n));
            first.set(k + 1);
        });
        may_wait
    }

    /// Adds step k, whose multipliers are ready, and applies all the steps if there are enough.
    pub(super) fn add(&self, k: Index<'k>) {
        let (band @ Band { team, n, stored, .. }, Some(first)) = (self.band, self.first) else {
            return;
        };
        team.k.when((k + 1 - first.get()).eq(DEPTH), || {
            // The entries of the pivot rows must all stay in registers.
            let together = if stored.is_complex() { 1 } else { 2 };
            let reached_by_all = (first.get() + self.upper + 1).min(n) - (k + 1);
            let end = k + 1 + (reached_by_all & -together);
            team.k.repeat(k + 1, end, together, |j| {
                let column = |next| (band.matrix().corner(0, j + next), team.k.constant(true));
                band.subtract(first.get(), DEPTH, &Vec::from_iter((0..together).map(column)));
            });
            self.apply_singly(k + 1, end..(k + self.upper + 1).min(n));
            first.set(k + 1);
        });
    }

    /// Applies the steps that wait, which end before `end`, one at a time to each of these `columns`.
    fn apply_singly(&self, end: Index<'k>, columns: Range<Index<'k>>) {
        let (band @ Band { team, .. }, Some(first)) = (self.band, self.first) else { return };
        team.k.when(first.get().lt(end), || {
            team.each(columns, |j| {
                let column = (band.matrix().corner(0, j), team.k.constant(true));
                team.each(first.get().max(j - self.upper)..end, |step| {
                    band.subtract(step, 1, &[column])
                });
            });
        });
    }
}

//! Gaussian elimination with partial pivoting, once for every schedule.

use lanesolve_llvm::{Real, Value};

use super::arithmetic::{Divisor, eliminate};
use super::pivot::Search;
use super::rows::{Held, InPlace, Rows};
use super::{Factors, Lu, Phase};
use crate::schedule::{Loops, Storage};
use crate::{Index, Matrix, Vector};

/// What a factorisation is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// L and U, in LAPACK's form.
    Factors,
    /// U, and L⁻¹ applied to the carried column. L is left in no useful order.
    Triangle,
}

/// The last steps, on the part of the matrix from (`origin`, `origin`) on. The other fields count
/// from there.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'k> {
    pub(super) origin: Index<'k>,
    pub(super) steps: Index<'k>,
    /// The columns that the steps update.
    pub(super) width: Index<'k>,
    /// Whether an exchange also moves the multipliers of the stretch's earlier steps.
    pub(super) moves_multipliers: bool,
    pub(super) loops: Loops,
}

impl<'k, T: Real> Lu<'k, T> {
    /// Replaces the [`matrix`](Self::matrix) by its factors. A singular system runs to the end like
    /// any other, and shows in [`Factors::status`].
    pub fn factor(&self) -> Factors<'_, 'k, T> {
        self.decompose(Goal::Factors);
        self.sequenced()
    }

    /// Factors, without preparing for substitution.
    pub(crate) fn factor_only(&self) {
        self.decompose(Goal::Factors);
    }

    /// The column after the matrix, which holds the right-hand side of a fused solve.
    pub(crate) fn carried_column(&self) -> Index<'k> {
        match self.schedule.storage {
            Storage::Registers => self.builder().constant(self.schedule.capacity),
            Storage::Memory => self.n,
        }
    }

    /// Solves for the carried column into `x`, and returns the status.
    pub(crate) fn solve_carried(&self, x: Vector<'k, T>) -> Index<'k> {
        self.decompose(Goal::Triangle);
        self.keep_factors();
        self.back_substitute(&[self.matrix.column(self.carried_column())], &[x])
    }

    fn decompose(&self, goal: Goal) {
        self.group.sync();
        self.status.set(0);
        let whole = Stretch {
            origin: self.builder().constant(0),
            steps: self.n,
            loops: self.schedule.loops,
            width: self.carried_column() + i32::from(goal == Goal::Triangle),
            moves_multipliers: goal == Goal::Factors,
        };
        match (self.schedule.blocking, whole.width.known()) {
            (Some(blocking), _) => self.eliminate_in_panels(blocking, whole),
            (None, Some(width))
                if self.schedule.storage == Storage::Registers && self.schedule.lanes() > 1 =>
            {
                self.eliminate(&Held::new(self, width), self.matrix, whole);
            }
            (None, _) => self.eliminate_in_place(self.matrix, whole),
        }
        self.group.sync();
    }

    /// `matrix` starts at the stretch's origin.
    pub(super) fn eliminate_in_place(&self, matrix: Matrix<'k, T>, stretch: Stretch<'k>) {
        let rows = InPlace { lu: self, matrix, height: stretch.steps, loops: stretch.loops };
        self.eliminate(&rows, matrix, stretch);
    }

    /// The pivot rows end up in `u`.
    fn eliminate(&self, rows: &dyn Rows<'k, T>, u: Matrix<'k, T>, stretch: Stretch<'k>) {
        let Stretch { origin, steps, width, moves_multipliers, loops } = stretch;
        let zero = self.builder().constant(0);
        let search = Search::new(self.builder());
        rows.from(zero, &|rows| rows.iter().for_each(|row| search.consider(row, zero)));

        self.ascending(loops, steps, |k| {
            let pivot = search.finish(&self.group, k + 1);
            self.lead(|| self.pivots.set(origin + k, pivot + origin.cast::<T::Int>()));
            rows.promote(k, pivot, if moves_multipliers { zero } else { k }..width);
            let divisor = self.accept_pivot(origin + k, u.get(k, k), |_| {});
            (self.interlude)(Phase::Factoring);

            rows.from(k + 1, &|rows| {
                let multipliers: Vec<_> =
                    rows.iter().map(|row| divisor.over(row.entries.get(k))).collect();
                rows.iter().zip(&multipliers).for_each(|(row, &l)| row.entries.set(k, l));
                loops.each(k + 1..width, |j| {
                    let above = u.get(k, j);
                    for (row, &l) in rows.iter().zip(&multipliers) {
                        row.entries.set(j, eliminate(row.entries.get(j), l, above));
                    }
                });
                // The next step's search, while these rows are at hand.
                self.builder().when((k + 1).lt(steps) & (k + 1).lt(width), || {
                    rows.iter().for_each(|row| search.consider(row, k + 1));
                });
            });
        });
    }

    /// Prepares the pivot of step `k` for division. The first bad one decides the status.
    /// `if_extreme` is that of [`Divisor::new`].
    pub(super) fn accept_pivot(
        &self,
        k: Index<'k>,
        pivot: Value<'k, T>,
        if_extreme: impl FnOnce(Value<'k, T>),
    ) -> Divisor<'k, T> {
        let divisor = Divisor::new(pivot, |scale| {
            let is_zero = pivot.eq(self.builder().real(0.0));
            self.fail(is_zero.select(k + 1, pivot.is_finite().select(0, -1)));
            if_extreme(scale);
        });
        self.lead(|| {
            self.divisors.set(k, 0, divisor.scale);
            self.divisors.set(k, 1, divisor.reciprocal);
        });
        divisor
    }
}

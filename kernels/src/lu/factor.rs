//! Gaussian elimination with partial pivoting, in its outer product form (Golub and Van Loan,
//! Algorithm 3.4.1):
//!
//! ```text
//! for k = 0 to n - 1
//!     find the row p >= k with the largest |A(p, k)|
//!     exchange the rows k and p
//!     A(k+1:, k)    = A(k+1:, k) / A(k, k)
//!     A(k+1:, k+1:) = A(k+1:, k+1:) - A(k+1:, k) A(k, k+1:)
//! ```

use lanesolve_llvm::Real;
use lanesolve_llvm::internals::hints::no_narrowing;

use super::state::{Factors, Lu};
use crate::matrix::Vector;
use crate::tile::{Goal, Phase};

impl<'k, T: Real> Lu<'k, T> {
    /// Replaces the [`matrix`](Self::matrix) by its factors. A singular system runs to the end like
    /// any other, and shows in [`Factors::status`].
    pub fn factor(&self) -> Factors<'_, 'k, T> {
        self.eliminate(Goal::Factors);
        self.prepare_factors()
    }

    /// The elimination, for every schedule.
    pub(super) fn eliminate(&self, goal: Goal) {
        let (tile, swaps) = (&*self.tile, self.permutation.swaps);
        tile.group.sync();
        self.status.set(0);
        // A blocked schedule takes the steps a panel at a time, and runs this for each panel. Then k
        // and p count from the panel's `first` step. Otherwise `first` is 0.
        tile.eliminate(goal, self.permutation, &|first, rows| {
            rows.each_step(&|k| {
                let p = rows.find_pivot(k);
                tile.in_leader(|| swaps.set(first + k, p + first.cast::<T::Int>()));
                let pivot = rows.exchange(k, p);
                let divisor = self.accept_pivot(first + k, pivot);
                rows.rank_one_update(k, divisor);
            });
        });
        self.status.set(tile.leaders(self.status.get()));
        tile.group.sync();
    }

    /// Takes a [`matrix`](Self::matrix) that already holds LAPACK's factors, and their 1-based
    /// swaps. That of step k is from k to n; any other gives the status -1.
    pub fn adopt(&self, swaps: Vector<'k, i32>) -> Factors<'_, 'k, T> {
        self.check_factors(swaps);
        self.prepare_factors()
    }

    /// Checks stored factors and their swaps, and leaves the state that an elimination would have.
    pub(super) fn check_factors(&self, swaps: Vector<'k, i32>) {
        let tile = &*self.tile;
        tile.group.sync();
        self.status.set(0);
        // Each lane checks the steps of its own rows, and notes the first whose pivot is bad.
        let (all_valid, reached) = (tile.builder().var(true), tile.builder().var(0));
        tile.each_row(|k| {
            let swap = swaps.get(k);
            let is_valid = swap.gt(k) & swap.le(tile.n);
            all_valid.set(all_valid.get() & is_valid);
            // A swap that is out of range becomes no exchange, so that nothing is indexed with it.
            let row = (is_valid.select(swap, k + 1) - 1).cast::<T::Int>();
            self.permutation.swaps.set(k, no_narrowing(row));
            reached.set(self.status.get().eq(0).select(k, reached.get()));
            self.store_divisor(k, self.test_pivot(k, tile.diagonal(k).into()));
            (tile.prefetch)(Phase::Factoring);
        });
        let bad_step = self.status.get().eq(0).select(tile.n, reached.get());
        let status = bad_step.eq(tile.group.min(bad_step)).select(self.status.get(), i32::MAX);
        self.status.set(tile.group.min(all_valid.get().select(status, -1)));
        tile.group.sync();
    }
}

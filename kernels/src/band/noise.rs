//! The test of `lu::noise`, for a band's factors.

use lanesolve_llvm::{Real, Value};

use super::state::Band;
use crate::arithmetic::power_of_two;
use crate::matrix::Index;

/// Partial pivoting keeps |re| + |im| of every multiplier below this.
const MULTIPLIER_BOUND: f64 = 2.01;
/// The bound grows with n only up to the greatest order of a dense matrix. Beyond it, it would
/// reach the true pivots of a differential equation in `f32`, which can be as small as 1 / n.
const GREATEST_ORDER: i32 = 256;

impl<'k, T: Real> Band<'_, 'k, T> {
    /// Whether some pivot is only rounding noise. The storage must hold both factors.
    pub(super) fn has_noisy_pivot(&self) -> Value<'k, bool> {
        let (Self { team, n, lower, swaps, .. }, builder) = (*self, self.team.k);
        let found = builder.var(false);
        team.each(team.range(1, n), |k| {
            // Each lane has to look for its multipliers in other rows, so U alone is judged first.
            builder.when_rare(self.is_below(k, |_| builder.real(MULTIPLIER_BOUND)), || {
                // Exchanges do not move L, so this follows the pivot's row back through them.
                let row = builder.var(swaps.get(k) - 1);
                let is_noise = self.is_below(k, |j| {
                    let (i, last) = (row.get(), j + lower);
                    row.set(swaps.get(j).eq(i + 1).select(j, i));
                    let multiplier = self.matrix().get(i.min(last), j).sum_of_parts();
                    i.le(last).select(multiplier, builder.real::<T>(0.0))
                });
                found.set(found.get() | is_noise);
            });
        });
        found.get()
    }

    /// Whether |u_kk| ≤ 8 min(n, 256) ε Σ `weight(j)` |u_jk|, where j descends from k - 1.
    fn is_below(
        &self,
        k: Index<'k>,
        weight: impl Fn(Index<'k>) -> Value<'k, T>,
    ) -> Value<'k, bool> {
        let (Self { team, n, above, .. }, builder) = (*self, self.team.k);
        let tolerance = n.min(GREATEST_ORDER).cast::<T>()
            * power_of_two(builder, 3 - T::FRACTION_BITS.cast_signed());
        let (bound, size) =
            (builder.var(builder.real::<T>(0.0)), |j| self.matrix().get(j, k).sum_of_parts());
        team.each_descending((k - above).max(0)..k, |j| {
            bound.set((tolerance * weight(j)).fma(size(j), bound.get()));
        });
        size(k).le(bound.get())
    }
}

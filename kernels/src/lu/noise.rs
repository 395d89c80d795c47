//! The test for a pivot that is only rounding noise.
//!
//! Pivot k is what remains of a_kk when the products l_kj u_jk, for j < k, have been subtracted.
//! Their rounding errors can reach about n ε Σ |l_kj| |u_jk| (Golub and Van Loan, Theorem 3.3.1).
//! A pivot below eight times that could as well be zero. Scaling a row or a column scales the pivot
//! and the sum alike, so the test does not depend on the units of either.

use lanesolve_llvm::{Real, Value};

use super::state::Lu;
use crate::arithmetic::power_of_two;
use crate::matrix::Index;

impl<'k, T: Real> Lu<'k, T> {
    /// Whether some pivot is noise. The matrix must hold both factors.
    pub(super) fn has_noisy_pivot(&self) -> Value<'k, bool> {
        self.has_pivot_below(|k, j| self.matrix().get(k, j).abs())
    }

    /// Whether some pivot could be noise, judged from U alone. No multiplier reaches 2, so this is
    /// true whenever [`has_noisy_pivot`](Self::has_noisy_pivot) is, and it seldom is otherwise.
    pub(super) fn may_have_noisy_pivot(&self) -> Value<'k, bool> {
        self.has_pivot_below(|_, _| self.tile.builder().real(2.0))
    }

    /// Whether |u_kk| ≤ 8 n ε Σ `weight(k, j)` |u_jk| for some k.
    fn has_pivot_below(
        &self,
        weight: impl Fn(Index<'k>, Index<'k>) -> Value<'k, T>,
    ) -> Value<'k, bool> {
        let (tile, builder, loops) = (&self.tile, self.tile.builder(), self.tile.compact_loops());
        let tolerance =
            tile.n.cast::<T>() * power_of_two(builder, 3 - T::FRACTION_BITS.cast_signed());
        let found = builder.var(false);
        tile.share(loops, builder.constant(1)..tile.n, |k| {
            let (u, bound) = (tile.matrix.column(k), builder.var(builder.real::<T>(0.0)));
            loops.each(builder.constant(0)..k, |j| {
                bound.set((tolerance * weight(k, j)).fma(u.get(j).abs(), bound.get()));
            });
            found.set(found.get() | u.get(k).abs().le(bound.get()));
        });
        tile.group.any(found.get())
    }
}

//! The test for a pivot that is only rounding noise.
//!
//! Pivot k is what remains of a_kk when the products l_kj u_jk, for j < k, have been subtracted.
//! Their rounding errors can reach about n ε Σ |l_kj| |u_jk| (Golub and Van Loan, Theorem 3.3.1).
//! A pivot below eight times that could as well be zero. Scaling a column scales the pivot and the
//! sum alike, so the test does not depend on the units of the unknowns.

use lanesolve_llvm::{Real, Value};

use super::state::Lu;
use crate::arithmetic::power_of_two;
use crate::loops::Loops;
use crate::matrix::Index;

impl<'k, T: Real> Lu<'k, T> {
    /// Whether some pivot is noise. The matrix must hold both factors.
    pub(super) fn has_noisy_pivot(&self) -> Value<'k, bool> {
        self.has_pivot_below(self.tile.compact_loops(), |k, j| self.matrix().get(k, j).abs())
    }

    /// Whether some pivot could be noise, judged from U alone. A multiplier is at most 1 but for
    /// rounding, so this is true whenever [`has_noisy_pivot`](Self::has_noisy_pivot) is, and it
    /// seldom is otherwise.
    pub(super) fn may_have_noisy_pivot(&self) -> Value<'k, bool> {
        let is_alone = self.group().lanes().known() == Some(1);
        let loops = if is_alone { self.tile.short_loops() } else { Loops::ROLLED };
        self.has_pivot_below(loops, |_, _| self.tile.builder().real(1.001))
    }

    /// Whether |u_kk| ≤ 8 n ε Σ `weight(k, j)` |u_jk| for some k.
    fn has_pivot_below(
        &self,
        loops: Loops,
        weight: impl Fn(Index<'k>, Index<'k>) -> Value<'k, T>,
    ) -> Value<'k, bool> {
        let (tile, builder) = (&self.tile, self.tile.builder());
        let tolerance =
            tile.n.cast::<T>() * power_of_two(builder, 3 - T::FRACTION_BITS.cast_signed());
        // Reading U afresh spares the elimination from keeping its entries in registers until here.
        let is_in_registers = tile.schedule.is_in_registers();
        let matrix = if is_in_registers { tile.matrix } else { tile.matrix.in_base_register() };
        let found = builder.var(false);
        tile.share(loops, builder.constant(1)..tile.n, |k| {
            let (u, bound) = (matrix.column(k), builder.var(builder.real::<T>(0.0)));
            loops.each(builder.constant(0)..k, |j| {
                bound.set((tolerance * weight(k, j)).fma(u.get(j).abs(), bound.get()));
            });
            found.set(found.get() | u.get(k).abs().le(bound.get()));
        });
        tile.group.any(found.get())
    }
}

//! Row equilibration (Golub and Van Loan, section 3.5.2).
//!
//! Partial pivoting compares the entries of a column, which misleads it when the rows are in
//! different units. So each row is divided by its *size*, a power of two, before the elimination.
//! The factors are then scaled back to those of A itself, and nothing that uses them needs to know.
//! Only the choice of pivots has changed, so a multiplier may now exceed 1.

use lanesolve_llvm::Real;

use super::state::Lu;
use crate::arithmetic::{magnitude, power_of_two};

impl<T: Real> Lu<'_, T> {
    /// Divides each row by the power of two at or below its largest magnitude.
    pub(super) fn scale_rows(&self) {
        let (tile, builder, sizes) = (&self.tile, self.tile.builder(), self.work.column(0));
        let (loops, power) =
            (tile.compact_loops(), |exponent| power_of_two::<T>(builder, exponent));
        tile.group.sync();
        tile.share(loops, tile.all(), |i| {
            // The two bounds keep both the size and its reciprocal normal.
            let (row, largest) =
                (tile.matrix.row(i), builder.var(magnitude(power(1 - T::MAX_EXPONENT))));
            loops.each(tile.all(), |j| largest.set(largest.get().max(magnitude(row.get(j)))));
            let exponent_bits = largest.get() & magnitude(builder.real::<T>(f64::INFINITY));
            let size = exponent_bits.min(magnitude(power(T::MAX_EXPONENT - 1))).bit_cast::<T>();
            let scale = power(0) / size;
            loops.each(tile.all(), |j| row.set(j, row.get(j) * scale));
            sizes.set(i, size);
        });
    }

    /// Turns the factors of the scaled matrix into those of A. With D the sizes in pivot order,
    /// they are D L D⁻¹ and D U. The status is -1 if these cannot be represented.
    pub(super) fn unscale_factors(&self) {
        let (tile, builder, sizes) = (&self.tile, self.tile.builder(), self.work.column(0));
        let (loops, power) =
            (tile.compact_loops(), |exponent| power_of_two::<T>(builder, exponent));
        tile.in_leader(|| {
            loops.each(tile.all(), |step| self.permutation.swap(tile, &[sizes], step))
        });
        tile.group.sync();
        let is_lost = builder.var(false);
        tile.share(loops, tile.all(), |i| {
            let (row, size) = (tile.matrix.row(i), sizes.get(i));
            loops.each(tile.all(), |j| {
                let (entry, factor) = (row.get(j), j.lt(i).select(size / sizes.get(j), size));
                let is_zero = entry.eq(builder.real(0.0));
                let unscaled = is_zero.select(entry, entry * factor);
                let underflows = !is_zero & factor.lt(power(1 - T::MAX_EXPONENT));
                is_lost.set(is_lost.get() | underflows | !unscaled.is_finite());
                row.set(j, unscaled);
            });
        });
        self.fail(tile.group.any(is_lost.get()).select(-1, 0));
        tile.group.sync();
        loops.each(tile.all(), |step| _ = self.accept_pivot(step, tile.matrix.get(step, step)));
        tile.group.sync();
    }
}

//! The reciprocal condition number, 1 / (‖A‖₁ ‖A⁻¹‖₁). The systems are small, so the norm of the
//! inverse is computed, where LAPACK estimates it.

use lanesolve_llvm::{Real, Value};

use super::state::{Factors, Lu};
use crate::arithmetic::{magnitude, power_of_two};
use crate::matrix::Vector;

/// The norm of `scale * A`. The scale is a power of two that keeps both norms from overflowing or
/// underflowing, and it cancels in their product.
#[derive(Clone, Copy)]
pub(super) struct Norm<'k, T> {
    pub(super) scale: Value<'k, T>,
    pub(super) value: Value<'k, T>,
}

impl<'k, T: Real> Lu<'k, T> {
    /// The 1-norm of a matrix that has yet to be factored: its largest sum of a column's magnitudes.
    pub(super) fn norm(&self) -> Norm<'k, T> {
        let (tile, builder) = (&self.tile, self.tile.builder());
        let half_range = T::MAX_EXPONENT / 2;
        let [small, one, large] =
            [-half_range, 0, half_range].map(|it| power_of_two::<T>(builder, it));
        tile.group.sync();
        let plain = self.largest_sum(one);
        let scale = plain.gt(large).select(small, plain.lt(small).select(large, one));
        Norm { scale, value: self.largest_sum(scale) }
    }

    /// rcond, from the `norm` of A, once the inverse of the scaled A has replaced the factors.
    pub(super) fn rcond_from_inverse(&self, norm: Norm<'k, T>) -> Value<'k, T> {
        self.rcond(norm, self.largest_sum(self.tile.builder().real(1.0)))
    }

    /// rcond, from both norms. It is 0 if A is singular or its inverse overflows.
    fn rcond(&self, norm: Norm<'k, T>, of_inverse: Value<'k, T>) -> Value<'k, T> {
        let (builder, condition) = (self.tile.builder(), norm.value * of_inverse);
        let reciprocal = builder.real::<T>(1.0) / condition;
        self.or_failed(condition.is_finite().select(reciprocal, builder.real(0.0)), 0.0)
    }

    /// The largest [sum](Self::sum) of a column of the matrix.
    fn largest_sum(&self, scale: Value<'k, T>) -> Value<'k, T> {
        let (tile, builder) = (&self.tile, self.tile.builder());
        let largest = builder.var(builder.int::<T::Int>(0));
        tile.share(tile.schedule.loops(), tile.all(), |j| {
            largest.set(largest.get().max(magnitude(self.sum(tile.matrix.column(j), scale))));
        });
        tile.group.max(largest.get()).bit_cast::<T>()
    }

    /// The sum of the scaled magnitudes, from the first to the last.
    fn sum(&self, vector: Vector<'k, T>, scale: Value<'k, T>) -> Value<'k, T> {
        let (tile, builder) = (&self.tile, self.tile.builder());
        let sum = builder.var(builder.real::<T>(0.0));
        tile.schedule
            .loops()
            .each(tile.all(), |i| sum.set(vector.get(i).abs().fma(scale, sum.get())));
        sum.get()
    }
}

impl<'k, T: Real> Factors<'_, 'k, T> {
    /// rcond, from the `norm` of A and one column of its inverse at a time. `x` is room for n
    /// elements that the group shares.
    pub(super) fn rcond(self, norm: Norm<'k, T>, x: Vector<'k, T>) -> Value<'k, T> {
        let (lu, builder) = (self.lu, self.lu.tile.builder());
        let (zero, one) = (builder.real::<T>(0.0), builder.real::<T>(1.0));
        let largest = builder.var(builder.int::<T::Int>(0));
        builder.repeat(0, lu.tile.n, 1, |j| {
            // Column j of the inverse of `scale * A`.
            let diagonal = one / norm.scale;
            lu.each_row(|i| x.set(i, i.eq(j).select(diagonal, zero)));
            self.substitute(x);
            largest.set(largest.get().max(magnitude(lu.sum(x, one))));
            lu.group().sync();
        });
        lu.rcond(norm, largest.get().bit_cast())
    }
}

//! The determinant: the product of the pivots, negated for each exchange. The exponent is kept
//! apart, so that no partial product overflows or underflows.

use lanesolve_llvm::{Real, Value};

use super::state::Lu;
use crate::scientific::Scientific;

impl<'k, T: Real> Lu<'k, T> {
    /// det A, from its factors: 0 for a singular system, and NaN for one whose status is -1.
    pub(super) fn determinant(&self) -> Value<'k, T> {
        self.or_failed(self.product().round(), 0.0)
    }

    /// The sign of det A and the logarithm of its magnitude: 0 and -∞ for a singular system.
    pub(super) fn log_determinant(&self) -> [Value<'k, T>; 2] {
        let (builder, product) = (self.tile.builder(), self.product());
        let sign =
            product.significand.lt(builder.real(0.0)).select(builder.real(-1.0), builder.real(1.0));
        [self.or_failed(sign, 0.0), self.or_failed(product.ln(), f64::NEG_INFINITY)]
    }

    fn product(&self) -> Scientific<'k, T> {
        let (tile, builder) = (&self.tile, self.tile.builder());
        let (significand, exponent) = (builder.var(builder.real::<T>(1.0)), builder.var(0));
        tile.ascending(tile.schedule.loops(), tile.n, |step| {
            // The divisor's scale makes a subnormal pivot normal, and is taken out of the exponent.
            let scale = self.divisor(step).scale;
            let pivot = Scientific::new(tile.matrix.get(step, step) * scale);
            let is_exchanged = self.permutation.swaps.get(step).ne(step.cast::<T::Int>());
            let signed = is_exchanged.select(-pivot.significand, pivot.significand);
            let product = Scientific::new(significand.get() * signed);
            significand.set(product.significand);
            let unscaled = exponent.get() + pivot.exponent - Scientific::new(scale).exponent;
            exponent.set(unscaled + product.exponent);
        });
        Scientific { significand: significand.get(), exponent: exponent.get() }
    }
}

//! The determinant: the product of the pivots, negated for each exchange. The exponent is kept
//! apart, so that no partial product overflows or underflows.

use std::f64::consts::{LN_2, SQRT_2};

use lanesolve_llvm::{Real, Value};

use super::state::Lu;
use crate::matrix::Index;

/// `significand * 2^exponent`, with a significand of magnitude from 1 to 2.
#[derive(Clone, Copy)]
struct Scientific<'k, T> {
    significand: Value<'k, T>,
    exponent: Index<'k>,
}

impl<'k, T: Real> Scientific<'k, T> {
    /// Splits a normal number.
    fn new(value: Value<'k, T>) -> Self {
        let int = |bits: i64| value.builder().int::<T::Int>(bits);
        let one = i64::from(T::MAX_EXPONENT) << T::FRACTION_BITS;
        let (bits, exponent_field) = (value.bit_cast::<T::Int>(), one | one << 1);
        let biased = (bits & int(exponent_field)) >> int(T::FRACTION_BITS.into());
        let significand = (bits & int(!exponent_field)) | int(one);
        Self {
            significand: significand.bit_cast(),
            exponent: biased.cast::<i32>() - T::MAX_EXPONENT,
        }
    }

    /// The nearest `T`.
    fn round(self) -> Value<'k, T> {
        let builder = self.exponent.builder();
        let normal = |exponent: Index<'k>| exponent.max(1 - T::MAX_EXPONENT).min(T::MAX_EXPONENT);
        let power = |exponent: Index<'k>| {
            ((exponent + T::MAX_EXPONENT).cast::<T::Int>()
                << builder.int::<T::Int>(T::FRACTION_BITS.into()))
            .bit_cast::<T>()
        };
        // The first product is exact.
        let first = normal(self.exponent);
        self.significand * power(first) * power(normal(self.exponent - first))
    }

    /// ln |self|, by ln m = 2 artanh((m - 1) / (m + 1)). `Value::ln` rounds differently, and
    /// the bits of this result are fixed.
    fn ln(self) -> Value<'k, T> {
        let real = |value| self.exponent.builder().real::<T>(value);
        let size = self.significand.abs();
        let is_high = size.gt(real(SQRT_2));
        let (m, exponent) =
            (is_high.select(size * real(0.5), size), self.exponent + is_high.cast::<i32>());
        let z = (m - real(1.0)) / (m + real(1.0));
        // z² < 2^-5, so each term gains five bits.
        let terms = (0..=T::FRACTION_BITS / 5).rev().map(|i| real(2.0 / f64::from(2 * i + 1)));
        let series = terms.fold(real(0.0), |sum, term| sum.fma(z * z, term));
        exponent.cast::<T>().fma(real(LN_2), z * series)
    }
}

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

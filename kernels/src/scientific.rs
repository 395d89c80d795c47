//! Numbers whose exponent is kept apart, so that a long product neither overflows nor underflows.

use std::f64::consts::{LN_2, SQRT_2};

use lanesolve_llvm::{Real, Value};

use crate::matrix::Index;

/// `significand * 2^exponent`, with a significand of magnitude from 1 to 2.
#[derive(Clone, Copy)]
pub(crate) struct Scientific<'k, T> {
    pub(crate) significand: Value<'k, T>,
    pub(crate) exponent: Index<'k>,
}

impl<'k, T: Real> Scientific<'k, T> {
    /// Splits a normal number.
    pub(crate) fn new(value: Value<'k, T>) -> Self {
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
    pub(crate) fn round(self) -> Value<'k, T> {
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
    pub(crate) fn ln(self) -> Value<'k, T> {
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

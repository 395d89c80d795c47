//! The arithmetic of the numerical contract in docs/numerics.md. Every schedule computes with these
//! operations alone, and applies them to each entry in the same order, so all give the same bits.

use lanesolve_llvm::{Builder, Real, Value};

/// `a - l * u`, rounded once.
pub(crate) fn subtract_product<'k, T: Real>(
    a: Value<'k, T>,
    l: Value<'k, T>,
    u: Value<'k, T>,
) -> Value<'k, T> {
    (-l).fma(u, a)
}

/// A number p, prepared for many divisions: v / p is computed as `(v·s) · (1 / (p·s))`.
#[derive(Clone, Copy)]
pub(crate) struct Divisor<'k, T> {
    /// s. It is 1, unless p or 1 / p is subnormal; then it is a power of two that makes both normal.
    pub(crate) scale: Value<'k, T>,
    pub(crate) reciprocal: Value<'k, T>,
    /// Whether the scale is other than 1, if that has been computed already.
    is_scaled: Option<Value<'k, bool>>,
}

impl<'k, T: Real> Divisor<'k, T> {
    /// Prepares `p`. If it needs scaling, is zero or is not finite, this also runs `if_extreme`.
    pub(crate) fn new(p: Value<'k, T>, if_extreme: impl FnOnce()) -> Self {
        let k = p.builder();
        let power = |exponent| power_of_two::<T>(k, exponent);
        let (scale, scaled, size) = (k.var(power(0)), k.var(p), p.abs());
        let is_scaled =
            !(size.ge(power(1 - T::MAX_EXPONENT)) & size.le(power(T::MAX_EXPONENT - 1)));
        k.when_rare(is_scaled, || {
            let shift = 8 * size_of::<T>() as i32;
            scale.set(size.lt(power(0)).select(power(shift), power(-shift)));
            scaled.set(p * scale.get());
            if_extreme();
        });
        Self { scale: scale.get(), reciprocal: power(0) / scaled.get(), is_scaled: Some(is_scaled) }
    }

    /// A divisor whose two fields were stored.
    pub(crate) fn from_parts(scale: Value<'k, T>, reciprocal: Value<'k, T>) -> Self {
        Self { scale, reciprocal, is_scaled: None }
    }

    /// `value / p`.
    pub(crate) fn divide(self, value: Value<'k, T>) -> Value<'k, T> {
        value * self.scale * self.reciprocal
    }

    /// Runs `body` in the rare case that the scale is not 1. A schedule that applies the scale
    /// there divides with one multiplication instead of two, and gets the same bits.
    pub(crate) fn when_scaled(self, body: impl FnOnce()) {
        let k = self.scale.builder();
        k.when_rare(self.is_scaled.unwrap_or_else(|| self.scale.ne(k.real::<T>(1.0))), body);
    }
}

pub(crate) fn power_of_two<T: Real>(k: &Builder, exponent: i32) -> Value<'_, T> {
    k.real(2f64.powi(exponent))
}

/// An integer that orders numbers by magnitude, with every NaN above infinity.
pub(crate) fn magnitude<T: Real>(value: Value<'_, T>) -> Value<'_, T::Int> {
    let all_but_sign = i64::MAX >> (64 - 8 * size_of::<T>());
    value.bit_cast::<T::Int>() & value.builder().int::<T::Int>(all_but_sign)
}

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
    /// False if the scale is sure to be 1.
    may_be_scaled: Option<Value<'k, bool>>,
}

/// A number to divide by. It is *extreme* if it needs scaling, is zero or is not finite.
#[derive(Clone, Copy)]
pub(crate) struct Pivot<'k, T> {
    pub(crate) value: Value<'k, T>,
    /// False if the search for it has shown that it is not extreme, which saves a test.
    pub(crate) may_be_extreme: Option<Value<'k, bool>>,
}

impl<'k, T> From<Value<'k, T>> for Pivot<'k, T> {
    fn from(value: Value<'k, T>) -> Self {
        Self { value, may_be_extreme: None }
    }
}

impl<'k, T: Real> Divisor<'k, T> {
    /// Prepares a pivot. `if_extreme` runs if it is extreme, and may seldom run otherwise.
    pub(crate) fn new(
        Pivot { value: p, may_be_extreme }: Pivot<'k, T>,
        if_extreme: impl FnOnce(),
    ) -> Self {
        let k = p.builder();
        let power = |exponent| power_of_two::<T>(k, exponent);
        let (scale, scaled, size) = (k.var(power(0)), k.var(p), p.abs());
        let is_extreme =
            || !(size.ge(power(1 - T::MAX_EXPONENT)) & size.le(power(T::MAX_EXPONENT - 1)));
        let may_be_scaled = may_be_extreme.unwrap_or_else(is_extreme);
        k.when_rare(may_be_scaled, || {
            let shift = 8 * size_of::<T>() as i32;
            let power_for_size = size.lt(power(0)).select(power(shift), power(-shift));
            scale.set(
                may_be_extreme
                    .map_or(power_for_size, |_| is_extreme().select(power_for_size, power(0))),
            );
            scaled.set(p * scale.get());
            if_extreme();
        });
        Self {
            scale: scale.get(),
            reciprocal: power(0) / scaled.get(),
            may_be_scaled: Some(may_be_scaled),
        }
    }

    /// A divisor whose two fields were stored.
    pub(crate) fn from_parts(scale: Value<'k, T>, reciprocal: Value<'k, T>) -> Self {
        Self { scale, reciprocal, may_be_scaled: None }
    }

    /// `value / p`.
    pub(crate) fn divide(self, value: Value<'k, T>) -> Value<'k, T> {
        value * self.scale * self.reciprocal
    }

    /// Divides each of `values`, with a branch around the scaling.
    pub(crate) fn divide_all(
        self,
        values: impl Iterator<Item = Value<'k, T>>,
    ) -> Vec<Value<'k, T>> {
        let scaled = Vec::from_iter(values.map(|value| value.builder().var(value)));
        self.when_scaled(|| scaled.iter().for_each(|value| value.set(value.get() * self.scale)));
        scaled.iter().map(|value| value.get() * self.reciprocal).collect()
    }

    /// Runs `body` in the rare case that the scale may not be 1. A schedule that applies the scale
    /// there divides with one multiplication instead of two, and gets the same bits.
    pub(crate) fn when_scaled(self, body: impl FnOnce()) {
        let k = self.scale.builder();
        k.when_rare(self.may_be_scaled.unwrap_or_else(|| self.scale.ne(k.real::<T>(1.0))), body);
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

//! The arithmetic of the numerical contract. Every schedule computes with these and nothing else,
//! in the order of the steps, so all give the same bits.

use lanesolve_llvm::{Builder, Real, Value};

/// `entry - multiplier * above`, rounded once.
pub(super) fn eliminate<'k, T: Real>(
    entry: Value<'k, T>,
    multiplier: Value<'k, T>,
    above: Value<'k, T>,
) -> Value<'k, T> {
    (-multiplier).fma(above, entry)
}

/// A pivot p, prepared for many divisions: v / p is `(v·s) · (1 / (p·s))`.
#[derive(Clone, Copy)]
pub(super) struct Divisor<'k, T> {
    /// s: 1, or a power of two where p or 1 / p is subnormal.
    pub(super) scale: Value<'k, T>,
    pub(super) reciprocal: Value<'k, T>,
}

impl<'k, T: Real> Divisor<'k, T> {
    /// Also passes the scale to `if_extreme`, for a pivot that needs scaling, is zero or is not finite.
    pub(super) fn new(pivot: Value<'k, T>, if_extreme: impl FnOnce(Value<'k, T>)) -> Self {
        let k = pivot.builder();
        let power = |exponent| power_of_two::<T>(k, exponent);
        let (scale, scaled) = (k.var(power(0)), k.var(pivot));
        let size = pivot.abs();
        let is_ordinary = size.ge(power(1 - T::MAX_EXPONENT)) & size.le(power(T::MAX_EXPONENT - 1));
        k.when_rare(!is_ordinary, || {
            let shift = 8 * size_of::<T>() as i32;
            scale.set(size.lt(power(0)).select(power(shift), power(-shift)));
            scaled.set(pivot * scale.get());
            if_extreme(scale.get());
        });
        Self { scale: scale.get(), reciprocal: power(0) / scaled.get() }
    }

    pub(super) fn over(self, value: Value<'k, T>) -> Value<'k, T> {
        value * self.scale * self.reciprocal
    }

    /// [`over`](Self::over) each value, with a branch around the scaling. That shortens the wait
    /// for the quotients, where a CPU has nothing else to do.
    pub(super) fn over_promptly(self, values: &[Value<'k, T>]) -> Vec<Value<'k, T>> {
        let k = self.scale.builder();
        let scaled = Vec::from_iter(values.iter().map(|&value| k.var(value)));
        k.when_rare(self.scale.ne(k.real::<T>(1.0)), || {
            scaled.iter().for_each(|value| value.set(value.get() * self.scale));
        });
        scaled.iter().map(|value| value.get() * self.reciprocal).collect()
    }
}

pub(super) fn power_of_two<T: Real>(k: &Builder, exponent: i32) -> Value<'_, T> {
    k.real(2f64.powi(exponent))
}

/// An integer that orders numbers by magnitude, with every NaN above infinity.
pub(super) fn magnitude<T: Real>(value: Value<'_, T>) -> Value<'_, T::Int> {
    let all_but_sign = i64::MAX >> (64 - 8 * size_of::<T>());
    value.bit_cast::<T::Int>() & value.builder().int::<T::Int>(all_but_sign)
}

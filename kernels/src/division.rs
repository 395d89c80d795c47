//! Division by a real or complex pivot, which overflows or underflows only if the quotient does.

use lanesolve_llvm::{Real, Value};

use crate::arithmetic::{Divisor, magnitude};
use crate::entry::Entry;

/// A pivot p, prepared for many divisions: v / p is computed as `(v·s) · (1 / (p·s))`, with the
/// scale s that a real [`Divisor`] has for the larger part of p.
#[derive(Clone, Copy)]
pub(crate) struct Reciprocal<'k, T> {
    pub(crate) scale: Value<'k, T>,
    pub(crate) value: Entry<'k, T>,
}

impl<'k, T: Real> Reciprocal<'k, T> {
    pub(crate) fn of(pivot: Entry<'k, T>) -> Self {
        if pivot.im.is_none() {
            let Divisor { scale, reciprocal, .. } = Divisor::new(pivot.re.into(), || {});
            return Self { scale, value: reciprocal.into() };
        }
        let size = pivot.larger_part();
        let scale = Divisor::new(size.into(), || {}).scale;
        // The square of the modulus is taken near 1, where it cannot leave the range.
        let to_one = normaliser(size * scale);
        let near_one = pivot * scale * to_one;
        let k = size.builder();
        let inverse_square = k.real::<T>(1.0) / near_one.square_added_to(k.real(0.0));
        Self { scale, value: near_one.conj() * inverse_square * to_one }
    }

    /// `value / p`.
    pub(crate) fn divide(self, value: Entry<'k, T>) -> Entry<'k, T> {
        value * self.scale * self.value
    }
}

/// The power of two that takes `size` to between 1 and 2. Both must be normal numbers.
pub(crate) fn normaliser<T: Real>(size: Value<'_, T>) -> Value<'_, T> {
    let k = size.builder();
    let exponent_bits = size.bit_cast::<T::Int>() & magnitude(k.real::<T>(f64::INFINITY));
    (k.int::<T::Int>(i64::from(2 * T::MAX_EXPONENT) << T::FRACTION_BITS) - exponent_bits).bit_cast()
}

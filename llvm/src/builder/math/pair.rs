//! Numbers of twice the precision, each the unevaluated sum of two reals (Dekker, "A floating-point
//! technique for extending the available precision", 1971), and the constants that need them.

use std::ops::{Add, Div, Mul};

use crate::builder::{Builder, Real, Value};

// Each `f64` of a constant is the nearest to what those before it leave. The digits come from the
// series of ln 2 = 2 artanh(1/3) and π = 16 arctan(1/5) - 4 arctan(1/239), in 1500-bit integers.
pub(super) const LN_2: [f64; 2] = [std::f64::consts::LN_2, 2.3190468138462996e-17];
pub(super) const HALF_PI: [f64; 3] =
    [std::f64::consts::FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];
pub(super) const TWO_THIRDS: [f64; 2] = [2.0 / 3.0, f64::EPSILON / 6.0];

/// One of the constants above, as a sum of as many `T`.
pub(super) fn words<T: Real, const N: usize>(k: &Builder, mut rest: [f64; N]) -> [Value<'_, T>; N] {
    std::array::from_fn(|_| {
        let sum: f64 = rest.iter().sum();
        let word = if T::BITS == 32 { f64::from(sum as f32) } else { sum };
        rest[0] -= word;
        k.real(word)
    })
}

/// `high + low`. The operators leave `high` as the nearest `T` to that sum.
#[derive(Clone, Copy)]
pub(super) struct Pair<'k, T> {
    pub(super) high: Value<'k, T>,
    pub(super) low: Value<'k, T>,
}

impl<'k, T: Real> Pair<'k, T> {
    /// One of the constants above.
    pub(super) fn constant<const N: usize>(k: &'k Builder, constant: [f64; N]) -> Self {
        let words = words(k, constant);
        Self { high: words[0], low: words[1] }
    }

    /// `a + b`, exactly.
    pub(super) fn sum(a: Value<'k, T>, b: Value<'k, T>) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// [`sum`](Self::sum) in half the operations, if `large` is zero or not the smaller in magnitude.
    pub(super) fn ordered_sum(large: Value<'k, T>, small: Value<'k, T>) -> Self {
        let high = large + small;
        Self { high, low: small - (high - large) }
    }

    /// `a * b`, exactly.
    pub(super) fn product(a: Value<'k, T>, b: Value<'k, T>) -> Self {
        let high = a * b;
        Self { high, low: a.fma(b, -high) }
    }

    /// The same number in another type, as nearly as that allows.
    pub(super) fn cast<U: Real>(self) -> Pair<'k, U> {
        let high = self.high.cast::<U>();
        Pair { high, low: (self.high - high.cast::<T>() + self.low).cast() }
    }
}

impl<'k, T: Real> From<Value<'k, T>> for Pair<'k, T> {
    fn from(high: Value<'k, T>) -> Self {
        // Adding -0 changes no number, so LLVM drops the addition.
        Self { high, low: high.k.real(-0.0) }
    }
}

/// The error is small beside the larger operand. It is small beside the sum too, however much
/// cancels, if one operand is a single real.
impl<T: Real> Add for Pair<'_, T> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let sum = Self::sum(self.high, other.high);
        Self::ordered_sum(sum.high, sum.low + (self.low + other.low))
    }
}

impl<T: Real> Mul for Pair<'_, T> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self::ordered_sum(high, self.high.fma(other.low, self.low.fma(other.high, low)))
    }
}

impl<T: Real> Div for Pair<'_, T> {
    type Output = Self;
    fn div(self, divisor: Self) -> Self {
        let reciprocal = self.high.k.real::<T>(1.0) / divisor.high;
        let guess = self.high * reciprocal;
        let remainder = (-guess).fma(divisor.low, (-guess).fma(divisor.high, self.high) + self.low);
        Self::ordered_sum(guess, remainder * reciprocal)
    }
}

//! exp, and what is made of it: pow and tanh.
//!
//! With n the nearest whole number to x / ln 2, and r = x - n ln 2, eˣ is 2ⁿ eʳ.

use std::f64::consts::{LN_2, LOG2_E};

use super::pair::{self, Pair, words};
use super::{epsilon, factorial, series};
use crate::builder::{Operand, Real, Value};

/// The largest |r|: half of ln 2, and a little for the rounding of x / ln 2.
const RADIUS: f64 = 0.35;

/// eˣ, as `2ⁿ (1 + head + tail)`. The head is exact and the tail is small, so that eˣ - 1 keeps its
/// precision too.
struct Exponential<'k, T> {
    n: Value<'k, T>,
    head: Value<'k, T>,
    tail: Value<'k, T>,
}

impl<'k, T: Real> Exponential<'k, T> {
    /// For |x| up to the [`limit`].
    fn new(x: Pair<'k, T>) -> Self {
        let (n, [ln_2, ln_2_low]) = (x.high.round_product(LOG2_E), words(x.high.k, pair::LN_2));
        let (head, low) = (n.fma(-ln_2, x.high), n.fma(-ln_2_low, x.low));
        let r = head + low;
        // eʳ = 1 + r + r² (1/2! + r/3! + ...)
        let rest = series(r, (RADIUS, epsilon::<T>() / 4.0), |i| 1.0 / factorial(i + 2));
        Self { n, head, tail: (r * r).fma(rest, low) }
    }

    fn round(self) -> Value<'k, T> {
        let Pair { high, low } = Pair::ordered_sum(self.n.k.real(1.0), self.head);
        // 2ⁿ itself may be out of range. Only the second product can round.
        let half = self.n.round_product(0.5);
        (high + (low + self.tail)) * half.power_of_two() * (self.n - half).power_of_two()
    }

    /// eˣ - 1, for x ≥ 0 and a normal 2ⁿ.
    fn minus_one(self) -> Pair<'k, T> {
        let (scale, one) = (self.n.power_of_two(), self.n.k.real::<T>(1.0));
        Pair::ordered_sum(scale - one, scale * self.head) + (scale * self.tail).into()
    }
}

/// Beyond this magnitude of x, eˣ rounds to 0 or ∞.
fn limit<T: Real>() -> f64 {
    (f64::from(T::MAX_EXPONENT) + f64::from(T::FRACTION_BITS) + 2.0) * LN_2
}

impl<'k, T: Real> Value<'k, T> {
    /// e to this power.
    pub fn exp(self) -> Self {
        Exponential::new(self.within_limit().into()).round()
    }

    /// This number to the power `exponent`, with the special cases of C's `pow`.
    pub fn pow(self, exponent: impl Operand<'k, T>) -> Self {
        let (x, y, real) = (self, exponent.value(self.k), |value| self.k.real::<T>(value));
        // An error in y ln |x| is a relative error in the result, so that product needs two words.
        let ln = x.abs().precise_ln();
        let Pair { high, low } = Pair::product(y, ln.high);
        let low = high.abs().lt(real(limit::<T>())).select(y.fma(ln.low, low), real(0.0));
        let magnitude = Exponential::new(Pair { high: high.within_limit(), low }).round();
        let magnitude = (y.eq(real(0.0)) | x.abs().eq(real(1.0))).select(real(1.0), magnitude);

        let is_whole = |it: Self| it.floor().eq(it);
        let is_odd = is_whole(y) & !is_whole(y * real(0.5));
        let is_complex = x.lt(real(0.0)) & x.is_finite() & !is_whole(y);
        is_complex.select(real(f64::NAN), magnitude.negated_if(x.has_minus_sign() & is_odd))
    }

    /// The hyperbolic tangent.
    pub fn tanh(self) -> Self {
        let two = self.k.real::<T>(2.0);
        // tanh x = (e²ˣ - 1) / (e²ˣ + 1), which rounds to 1 from here on.
        let saturated = self.k.real(f64::from(T::FRACTION_BITS + 4) * LN_2);
        let above = Exponential::new((self.abs() * two).min(saturated).into()).minus_one();
        (above / (above + two.into())).high.negated_if(self.has_minus_sign())
    }

    /// Clamps to the [`limit`], and keeps a NaN.
    fn within_limit(self) -> Self {
        let limit = self.k.real::<T>(limit::<T>());
        self.min(limit).max(-limit)
    }
}

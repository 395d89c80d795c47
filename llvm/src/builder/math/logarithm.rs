//! The natural logarithm.
//!
//! With x = 2ⁿ (1 + f), and 1 + f between √½ and √2, let z = f / (2 + f). Then
//!
//! ```text
//! ln x = n ln 2 + 2 artanh z = n ln 2 + 2z + z³ (2/3 + 2z²/5 + 2z⁴/7 + ...)
//! ```

use std::f64::consts::FRAC_1_SQRT_2;

use super::pair::{LN_2, Pair, TWO_THIRDS, words};
use super::{epsilon, series, two_to};
use crate::builder::{Real, Value};

/// The largest z², which is (3 - 2√2)².
const RADIUS: f64 = 0.0295;

impl<'k, T: Real> Value<'k, T> {
    /// The natural logarithm: -∞ for a zero, and a NaN for a negative number.
    pub fn ln(self) -> Self {
        let ([n, f], [ln_2, ln_2_low]) = (self.exponent_and_fraction(), words(self.k, LN_2));
        let z = f / (f + self.k.real(2.0));
        let rest = series(z * z, (RADIUS, 4.0 * epsilon::<T>()), |i| 2.0 / f64::from(2 * i + 3));
        // As 2z = f - z f, the exact f can lead, and the error of z reaches only a correction.
        let correction = z.fma((z * z).fma(rest, -f), n * ln_2_low);
        self.ln_or_special(n.fma(ln_2, f + correction))
    }

    /// [`ln`](Self::ln), with some 11 more bits. If that is not finite, the low word means nothing.
    pub(super) fn precise_ln(self) -> Pair<'k, T> {
        let (k, [n, f]) = (self.k, self.exponent_and_fraction());
        let z = Pair::from(f) / Pair::ordered_sum(k.real(2.0), f);
        let square = z * z;
        // `pow` magnifies this error by up to the range of the exponent.
        let negligible = 64.0 * epsilon::<T>() / f64::from(T::MAX_EXPONENT);
        let rest = series(square.high, (RADIUS, negligible), |i| 2.0 / f64::from(2 * i + 5));
        let factor = Pair::constant(k, TWO_THIRDS) + (square.high * rest).into();
        let twice_z = Pair { high: z.high + z.high, low: z.low + z.low };
        let ln = Pair::constant(k, LN_2) * n.into() + (twice_z + z * square * factor);
        Pair { high: self.ln_or_special(ln.high), ..ln }
    }

    /// n and f of a positive number, both exact.
    fn exponent_and_fraction(self) -> [Self; 2] {
        let (real, places) = (|value| self.k.real::<T>(value), T::FRACTION_BITS.cast_signed());
        let is_subnormal = self.lt(real(two_to(1 - T::MAX_EXPONENT)));
        let normal = self * is_subnormal.select(real(two_to(places)), real(1.0));
        let (bits, shift) = (normal.abs().bit_cast::<T::Int>(), self.k.int(places.into()));
        let n = (bits - real(FRAC_1_SQRT_2).bit_cast::<T::Int>()) >> shift;
        let f = (bits - (n << shift)).bit_cast::<T>() - real(1.0);
        [(n.cast::<i32>() - is_subnormal.select(places, 0)).cast(), f]
    }

    /// `ln` if this number is positive and finite, and otherwise its logarithm.
    fn ln_or_special(self, ln: Self) -> Self {
        let real = |value| self.k.real::<T>(value);
        let of_positive = self.is_finite().select(ln, self);
        let of_others = self.eq(real(0.0)).select(real(f64::NEG_INFINITY), real(f64::NAN));
        self.gt(real(0.0)).select(of_positive, of_others)
    }
}

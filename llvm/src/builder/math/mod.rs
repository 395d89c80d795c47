//! The elementary functions, within 2 ulp of the exact result for every argument.
//!
//! They use only operations that IEEE 754 defines to the bit, and neither a vendor's library nor an
//! approximate instruction. So every target gives the same bits, apart from those of a NaN.
//!
//! Each function reduces its argument to a short interval, and sums a Taylor series there. No
//! coefficient is fitted: each is a simple fraction that is computed during generation, and
//! [`series`] takes as many as the type's precision needs. One source serves `f32` and `f64`.

mod exponential;
mod logarithm;
mod pair;
mod trigonometric;

use super::{Real, Value};

impl<'k, T: Real> Value<'k, T> {
    /// The largest whole number that is not above this one.
    pub fn floor(self) -> Self {
        self.apply("llvm.floor", &[])
    }

    /// The nearest whole number to `self * factor`, which must be below 2^(FRACTION_BITS - 1).
    fn round_product(self, factor: f64) -> Self {
        let shifter = self.k.real(shifter::<T>());
        self.fma(self.k.real(factor), shifter) - shifter
    }

    /// An integer whose low bits are those of the whole number `self + offset`.
    fn low_bits(self, offset: i32) -> Value<'k, T::Int> {
        (self + self.k.real(shifter::<T>() + f64::from(offset))).bit_cast()
    }

    /// 2^self, for a whole number that is the exponent of a normal number.
    fn power_of_two(self) -> Self {
        (self.low_bits(T::MAX_EXPONENT) << self.k.int(T::FRACTION_BITS.into())).bit_cast()
    }

    /// Whether the sign bit is set, as it is in -0.
    fn has_minus_sign(self) -> Value<'k, bool> {
        self.bit_cast::<T::Int>().lt(self.k.int(0))
    }

    fn negated_if(self, condition: Value<'k, bool>) -> Self {
        condition.select(-self, self)
    }
}

/// A number whose last place is 1, as is that of its neighbours. Adding it rounds to a whole number.
fn shifter<T: Real>() -> f64 {
    1.5 * two_to(T::FRACTION_BITS.cast_signed())
}

/// The distance from 1 to the next `T`.
fn epsilon<T: Real>() -> f64 {
    two_to(-T::FRACTION_BITS.cast_signed())
}

/// 2^exponent, where that is a normal number. Rust does not promise that `powi` is exact.
fn two_to(exponent: i32) -> f64 {
    f64::from_bits(u64::from((exponent + 1023).cast_unsigned()) << 52)
}

/// n!, which is exact up to 22!.
fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// Σ coefficient(i) xⁱ by Horner's rule, for |x| up to `radius`. It ends before the first term that
/// stays below `negligible` there.
fn series<'k, T: Real>(
    x: Value<'k, T>,
    (radius, negligible): (f64, f64),
    coefficient: impl Fn(i32) -> f64,
) -> Value<'k, T> {
    let powers = std::iter::successors(Some(1.0), |power| Some(power * radius));
    let terms = (0..).map(coefficient).zip(powers);
    let kept = terms.take_while(|(coefficient, power)| coefficient.abs() * power >= negligible);
    let kept = Vec::from_iter(kept.map(|(coefficient, _)| x.k.real(coefficient)));
    kept.into_iter().rev().reduce(|sum, next| sum.fma(x, next)).expect("the first term counts")
}

//! sin and cos.
//!
//! An angle is n quarter turns and a remainder r, of about π/4 at most. Its sine is ±sin r or
//! ±cos r, as n mod 4 says. An `f64` can lie within 2⁻⁶¹ of a multiple of π/2, so finding r takes
//! many more bits of π than the result has.

use std::f64::consts::FRAC_2_PI;

use super::pair::{HALF_PI, Pair, words};
use super::{epsilon, factorial, series, two_to};
use crate::builder::{Real, Value, Var};

/// The largest r²: (π/4)², and a little for the rounding of n.
const RADIUS: f64 = 0.63;

/// The digits of 2/π in base 2⁴⁸, from the same π as [`HALF_PI`].
const DIGITS: [u64; 25] = [
    0xa2f9_836e_4e44,
    0x1529_fc27_57d1,
    0xf534_ddc0_db62,
    0x9599_3c43_9041,
    0xfe51_63ab_debb,
    0xc561_b724_6e3a,
    0x424d_d2e0_0649,
    0x2eea_09d1_921c,
    0xfe1d_eb1c_b129,
    0xa73e_e882_35f5,
    0x2ebb_4484_e99c,
    0x7026_b45f_7e41,
    0x3991_d639_8353,
    0x39f4_9c84_5f8b,
    0xbdf9_283b_1ff8,
    0x97ff_de05_980f,
    0xef2f_118b_5a0a,
    0x6d1f_6d36_7ecf,
    0x27cb_09b7_4f46,
    0x3f66_9e5f_ea2d,
    0x7527_bac7_ebe5,
    0xf17b_3d07_39f7,
    0x8a52_92ea_6bfb,
    0x5fb1_1f8d_5d08,
    0x5603_3046_fc7b,
];
const DIGIT_BITS: i32 = 48;
/// How many digits one angle needs. The rest would add less than 2⁻¹³⁸ of a quarter turn.
const WINDOW: usize = 5;

/// `n π/2 + r`, up to whole turns.
struct Angle<'k, T> {
    n: Value<'k, T>,
    r: Pair<'k, T>,
}

impl<'k, T: Real> Angle<'k, T> {
    /// Reduces an `x` that is not negative.
    fn new(x: Value<'k, T>) -> Self {
        let Self { n, r } = Self::moderate(x);
        let [n, high, low] = [n, r.high, r.low].map(Var::like);
        let is_huge = x.gt(x.k.real(two_to(T::FRACTION_BITS.cast_signed() * 2 / 3)));
        x.k.when_rare(is_huge, || {
            let huge = Self::huge(x);
            n.set(huge.n);
            high.set(huge.r.high);
            low.set(huge.r.low);
        });
        Self { n: n.get(), r: Pair { high: high.get(), low: low.get() } }
    }

    /// Subtracts n π/2 in three words, as Cody and Waite do. The first two subtractions are exact.
    fn moderate(x: Value<'k, T>) -> Self {
        let (n, [first, second, third]) = (x.round_product(FRAC_2_PI), words(x.k, HALF_PI));
        let product = Pair::product(n, -second);
        let Pair { high, low } = Pair::sum(n.fma(-first, x), product.high);
        Self { n, r: Pair::ordered_sum(high, low + n.fma(-third, product.low)) }
    }

    /// Multiplies by 2/π modulo 4, as Payne and Hanek do, in `f64` for either type. The leading
    /// digits add only whole turns, and are skipped.
    fn huge(x: Value<'k, T>) -> Self {
        let (k, x) = (x.k, x.cast::<f64>());
        // x is a multiple of 2^last_place, so the digits down to 2^(2 - last_place) are skipped.
        let skipped = |exponent: Value<'k, i32>| {
            let last_place = exponent - 52;
            (last_place - 2).max(0) / DIGIT_BITS
        };
        let most = skipped(k.constant(T::MAX_EXPONENT)).known().expect("constants are folded");
        let skipped = skipped((x.bit_cast::<u64>() >> 52).cast::<i32>() - 1023);
        let mut scaled = x * (skipped * -DIGIT_BITS).cast::<f64>().power_of_two();

        let nearest = |it: Value<'k, f64>| it.apply("llvm.rint", &[]);
        let (mut n, mut fraction) = (k.constant(0.0), Pair::from(k.constant(0.0)));
        for digit in window(skipped, most.cast_unsigned()) {
            scaled = scaled * two_to(-DIGIT_BITS);
            let product = Pair::product(scaled, digit);
            // Whole numbers leave the sum at once, so that it is exact while it can still cancel.
            for term in [product.high, product.low] {
                let sum = fraction + nearest(term * 0.25).fma(-4.0, term).into();
                let whole = nearest(sum.high);
                (n, fraction) = (n + whole, Pair::ordered_sum(sum.high - whole, sum.low));
            }
        }
        Self { n: n.cast(), r: (fraction * Pair::constant(k, HALF_PI)).cast() }
    }

    /// The sine of this angle and `quarter_turns` more.
    fn sine(self, quarter_turns: i32) -> Value<'k, T> {
        let (k, Pair { high: r, low }) = (self.n.k, self.r);
        let (square, range) = (r * r, (RADIUS, epsilon::<T>() / 16.0));
        let alternating = |first: i32| {
            series(square, range, |i| f64::from(i % 2 * 2 - 1) / factorial(2 * i + first))
        };
        // The low word enters through the derivative.
        let sin = r + square.fma(r.fma(alternating(3), low * k.real(-0.5)), low);
        let cos = k.real::<T>(1.0) + square.fma(alternating(2), -r * low);
        let has_bit = |bit| (self.n.low_bits(quarter_turns) & k.int(bit)).ne(k.int(0));
        has_bit(1).select(cos, sin).negated_if(has_bit(2))
    }
}

/// The [`WINDOW`] of digits from number `first` on, which is at most `most`. Each bit of `first`
/// shifts the digits or leaves them, so a kernel needs no table in memory.
fn window(first: Value<'_, i32>, most: u32) -> Vec<Value<'_, f64>> {
    let digits = &DIGITS[..most as usize + WINDOW];
    let mut digits = Vec::from_iter(digits.iter().map(|&digit| first.k.constant(digit as f64)));
    for shift in (0..=most.ilog2()).rev().map(|bit| 1 << bit) {
        let shifts = (first & shift as i32).ne(0);
        let digit = |i| digits.get(i + shift).map_or(digits[i], |&it| shifts.select(it, digits[i]));
        digits = (0..WINDOW + shift - 1).map(digit).collect();
    }
    digits
}

impl<T: Real> Value<'_, T> {
    /// The sine of an angle in radians.
    pub fn sin(self) -> Self {
        Angle::new(self.abs()).sine(0).negated_if(self.has_minus_sign())
    }

    /// The cosine of an angle in radians.
    pub fn cos(self) -> Self {
        Angle::new(self.abs()).sine(1)
    }
}

//! Floating-point instructions that are more than one IEEE operation.
//!
//! LLVM divides by scaling both operands (`div_scale`), refining a reciprocal, undoing the scale in
//! the last step (`div_fmas`) and patching the special cases (`div_fixup`). The pseudocode in AMD's
//! manuals does not yield a correct quotient at the ends of the range. The thresholds here are
//! those that ROCm's rocjitsu project reports from gfx1100 and gfx1201 hardware.

macro_rules! precision {
    ($module:ident, $float:ident, $bits:ty, far = $far:expr, shift = $shift:expr, tiny = $tiny:expr) => {
        pub(crate) mod $module {
            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: i32 = $float::MAX_EXP - 1;
            const QUIET: $bits = 1 << (FRACTION - 1);
            const INVALID: $float = quieten($float::NEG_INFINITY);
            const UP: $float = $float::from_bits(((BIAS + $shift) as $bits) << FRACTION);
            const DOWN: $float = 1.0 / UP;

            const fn quieten(x: $float) -> $float {
                $float::from_bits(x.to_bits() | QUIET)
            }

            fn is_signalling(x: $float) -> bool {
                x.is_nan() && x.to_bits() & QUIET == 0
            }

            /// The biased exponent, as encoded.
            fn exponent(x: $float) -> i32 {
                (x.abs().to_bits() >> FRACTION) as i32
            }

            pub(crate) fn flush(x: $float) -> $float {
                if x.is_subnormal() { $float::copysign(0.0, x) } else { x }
            }

            /// The bit that stands for `x` in the mask of `v_cmp_class`.
            pub(crate) fn class(x: $float) -> u32 {
                use std::num::FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
                let from_zero = match x.classify() {
                    Nan => return if is_signalling(x) { 1 } else { 2 },
                    Zero => 0,
                    Subnormal => 1,
                    Normal => 2,
                    Infinite => 3,
                };
                1 << if x.is_sign_negative() { 5 - from_zero } else { 6 + from_zero }
            }

            /// IEEE 754-2019's minimumNumber, or its maximumNumber.
            pub(crate) fn extreme_number(a: $float, b: $float, max: bool) -> $float {
                match (a.is_nan(), b.is_nan()) {
                    (true, true) => quieten(a),
                    (true, false) => b,
                    (false, true) => a,
                    (false, false) if a.total_cmp(&b).is_gt() == max => a,
                    (false, false) => b,
                }
            }

            /// IEEE 754-2008's minNum or maxNum, which a signalling NaN turns into a NaN.
            pub(crate) fn extreme(a: $float, b: $float, max: bool) -> $float {
                let signalling = [a, b].into_iter().find(|&x| is_signalling(x));
                signalling.map_or_else(|| extreme_number(a, b, max), quieten)
            }

            /// `x`, which is `numerator` or `denominator`, brought into the range where the
            /// iteration loses nothing; and whether this changes the quotient.
            pub(crate) fn div_scale(
                x: $float,
                denominator: $float,
                numerator: $float,
            ) -> ($float, bool) {
                let gap = exponent(numerator) - exponent(denominator);
                let reciprocal_is_subnormal = exponent(denominator) >= 2 * BIAS - 1;
                let (above, below) = match () {
                    () if gap >= $far => (1.0, UP),
                    () if exponent(denominator) == 0 => (UP, UP),
                    () if reciprocal_is_subnormal && gap <= -$far => (1.0, DOWN),
                    () if reciprocal_is_subnormal => (DOWN, DOWN),
                    () if gap <= -$far => (UP, 1.0),
                    () if exponent(numerator) <= $tiny => (UP, UP),
                    () => (1.0, 1.0),
                };
                let scale = if x.to_bits() == denominator.to_bits() { below } else { above };
                let undefined = numerator == 0.0 || denominator == 0.0;
                (if undefined { INVALID } else { x * scale }, above != below)
            }

            /// `a * b + quotient`, brought back to scale if `scaled`, with a single rounding.
            pub(crate) fn div_fmas(a: $float, b: $float, quotient: $float, scaled: bool) -> $float {
                let sum = a.mul_add(b, quotient);
                if !scaled {
                    return sum;
                } else if exponent(quotient) > BIAS {
                    return sum * UP;
                }
                // Rounding twice goes wrong only where `sum` lies midway between two subnormals.
                // What the first rounding lost then decides. The product is a small correction,
                // so the subtraction is exact.
                let (result, lost) = (sum * DOWN, a.mul_add(b, quotient - sum));
                let midway = 2.0 * (sum - result * UP).abs() == $float::from_bits(1) * UP;
                match () {
                    () if midway && lost > 0.0 => sum.next_up() * DOWN,
                    () if midway && lost < 0.0 => sum.next_down() * DOWN,
                    () => result,
                }
            }

            pub(crate) fn div_fixup(
                quotient: $float,
                denominator: $float,
                numerator: $float,
            ) -> $float {
                let (above, below) = (numerator.abs(), denominator.abs());
                let magnitude = match () {
                    () if above.is_nan() => return quieten(numerator),
                    () if below.is_nan() => return quieten(denominator),
                    () if above == below && (above == 0.0 || above.is_infinite()) => return INVALID,
                    () if below == 0.0 || above.is_infinite() => $float::INFINITY,
                    () if above == 0.0 || below.is_infinite() => 0.0,
                    () if exponent(below) - exponent(above) > BIAS + FRACTION as i32 => 0.0,
                    () if !quotient.is_finite() => $float::INFINITY,
                    () => quotient.abs(),
                };
                let negative = numerator.is_sign_negative() != denominator.is_sign_negative();
                if negative { -magnitude } else { magnitude }
            }
        }
    };
}

precision!(single, f32, u32, far = 96, shift = 64, tiny = 24);
precision!(double, f64, u64, far = 768, shift = 128, tiny = 53);

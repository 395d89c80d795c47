//! The types of numbers that buffers hold and kernels take.

use num_complex::Complex;

use crate::abi::{Reduction, internals::ScalarKind};

/// A number that buffers hold and kernels take: `i32`, `u32`, `i64`, `u64`, `f32` or `f64`.
///
/// Buffers also hold `Complex<f32>` and `Complex<f64>`, which a kernel takes as pairs of reals.
pub trait Element: Sealed + Copy + Default + Send + Sync + 'static {}

/// What the runtime needs of an [`Element`]. No other crate can name it, and so none can add one.
pub trait Sealed: Sized {
    /// Its type in a kernel's parameters.
    const KIND: ScalarKind;
    /// The value's bits, in the low bytes.
    fn bits(self) -> u128;
    /// The result of reducing no terms.
    fn identity(reduction: Reduction) -> Self;
    /// The result of reducing two, as a kernel computes it.
    fn merge(self, other: Self, reduction: Reduction) -> Self;
}

macro_rules! elements {
    ($(
        $($type:ty = $kind:ident as $unsigned:ty),+:
        $least:ident..$most:ident, $sum:expr, $min:expr, $max:expr;
    )*) => {
        pub(crate) const SCALARS: &[ScalarKind] = &[$($(ScalarKind::$kind,)+)* ScalarKind::C32, ScalarKind::C64];
    $($(
        impl Element for $type {}

        impl Sealed for $type {
            const KIND: ScalarKind = ScalarKind::$kind;

            #[inline]
            fn bits(self) -> u128 {
                <$unsigned>::from_ne_bytes(self.to_ne_bytes()).into()
            }

            fn identity(reduction: Reduction) -> Self {
                match reduction {
                    Reduction::Sum => Self::default(),
                    Reduction::Min => Self::$most,
                    Reduction::Max => Self::$least,
                    _ => unreachable!("{reduction:?} has no identity"),
                }
            }

            fn merge(self, other: Self, reduction: Reduction) -> Self {
                let merge: fn(Self, Self) -> Self = match reduction {
                    Reduction::Sum => $sum,
                    Reduction::Min => $min,
                    Reduction::Max => $max,
                    _ => unreachable!("{reduction:?} has no merge"),
                };
                merge(self, other)
            }
        }
    )+)*};
}

elements! {
    i32 = I32 as u32, u32 = U32 as u32, i64 = I64 as u64, u64 = U64 as u64:
        MIN..MAX, Self::wrapping_add, Ord::min, Ord::max;
    f32 = F32 as u32, f64 = F64 as u64: NEG_INFINITY..INFINITY,
        |a, b| a + b,
        |a, b| if a.is_nan() || b.is_nan() { Self::NAN } else { std::cmp::min_by(a, b, Self::total_cmp) },
        |a, b| if a.is_nan() || b.is_nan() { Self::NAN } else { std::cmp::max_by(a, b, Self::total_cmp) };
}

macro_rules! complex_elements {
    ($($part:ty = $kind:ident),*) => {$(
        impl Element for Complex<$part> {}

        /// Each part is reduced on its own.
        impl Sealed for Complex<$part> {
            const KIND: ScalarKind = ScalarKind::$kind;

            fn bits(self) -> u128 {
                self.re.bits() | self.im.bits() << (8 * size_of::<$part>())
            }

            fn identity(reduction: Reduction) -> Self {
                Self::new(Sealed::identity(reduction), Sealed::identity(reduction))
            }

            fn merge(self, other: Self, reduction: Reduction) -> Self {
                Self::new(self.re.merge(other.re, reduction), self.im.merge(other.im, reduction))
            }
        }
    )*};
}

complex_elements!(f32 = C32, f64 = C64);

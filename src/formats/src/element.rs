//! The types of numbers in arrays, and their promotion to those that the solver works in.

use std::io::{self, Write};

use bytemuck::Pod;
use num_complex::Complex;

/// A type of number that an array may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    /// Two `f32`, the real part first: NumPy's `complex64`.
    C32,
    /// Two `f64`: NumPy's `complex128`.
    C64,
}

impl Type {
    /// The type of each part of a complex number. Any other type is its own part.
    pub const fn part(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// Whether its numbers have an imaginary part.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// The size of one number.
    pub const fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }
}

/// How the numbers of an array are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub(crate) of: Type,
    /// Whether the bytes are in the opposite order to this machine's.
    pub(crate) swapped: bool,
}

/// A Rust type that arrays are written in, and read into without conversion.
pub trait Native: Pod + Send + Sync + serde::Serialize {
    /// Its type in a file.
    const TYPE: Type;

    /// Itself, or the type of each of its two parts.
    type Part: Native;

    /// The nearest value. Promotion only widens, so all but huge integers arrive exactly.
    fn from_f64(value: f64) -> Self;

    /// Its exact value.
    fn widen(self) -> Complex<f64>;

    /// Writes it as one word, with the fewest digits that read back as the same bits.
    fn print(self, out: &mut impl Write) -> io::Result<()>;
}

macro_rules! native {
    ($($part:ty => $of:ident $(, $complex:ident)?;)*) => {$(
        impl Native for $part {
            const TYPE: Type = Type::$of;
            type Part = Self;

            fn from_f64(value: f64) -> Self {
                value as Self
            }

            fn widen(self) -> Complex<f64> {
                Complex::new(self.into(), 0.0)
            }

            fn print(self, out: &mut impl Write) -> io::Result<()> {
                write!(out, "{self:?}")
            }
        }

        $(impl Native for Complex<$part> {
            const TYPE: Type = Type::$complex;
            type Part = $part;

            fn from_f64(value: f64) -> Self {
                Self::new(value as $part, 0.0)
            }

            fn widen(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }

            fn print(self, out: &mut impl Write) -> io::Result<()> {
                let sign = if self.im.is_sign_negative() && !self.im.is_nan() { '-' } else { '+' };
                write!(out, "{:?}{sign}{:?}j", self.re, self.im.abs())
            }
        })?
    )*};
}

native! {
    i32 => I32;
    f32 => F32, C32;
    f64 => F64, C64;
}

/// Evaluates an expression in which `T` is the [`Native`] type for a [`Type`], which must have one.
#[macro_export]
macro_rules! with_native {
    ($of:expr, $T:ident => $body:expr) => {
        $crate::with_native!($of, $T, $body, I32 => i32, F32 => f32, F64 => f64,
            C32 => $crate::Complex<f32>, C64 => $crate::Complex<f64>)
    };
    ($of:expr, $T:ident, $body:expr, $($variant:ident => $native:ty),*) => {
        match $of {
            $($crate::Type::$variant => {
                type $T = $native;
                $body
            })*
            other => unreachable!("{other:?} is only read from files"),
        }
    };
}

impl Element {
    pub(crate) const fn native<T: Native>() -> Self {
        Self { of: T::TYPE, swapped: false }
    }

    /// Converts as many stored numbers as `out` has room for. If they are complex, `T` must be.
    pub(crate) fn promote<T: Native>(self, bytes: &[u8], out: &mut [T]) {
        match self.of {
            Type::Bool => self.convert(bytes, out, |[byte]| f64::from(byte != 0)),
            Type::I8 => self.convert(bytes, out, |bytes| i8::from_ne_bytes(bytes).into()),
            Type::I16 => self.convert(bytes, out, |bytes| i16::from_ne_bytes(bytes).into()),
            Type::I32 => self.convert(bytes, out, |bytes| i32::from_ne_bytes(bytes).into()),
            Type::I64 => self.convert(bytes, out, |bytes| i64::from_ne_bytes(bytes) as f64),
            Type::U8 => self.convert(bytes, out, |[byte]| byte.into()),
            Type::U16 => self.convert(bytes, out, |bytes| u16::from_ne_bytes(bytes).into()),
            Type::U32 => self.convert(bytes, out, |bytes| u32::from_ne_bytes(bytes).into()),
            Type::U64 => self.convert(bytes, out, |bytes| u64::from_ne_bytes(bytes) as f64),
            Type::F16 => self.convert(bytes, out, |bytes| half(u16::from_ne_bytes(bytes))),
            Type::F32 => self.convert(bytes, out, |bytes| f32::from_ne_bytes(bytes).into()),
            Type::F64 => self.convert(bytes, out, f64::from_ne_bytes),
            Type::C32 | Type::C64 => {
                let parts: &mut [T::Part] = bytemuck::cast_slice_mut(out);
                Self { of: self.of.part(), ..self }.promote(bytes, parts);
            }
        }
    }

    fn convert<const N: usize, T: Native>(
        self,
        bytes: &[u8],
        out: &mut [T],
        value: impl Fn([u8; N]) -> f64,
    ) {
        for (out, mut bytes) in out.iter_mut().zip(bytes.as_chunks().0.iter().copied()) {
            if self.swapped {
                bytes.reverse();
            }
            *out = T::from_f64(value(bytes));
        }
    }
}

/// The value of an IEEE 754 binary16.
fn half(bits: u16) -> f64 {
    const SUBNORMAL_UNIT: f64 = 1.0 / (1 << 24) as f64;
    let fraction = u64::from(bits & 0x3ff);
    let magnitude = match (bits >> 10) & 0x1f {
        0 => fraction as f64 * SUBNORMAL_UNIT,
        0x1f if fraction == 0 => f64::INFINITY,
        0x1f => f64::NAN,
        exponent => ((0x400 + fraction) << (exponent - 1)) as f64 * SUBNORMAL_UNIT,
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}

#[cfg(test)]
mod tests {
    use super::half;

    #[test]
    fn half_floats_keep_their_values() {
        let values = [0x3c00, 0xc100, 0x7bff, 0x0400, 0x0001, 0xfc00].map(half);
        let tiny = |power: u32| 1.0 / f64::from(1 << power);
        assert_eq!(values, [1.0, -2.5, 65504.0, tiny(14), tiny(24), f64::NEG_INFINITY]);
        assert!(half(0x7e00).is_nan() && half(0x8000).is_sign_negative());
    }
}

//! The types of numbers in arrays, and their promotion to the two that the solver works in.

use bytemuck::Pod;

/// A type of number that an array may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// How the numbers of an array are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub(crate) of: Type,
    /// Whether the bytes are in the opposite order to this machine's.
    pub(crate) swapped: bool,
}

/// A Rust type that arrays are written in, and read into without conversion.
pub trait Native: Pod + Send + Sync + std::fmt::Debug {
    /// Its type in a file.
    const TYPE: Type;

    /// The nearest value. Promotion only widens, so all but huge integers arrive exactly.
    fn from_f64(value: f64) -> Self;
}

macro_rules! native {
    ($($native:ty => $of:ident),*) => {$(
        impl Native for $native {
            const TYPE: Type = Type::$of;

            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }
    )*};
}

native!(i32 => I32, f32 => F32, f64 => F64);

impl Element {
    pub(crate) const fn native<T: Native>() -> Self {
        Self { of: T::TYPE, swapped: false }
    }

    pub(crate) const fn bytes(self) -> usize {
        match self.of {
            Type::Bool | Type::I8 | Type::U8 => 1,
            Type::I16 | Type::U16 | Type::F16 => 2,
            Type::I32 | Type::U32 | Type::F32 => 4,
            Type::I64 | Type::U64 | Type::F64 => 8,
        }
    }

    /// Converts as many stored numbers as `out` has room for.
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

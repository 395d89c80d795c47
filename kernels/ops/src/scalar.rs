//! The types of number that calls compute with.

/// The type of number that a kernel computes with. A complex number is its real part followed by
/// its imaginary part, and is named after the type of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    F32,
    F64,
    C32,
    C64,
}

impl Scalar {
    /// Every scalar. `scalar as usize` is a scalar's place.
    pub const ALL: [Self; 4] = [Self::F32, Self::F64, Self::C32, Self::C64];

    /// The real ones.
    pub const REAL: [Self; 2] = [Self::F32, Self::F64];

    /// The scalar whose parts have the type `T`, which is `f32` or `f64`.
    pub const fn of_parts<T>(is_complex: bool) -> Self {
        match (size_of::<T>(), is_complex) {
            (4, false) => Self::F32,
            (4, true) => Self::C32,
            (_, false) => Self::F64,
            (_, true) => Self::C64,
        }
    }

    /// Its name in the names of kernels and in messages.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C32 => "c32",
            Self::C64 => "c64",
        }
    }

    /// Whether it has an imaginary part.
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// The type of its real part.
    #[inline]
    pub const fn real(self) -> Self {
        match self {
            Self::F32 | Self::C32 => Self::F32,
            Self::F64 | Self::C64 => Self::F64,
        }
    }

    /// Its size.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::F32 => 4,
            Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }
}

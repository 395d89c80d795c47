//! The types of element that an array may have.

use std::fmt::{self, Display};

use lanesolve::internals::ops::Scalar;

use crate::error::{Error, Result};

/// The kinds of number, in the order in which NumPy promotes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    Complex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dtype {
    pub(crate) kind: Kind,
    pub(crate) bytes: usize,
}

const ALL: [(&str, Kind, usize); 13] = [
    ("float64", Kind::Float, 8),
    ("float32", Kind::Float, 4),
    ("complex128", Kind::Complex, 16),
    ("complex64", Kind::Complex, 8),
    ("int8", Kind::Signed, 1),
    ("int16", Kind::Signed, 2),
    ("int32", Kind::Signed, 4),
    ("int64", Kind::Signed, 8),
    ("uint8", Kind::Unsigned, 1),
    ("uint16", Kind::Unsigned, 2),
    ("uint32", Kind::Unsigned, 4),
    ("uint64", Kind::Unsigned, 8),
    ("bool", Kind::Bool, 1),
];

impl Dtype {
    pub(crate) const INT32: Self = Self { kind: Kind::Signed, bytes: 4 };

    /// The type of this kind and size, if it is one that we take.
    pub(crate) fn new(kind: Kind, bytes: usize) -> Option<Self> {
        ALL.iter().any(|it| (it.1, it.2) == (kind, bytes)).then_some(Self { kind, bytes })
    }

    /// The type that NumPy calls `name`.
    pub(crate) fn named(operand: &str, name: &str) -> Result<Self> {
        let found = ALL.iter().find(|it| it.0 == name);
        found.map(|&(_, kind, bytes)| Self { kind, bytes }).ok_or_else(|| refusal(operand, name))
    }

    /// The size of the real part of a complex number, and of any other number itself.
    pub(crate) fn part_bytes(self) -> usize {
        if self.kind == Kind::Complex { self.bytes / 2 } else { self.bytes }
    }

    /// What `numpy.linalg` gives for inputs of these types: single precision only if all have it.
    pub(crate) fn promote(dtypes: impl Iterator<Item = Self>) -> Scalar {
        let (mut is_single, mut is_complex) = (true, false);
        for dtype in dtypes {
            is_single &= dtype.kind >= Kind::Float && dtype.part_bytes() == 4;
            is_complex |= dtype.kind == Kind::Complex;
        }
        let of_parts = if is_single { Scalar::of_parts::<f32> } else { Scalar::of_parts::<f64> };
        of_parts(is_complex)
    }
}

/// The error for an operand of a type that we do not take.
pub(crate) fn refusal(operand: &str, dtype: impl Display) -> Error {
    Error::Type(format!(
        "{operand} has the type {dtype}, but must have float32, float64, complex64, complex128, \
         or an integer or boolean type"
    ))
}

impl From<Scalar> for Dtype {
    fn from(scalar: Scalar) -> Self {
        let kind = if scalar.is_complex() { Kind::Complex } else { Kind::Float };
        Self { kind, bytes: scalar.bytes() as usize }
    }
}

impl Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = ALL.iter().find(|it| (it.1, it.2) == (self.kind, self.bytes));
        f.write_str(found.ok_or(fmt::Error)?.0)
    }
}

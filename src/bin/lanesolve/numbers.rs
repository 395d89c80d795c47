//! The table's scalars, as the files' types and by their precision.

use lanesolve::internals::ops::{Operand, Scalar};
use lanesolve_formats::Type;

pub(crate) fn type_of(scalar: Scalar) -> Type {
    match scalar {
        Scalar::F32 => Type::F32,
        Scalar::F64 => Type::F64,
        Scalar::C32 => Type::C32,
        Scalar::C64 => Type::C64,
    }
}

/// The type of an operand's entries in a call on `scalar`.
pub(crate) fn element(operand: &Operand, scalar: Scalar) -> Type {
    operand.scalar(scalar).map_or(Type::I32, type_of)
}

/// The machine epsilon.
pub(crate) fn epsilon(scalar: Scalar) -> f64 {
    if scalar.real() == Scalar::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// The least normal magnitude.
pub(crate) fn min_positive(scalar: Scalar) -> f64 {
    if scalar.real() == Scalar::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
}

//! The types of number that a solver computes with.

use std::fmt::Debug;

use lanesolve_runtime::Element;
use num_complex::Complex;

/// The numbers that systems are solved in: `f32`, `f64`, and [`Complex`] numbers of either. No other
/// crate can implement it.
pub trait Field: Element + Debug {
    /// The type of its real part, in which magnitudes such as a condition number are given.
    type RealPart: Scalar;
}

/// The real [`Field`]s: `f32` and `f64`.
pub trait Scalar: Field<RealPart = Self> {}

impl Scalar for f32 {}
impl Scalar for f64 {}

impl Field for f32 {
    type RealPart = f32;
}

impl Field for f64 {
    type RealPart = f64;
}

impl Field for Complex<f32> {
    type RealPart = f32;
}

impl Field for Complex<f64> {
    type RealPart = f64;
}

/// The table's name for `T`.
#[inline]
pub const fn scalar<T: Field>() -> lanesolve_ops::Scalar {
    lanesolve_ops::Scalar::of_parts::<T::RealPart>(size_of::<T>() > size_of::<T::RealPart>())
}

//! The Rust types that a kernel computes with.

use lanesolve_abi::internals::ScalarKind;

use crate::ir::{Ir, Op, Raw, Type};

/// How a type's bits are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Real,
}

mod sealed {
    pub trait Bits: Copy + 'static {
        const CLASS: super::Class;
        const BITS: u32;
        fn to_bits(self) -> u64;
        fn from_bits(bits: u64) -> Self;
    }
}
pub(crate) use sealed::Bits;

/// `bool` or a [`Number`].
pub trait Scalar: Bits {}

/// An [`Int`] or a [`Real`]: what can be stored and passed to a kernel.
pub trait Number: Scalar + PartialOrd {
    /// The type's name in a kernel's descriptor.
    #[doc(hidden)]
    const KIND: ScalarKind;
}

/// `i32`, `u32`, `i64` or `u64`. Unsigned arithmetic wraps; signed overflow is undefined, as in C.
pub trait Int: Number {}

/// `f32` or `f64`. Every operation rounds once, as IEEE 754 says, on every target.
pub trait Real: Number {
    /// The signed integer of the same width.
    type Int: Int;
    /// The bits of the significand that are stored.
    const FRACTION_BITS: u32;
    /// The exponent of the largest finite number, which is also the exponent's bias.
    const MAX_EXPONENT: i32;
}

macro_rules! scalars {
    ($($ty:ty: $class:ident $bits:literal, $to:expr, $from:expr;)*) => {$(
        impl Scalar for $ty {}
        impl Bits for $ty {
            const CLASS: Class = Class::$class;
            const BITS: u32 = $bits;
            fn to_bits(self) -> u64 {
                $to(self)
            }
            fn from_bits(bits: u64) -> Self {
                $from(bits)
            }
        }
    )*};
}

scalars! {
    bool: Unsigned 1, u64::from, |bits| bits != 0;
    i32: Signed 32, |x| u64::from(x as u32), |bits| bits as i32;
    u32: Unsigned 32, u64::from, |bits| bits as u32;
    i64: Signed 64, i64::cast_unsigned, u64::cast_signed;
    u64: Unsigned 64, u64::from, u64::from;
    f32: Real 32, |x| u64::from(f32::to_bits(x)), |bits| f32::from_bits(bits as u32);
    f64: Real 64, f64::to_bits, f64::from_bits;
}

macro_rules! numbers {
    ($($ty:ty: $kind:ident),*) => {$(
        impl Number for $ty {
            const KIND: ScalarKind = ScalarKind::$kind;
        }
    )*};
}

numbers!(i32: I32, u32: U32, i64: I64, u64: U64, f32: F32, f64: F64);

impl Int for i32 {}
impl Int for u32 {}
impl Int for i64 {}
impl Int for u64 {}

impl Real for f32 {
    type Int = i32;
    const FRACTION_BITS: u32 = 23;
    const MAX_EXPONENT: i32 = 127;
}

impl Real for f64 {
    type Int = i64;
    const FRACTION_BITS: u32 = 52;
    const MAX_EXPONENT: i32 = 1023;
}

pub(crate) fn llvm_type<T: Scalar>(ir: &Ir) -> Type {
    match (T::CLASS, T::BITS) {
        (Class::Real, 32) => ir.context.f32_type().into(),
        (Class::Real, _) => ir.context.f64_type().into(),
        (_, bits) => ir.int_type(bits),
    }
}

pub(crate) fn llvm_constant<T: Scalar>(ir: &Ir, value: T) -> Raw {
    let bits = ir.int(T::BITS, value.to_bits());
    if T::CLASS == Class::Real { ir.cast(Op::BitCast, bits, llvm_type::<T>(ir)) } else { bits }
}

pub(crate) const fn bytes<T: Scalar>() -> u32 {
    T::BITS.div_ceil(8)
}

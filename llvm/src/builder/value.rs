//! Typed values and their arithmetic.
//!
//! A value is *uniform*, the same in every lane of a block, or *varying*. Only a varying value on
//! a CPU vector is an LLVM vector; an operation that mixes the two widens the uniform one.

use std::marker::PhantomData;
use std::ops;

use inkwell::{FloatPredicate as F, IntPredicate as I};

use super::scalar::{Class, llvm_type};
use super::{Builder, Int, Number, Real, Scalar};
use crate::ir::{Op, Raw};

/// A `T` in each lane. Operations on constants are folded as they are written.
#[derive(Clone, Copy)]
pub struct Value<'k, T> {
    pub(crate) k: &'k Builder,
    pub(crate) raw: Raw,
    pub(crate) varying: bool,
    ty: PhantomData<T>,
}

/// A [`Value`], or a Rust constant that stands for one.
pub trait Operand<'k, T>: Copy {
    /// The operand as a value of the kernel.
    fn value(self, k: &'k Builder) -> Value<'k, T>;
}

impl<'k, T: Scalar> Operand<'k, T> for Value<'k, T> {
    fn value(self, _: &'k Builder) -> Self {
        self
    }
}

impl<'k, T: Scalar> Operand<'k, T> for T {
    fn value(self, k: &'k Builder) -> Value<'k, T> {
        k.constant(self)
    }
}

impl<'k, T: Scalar> Value<'k, T> {
    pub(crate) fn new(k: &'k Builder, raw: Raw, varying: bool) -> Self {
        Self { k, raw, varying, ty: PhantomData }
    }

    /// The builder of the kernel that this value belongs to.
    pub fn builder(self) -> &'k Builder {
        self.k
    }

    /// The LLVM value, broadcast to a vector if a CPU vector needs it as a `varying` operand.
    pub(crate) fn broadcast_if(self, varying: bool) -> Raw {
        match self.k.vector_lanes() {
            Some(lanes) if varying && !self.varying => self.k.ir.splat(self.raw, lanes),
            _ => self.raw,
        }
    }

    fn with<U: Scalar>(self, raw: Raw) -> Value<'k, U> {
        Value::new(self.k, raw, self.varying)
    }

    fn zip<U: Scalar>(
        self,
        other: impl Operand<'k, T>,
        build: impl FnOnce(Raw, Raw) -> Raw,
    ) -> Value<'k, U> {
        let other = other.value(self.k);
        let varying = self.varying || other.varying;
        Value::new(self.k, build(self.broadcast_if(varying), other.broadcast_if(varying)), varying)
    }

    fn convert<U: Scalar>(self, op: Op) -> Value<'k, U> {
        self.with(self.k.ir.cast(op, self.raw, self.k.type_of::<U>(self.varying)))
    }

    /// Calls an intrinsic that is overloaded on the type of its first operand.
    pub(super) fn apply(self, name: &str, rest: &[Raw]) -> Self {
        let args = [&[self.raw], rest].concat();
        self.with(
            self.k.ir.intrinsic(name, &[self.raw.get_type()], &args).expect("it has a result"),
        )
    }

    fn known_bits(self) -> Option<T> {
        let Raw::IntValue(int) = self.raw else { return None };
        int.get_zero_extended_constant().map(T::from_bits)
    }

    /// Converts as Rust's `as` does, but a real that does not fit an integer is undefined.
    pub fn cast<U: Number>(self) -> Value<'k, U> {
        use std::cmp::Ordering::{Equal, Greater, Less};
        self.convert(match (T::CLASS, U::CLASS, U::BITS.cmp(&T::BITS)) {
            (Class::Real, Class::Real, Greater) => Op::FPExt,
            (Class::Real, Class::Real, Less) => Op::FPTrunc,
            (Class::Real, Class::Signed, _) => Op::FPToSI,
            (Class::Real, Class::Unsigned, _) => Op::FPToUI,
            (Class::Real, Class::Real, Equal) => Op::BitCast,
            (Class::Signed, Class::Real, _) => Op::SIToFP,
            (Class::Unsigned, Class::Real, _) => Op::UIToFP,
            (Class::Signed, _, Greater) => Op::SExt,
            (Class::Unsigned, _, Greater) => Op::ZExt,
            (_, _, Less) => Op::Trunc,
            (_, _, Equal) => Op::BitCast,
        })
    }
}

macro_rules! comparisons {
    ($($name:ident $doc:literal: $signed:ident $unsigned:ident $real:ident;)*) => {$(
        #[doc = concat!("`self ", $doc, " other`, with Rust's meaning for a NaN.")]
        pub fn $name(self, other: impl Operand<'k, T>) -> Value<'k, bool> {
            self.zip(other, |a, b| match T::CLASS {
                Class::Signed => self.k.ir.compare_ints(I::$signed, a, b),
                Class::Unsigned => self.k.ir.compare_ints(I::$unsigned, a, b),
                Class::Real => self.k.ir.compare_reals(F::$real, a, b),
            })
        }
    )*};
}

impl<'k, T: Number> Value<'k, T> {
    comparisons! {
        eq "==": EQ EQ OEQ;
        ne "!=": NE NE UNE;
        lt "<": SLT ULT OLT;
        le "<=": SLE ULE OLE;
        gt ">": SGT UGT OGT;
        ge ">=": SGE UGE OGE;
    }

    /// `other` if it is smaller, otherwise `self`.
    pub fn min(self, other: impl Operand<'k, T>) -> Self {
        self.gt(other).select(other.value(self.k), self)
    }

    /// `other` if it is larger, otherwise `self`.
    pub fn max(self, other: impl Operand<'k, T>) -> Self {
        self.lt(other).select(other.value(self.k), self)
    }

    /// The same bits as another type of the same width.
    #[track_caller]
    pub fn bit_cast<U: Number>(self) -> Value<'k, U> {
        assert_eq!(T::BITS, U::BITS, "a bit cast keeps the width");
        self.convert(Op::BitCast)
    }

    fn arithmetic(self, other: impl Operand<'k, T>, int: Op, real: Op) -> Self {
        self.zip(other, |a, b| {
            let result = self.k.ir.binary(if T::CLASS == Class::Real { real } else { int }, a, b);
            if T::CLASS == Class::Signed {
                self.k.ir.no_signed_wrap(result);
            }
            result
        })
    }

    fn divide(self, divisor: impl Operand<'k, T>, [signed, unsigned, real]: [Op; 3]) -> Self {
        let mut divisor = divisor.value(self.k);
        // A lane that is masked off must not trap, on a zero or on the least integer over -1.
        let is_harmless = T::CLASS == Class::Real
            || (!divisor.varying && (T::CLASS == Class::Unsigned || !self.varying))
            || divisor.gt(T::from_bits(0)).known() == Some(true);
        if let Some(active) = self.k.mask().filter(|_| !is_harmless) {
            divisor = active.select(divisor, T::from_bits(1));
        }
        let op = match T::CLASS {
            Class::Signed => signed,
            Class::Unsigned => unsigned,
            Class::Real => real,
        };
        self.zip(divisor, |a, b| self.k.ir.binary(op, a, b))
    }
}

impl<'k, T: Int> Value<'k, T> {
    /// The value, if it is known during generation.
    pub fn known(self) -> Option<T> {
        self.known_bits()
    }

    /// The number of bits that are set.
    pub fn count_ones(self) -> Self {
        self.apply("llvm.ctpop", &[])
    }

    /// The position of the lowest bit that is set; undefined for zero.
    pub fn lowest_one(self) -> Self {
        self.apply("llvm.cttz", &[self.k.ir.int(1, 1)])
    }
}

impl<'k, T: Real> Value<'k, T> {
    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Operand<'k, T>, addend: impl Operand<'k, T>) -> Self {
        let operands = [self, factor.value(self.k), addend.value(self.k)];
        let varying = operands.iter().any(|operand| operand.varying);
        let [a, b, c] = operands.map(|operand| operand.broadcast_if(varying));
        Self::new(self.k, a, varying).apply("llvm.fma", &[b, c])
    }

    /// The magnitude.
    pub fn abs(self) -> Self {
        self.apply("llvm.fabs", &[])
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.apply("llvm.sqrt", &[])
    }

    /// Whether this is neither infinite nor a NaN.
    pub fn is_finite(self) -> Value<'k, bool> {
        self.abs().lt(self.k.real(f64::INFINITY))
    }
}

impl<'k> Value<'k, bool> {
    /// The value, if it is known during generation.
    pub fn known(self) -> Option<bool> {
        self.known_bits()
    }

    /// `yes` where this holds, `no` elsewhere. Both are evaluated.
    pub fn select<T: Scalar>(
        self,
        yes: impl Operand<'k, T>,
        no: impl Operand<'k, T>,
    ) -> Value<'k, T> {
        let (yes, no) = (yes.value(self.k), no.value(self.k));
        if let Some(known) = self.known() {
            return if known { yes } else { no };
        }
        let varying = self.varying || yes.varying || no.varying;
        Value::new(
            self.k,
            self.k.ir.select(self.raw, yes.broadcast_if(varying), no.broadcast_if(varying)),
            varying,
        )
    }

    /// An `and` or an `or`, folded if either side is known. `decisive` is the value that fixes the
    /// result: false for `and`, and true for `or`.
    fn logic(self, other: Self, op: Op, decisive: bool) -> Self {
        match (self.known(), other.known()) {
            (Some(known), _) => {
                if known == decisive {
                    self
                } else {
                    other
                }
            }
            (_, Some(_)) => other.logic(self, op, decisive),
            _ => self.zip(other, |a, b| self.k.ir.binary(op, a, b)),
        }
    }
}

macro_rules! operators {
    ($($bound:ident: $trait:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<'k, T: $bound, R: Operand<'k, T>> ops::$trait<R> for Value<'k, T> {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                let ($a, $b) = (self, other);
                $body
            }
        }
    )*};
}

operators! {
    Number: Add add |a, b| a.arithmetic(b, Op::Add, Op::FAdd);
    Number: Sub sub |a, b| a.arithmetic(b, Op::Sub, Op::FSub);
    Number: Mul mul |a, b| a.arithmetic(b, Op::Mul, Op::FMul);
    Number: Div div |a, b| a.divide(b, [Op::SDiv, Op::UDiv, Op::FDiv]);
    Int: Rem rem |a, b| a.divide(b, [Op::SRem, Op::URem, Op::FRem]);
    Int: BitAnd bitand |a, b| a.bitwise(b, Op::And);
    Int: BitOr bitor |a, b| a.bitwise(b, Op::Or);
    Int: BitXor bitxor |a, b| a.bitwise(b, Op::Xor);
    Int: Shl shl |a, b| a.bitwise(b, Op::Shl);
    Int: Shr shr |a, b| a.bitwise(b, if T::CLASS == Class::Signed { Op::AShr } else { Op::LShr });
}

/// Lets a formula start with a real constant, as in `1.0 - x`.
macro_rules! constant_first {
    ($real:ty: $($trait:ident $method:ident),*) => {$(
        impl<'k> ops::$trait<Value<'k, $real>> for $real {
            type Output = Value<'k, $real>;
            fn $method(self, other: Self::Output) -> Self::Output {
                other.k.constant(self).$method(other)
            }
        }
    )*};
}

constant_first!(f32: Add add, Sub sub, Mul mul, Div div);
constant_first!(f64: Add add, Sub sub, Mul mul, Div div);

impl<'k, T: Scalar> Value<'k, T> {
    fn bitwise(self, other: impl Operand<'k, T>, op: Op) -> Self {
        self.zip(other, |a, b| self.k.ir.binary(op, a, b))
    }
}

impl<T: Number> ops::Neg for Value<'_, T> {
    type Output = Self;
    fn neg(self) -> Self {
        match T::CLASS {
            Class::Real => self.with(self.k.ir.negate_real(self.raw)),
            _ => self.k.constant(T::from_bits(0)) - self,
        }
    }
}

impl ops::Not for Value<'_, bool> {
    type Output = Self;
    fn not(self) -> Self {
        self.bitwise(true, Op::Xor)
    }
}

impl ops::BitAnd for Value<'_, bool> {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        self.logic(other, Op::And, false)
    }
}

impl ops::BitOr for Value<'_, bool> {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.logic(other, Op::Or, true)
    }
}

impl ops::BitXor for Value<'_, bool> {
    type Output = Self;
    fn bitxor(self, other: Self) -> Self {
        self.bitwise(other, Op::Xor)
    }
}

impl Builder {
    /// A Rust value as a value of the kernel.
    pub fn constant<T: Scalar>(&self, value: T) -> Value<'_, T> {
        Value::new(self, super::scalar::llvm_constant(&self.ir, value), false)
    }

    /// `value`, rounded to a real type that the caller may not know.
    pub fn real<T: Real>(&self, value: f64) -> Value<'_, T> {
        self.constant(value).cast()
    }

    /// `value`, truncated to an integer type that the caller may not know.
    pub fn int<T: Int>(&self, value: i64) -> Value<'_, T> {
        self.constant(value).cast()
    }

    pub(crate) fn type_of<T: Scalar>(&self, varying: bool) -> crate::ir::Type {
        let scalar = llvm_type::<T>(&self.ir);
        match self.vector_lanes() {
            Some(lanes) if varying => self.ir.vector_type(scalar, lanes),
            _ => scalar,
        }
    }
}

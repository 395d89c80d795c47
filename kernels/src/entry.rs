//! Numbers that are real or complex, and matrices of them. Which of the two is known during
//! generation, so a method is written once, and its real kernels hold no trace of an imaginary part.

use std::ops::{Add, Mul, Neg, Sub};

use lanesolve_llvm::{Operand, Real, Value, Var};

use crate::matrix::Matrix;

/// A real or a complex number in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'k, T> {
    pub(crate) re: Value<'k, T>,
    /// A real number has none, even in a complex kernel.
    pub(crate) im: Option<Value<'k, T>>,
}

impl<'k, T> From<Value<'k, T>> for Entry<'k, T> {
    fn from(re: Value<'k, T>) -> Self {
        Self { re, im: None }
    }
}

impl<'k, T: Real> Entry<'k, T> {
    /// Its real part, and then its imaginary part if it has one.
    pub(crate) fn parts(self) -> impl Iterator<Item = Value<'k, T>> {
        [self.re].into_iter().chain(self.im)
    }

    /// Applies `change` to each part.
    pub(crate) fn map(self, change: impl Fn(Value<'k, T>) -> Value<'k, T>) -> Self {
        Self { re: change(self.re), im: self.im.map(&change) }
    }

    pub(crate) fn conj(self) -> Self {
        Self { im: self.im.map(Neg::neg), ..self }
    }

    /// `self + a * b`. Each part takes one fused multiply-add with `a.re`, and then one with `a.im`.
    pub(crate) fn plus_product(self, a: Self, b: Self) -> Self {
        let add = |sum: Option<Value<'k, T>>, x: Option<Value<'k, T>>, y| match (x.zip(y), sum) {
            (Some((x, y)), Some(sum)) => Some(x.fma(y, sum)),
            (Some((x, y)), None) => Some(x * y),
            (None, _) => sum,
        };
        let re = a.re.fma(b.re, self.re);
        Self {
            re: add(Some(re), a.im.map(Neg::neg), b.im).unwrap_or(re),
            im: add(add(self.im, Some(a.re), b.im), a.im, Some(b.re)),
        }
    }

    /// `self - a * b`, rounded as [`plus_product`](Self::plus_product) is.
    pub(crate) fn minus_product(self, a: Self, b: Self) -> Self {
        self.plus_product(-a, b)
    }

    /// `sum + |self|²`, with one fused multiply-add for each part.
    pub(crate) fn square_added_to(self, sum: Value<'k, T>) -> Value<'k, T> {
        self.parts().fold(sum, |sum, part| part.fma(part, sum))
    }

    /// |re| + |im|, which stands in for the modulus where entries are only compared.
    pub(crate) fn sum_of_parts(self) -> Value<'k, T> {
        self.im.map_or(self.re.abs(), |im| self.re.abs() + im.abs())
    }

    /// The larger of |re| and |im|.
    pub(crate) fn larger_part(self) -> Value<'k, T> {
        self.im.map_or(self.re.abs(), |im| self.re.abs().max(im.abs()))
    }

    /// `other` where `condition` holds, and otherwise this.
    pub(crate) fn or(self, condition: Value<'k, bool>, other: Self) -> Self {
        let im =
            self.im.or(other.im).map(|_| condition.select(other.im_or_zero(), self.im_or_zero()));
        Self { re: condition.select(other.re, self.re), im }
    }

    pub(crate) fn is_finite(self) -> Value<'k, bool> {
        self.im.map_or(self.re.is_finite(), |im| self.re.is_finite() & im.is_finite())
    }

    /// A new variable with this value. It is complex if this is.
    pub(crate) fn var(self) -> EntryVar<'k, T> {
        let k = self.re.builder();
        EntryVar { re: k.var(self.re), im: self.im.map(|im| k.var(im)) }
    }

    fn im_or_zero(self) -> Value<'k, T> {
        self.im.unwrap_or_else(|| self.re.builder().real(0.0))
    }
}

impl<T: Real> Neg for Entry<'_, T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Neg::neg)
    }
}

impl<T: Real> Add for Entry<'_, T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im.into_iter().chain(other.im).reduce(Add::add) }
    }
}

impl<T: Real> Sub for Entry<'_, T> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

/// Each part is a product with `self.re`, and then a fused multiply-add with `self.im`.
impl<T: Real> Mul for Entry<'_, T> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let first = other * self.re;
        let Some(im) = self.im else { return first };
        Self {
            re: other.im.map_or(first.re, |other| (-im).fma(other, first.re)),
            im: Some(first.im.map_or_else(|| im * other.re, |first| im.fma(other.re, first))),
        }
    }
}

impl<'k, T: Real> Mul<Value<'k, T>> for Entry<'k, T> {
    type Output = Self;

    fn mul(self, factor: Value<'k, T>) -> Self {
        self.map(|part| part * factor)
    }
}

/// A mutable [`Entry`].
#[derive(Clone, Copy)]
pub(crate) struct EntryVar<'k, T> {
    re: Var<'k, T>,
    im: Option<Var<'k, T>>,
}

impl<'k, T: Real> EntryVar<'k, T> {
    pub(crate) fn get(self) -> Entry<'k, T> {
        Entry { re: self.re.get(), im: self.im.map(Var::get) }
    }

    #[track_caller]
    pub(crate) fn set(self, value: Entry<'k, T>) {
        assert!(self.im.is_some() || value.im.is_none(), "a real variable gets a complex value");
        self.re.set(value.re);
        self.im.inspect(|im| im.set(value.im_or_zero()));
    }
}

/// A matrix of [`Entry`]s, wherever it lives. A vector is a matrix with one column.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'k, T> {
    /// The real parts.
    pub(crate) re: Matrix<'k, T>,
    /// The distance from each of them to its imaginary part, if it has one.
    pub(crate) to_im: Option<i32>,
    is_conjugated: bool,
}

impl<'k, T: Real> Entries<'k, T> {
    pub(crate) fn new(re: Matrix<'k, T>, to_im: Option<i32>) -> Self {
        Self { re, to_im, is_conjugated: false }
    }

    pub(crate) fn is_complex(self) -> bool {
        self.to_im.is_some()
    }

    pub(crate) fn get(self, i: impl Operand<'k, i32>, j: impl Operand<'k, i32>) -> Entry<'k, T> {
        let at = self.re.at(i, j);
        self.turned(Entry { re: at.load(), im: self.to_im.map(|im| at.at(im).load()) })
    }

    #[track_caller]
    pub(crate) fn set(
        self,
        i: impl Operand<'k, i32>,
        j: impl Operand<'k, i32>,
        value: impl Into<Entry<'k, T>>,
    ) {
        let (at, value) = (self.re.at(i, j), self.turned(value.into()));
        assert!(self.is_complex() || value.im.is_none(), "a real matrix gets a complex value");
        at.store(value.re);
        self.to_im.inspect(|&im| at.at(im).store(value.im_or_zero()));
    }

    /// 0, which is complex if the matrix is.
    pub(crate) fn zero(self) -> Entry<'k, T> {
        let zero = self.re.strides()[0].builder().real(0.0);
        Entry { re: zero, im: self.to_im.map(|_| zero) }
    }

    /// The same memory, read and written as the transpose.
    pub(crate) fn transposed(self) -> Self {
        Self { re: self.re.transposed(), ..self }
    }

    /// The same memory, read and written as the conjugate transpose.
    pub(crate) fn adjoint(self) -> Self {
        Self { is_conjugated: !self.is_conjugated, ..self.transposed() }
    }

    /// The part below and to the right of (i, j), which becomes (0, 0).
    pub(crate) fn corner(self, i: impl Operand<'k, i32>, j: impl Operand<'k, i32>) -> Self {
        Self { re: self.re.corner(i, j), ..self }
    }

    /// The same memory, with the rows and columns that `change` gives it.
    pub(crate) fn rearranged(self, change: impl Fn(Matrix<'k, T>) -> Matrix<'k, T>) -> Self {
        Self { re: change(self.re), ..self }
    }

    fn turned(self, value: Entry<'k, T>) -> Entry<'k, T> {
        if self.is_conjugated { value.conj() } else { value }
    }
}

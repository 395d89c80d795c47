//! Real and complex arithmetic that rounds as docs/numerics.md says the kernels do.

use std::ops::Neg;

use crate::conformance::number::Real;

/// A real number, which has no imaginary part, or a complex one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounded<T> {
    pub(super) re: T,
    pub(super) im: Option<T>,
}

impl<T: Real> Rounded<T> {
    pub(super) fn all(values: &[T], is_complex: bool) -> Vec<Self> {
        let entries = values.chunks(1 + usize::from(is_complex));
        entries.map(|parts| Self { re: parts[0], im: parts.get(1).copied() }).collect()
    }

    pub(super) fn values(entries: impl IntoIterator<Item = Self>) -> Vec<T> {
        entries.into_iter().flat_map(Self::parts).collect()
    }

    pub(super) fn parts(self) -> impl Iterator<Item = T> {
        [self.re].into_iter().chain(self.im)
    }

    /// A real `value`, in the form that this number has.
    pub(super) fn like(self, value: T) -> Self {
        Self { re: value, im: self.im.map(|_| T::zero()) }
    }

    pub(super) fn conj(self) -> Self {
        Self { im: self.im.map(T::neg), ..self }
    }

    pub(super) fn times(self, factor: T) -> Self {
        Self { re: self.re * factor, im: self.im.map(|im| im * factor) }
    }

    /// `self + a b`.
    pub(super) fn plus_product(self, a: Self, b: Self) -> Self {
        let re = a.re.mul_add(b.re, self.re);
        match (self.im, a.im, b.im) {
            (Some(im), Some(a_im), Some(b_im)) => Self {
                re: (-a_im).mul_add(b_im, re),
                im: Some(a_im.mul_add(b.re, a.re.mul_add(b_im, im))),
            },
            _ => Self { re, im: None },
        }
    }

    /// `sum + |self|²`.
    pub(super) fn square_added_to(self, sum: T) -> T {
        self.parts().fold(sum, |sum, part| part.mul_add(part, sum))
    }
}

impl<T: Real> Neg for Rounded<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { re: -self.re, im: self.im.map(T::neg) }
    }
}

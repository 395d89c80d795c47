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

    /// |re| + |im|.
    pub(super) fn size(self) -> T {
        self.im.map_or(self.re.abs(), |im| self.re.abs() + im.abs())
    }

    pub(super) fn larger_part(self) -> T {
        self.im.map_or(self.re.abs(), |im| self.re.abs().max(im.abs()))
    }

    pub(super) fn is_finite(self) -> bool {
        self.parts().all(T::is_finite)
    }

    /// v / p, as `(v·s) · (1 / (p·s))`.
    pub(super) fn over(self, p: Self) -> Self {
        let (least, shift) = (T::min_positive_value(), 8 * size_of::<T>() as i32);
        let s = match p.larger_part() {
            size if size < least => T::of(2f64.powi(shift)),
            size if size > least.recip() => T::of(2f64.powi(-shift)),
            _ => T::one(),
        };
        let (v, p) = (self.times(s), p.times(s));
        let Some(v_im) = v.im else { return v.times(p.re.recip()) };
        let t = power_below(p.larger_part()).recip();
        let r = p.times(t).conj().times(p.times(t).square_added_to(T::zero()).recip()).times(t);
        let r_im = r.im.expect("a complex number has a complex pivot");
        Self { re: (-v_im).mul_add(r_im, v.re * r.re), im: Some(v_im.mul_add(r.re, v.re * r_im)) }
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

/// The largest power of two that is at most |value|, within the range in which it and its reciprocal
/// are normal.
pub(super) fn power_below<T: Real>(value: T) -> T {
    let least = T::min_positive_value().wide();
    let power = f64::from_bits(value.wide().to_bits() & f64::INFINITY.to_bits());
    T::of(power.clamp(least, least.recip()))
}

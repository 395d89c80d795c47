//! Plain complex matrices in `f64`, in which an oracle measures how far an answer is from right.

use std::ops::{Index, Mul, Sub};

use anyhow::{Result, ensure};
use num_complex::Complex64;

use crate::conformance::number::Real;

/// LAPACK's bound on a test ratio.
pub(in crate::conformance) const THRESHOLD: f64 = 30.0;

/// A matrix by rows.
#[derive(Clone, Debug)]
pub(in crate::conformance) struct Dense {
    pub(in crate::conformance) rows: usize,
    pub(in crate::conformance) columns: usize,
    pub(in crate::conformance) entries: Vec<Complex64>,
}

impl Dense {
    pub(in crate::conformance) fn from_fn(
        [rows, columns]: [usize; 2],
        entry: impl Fn(usize, usize) -> Complex64,
    ) -> Self {
        let entries = (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect();
        Self { rows, columns, entries }
    }

    /// The operand of one system. It is complex if it has two `values` for each entry.
    pub(in crate::conformance) fn of<T: Real>(values: &[T], size: [usize; 2]) -> Self {
        let parts = values.len() / (size[0] * size[1]).max(1);
        Self::from_fn(size, |i, j| {
            let entry = &values[(i * size[1] + j) * parts..][..parts];
            Complex64::new(entry[0].wide(), entry.get(1).map_or(0.0, |im| im.wide()))
        })
    }

    pub(in crate::conformance) fn identity(n: usize) -> Self {
        Self::from_fn([n, n], |i, j| f64::from(i == j).into())
    }

    /// Its entries, rounded, as an operand holds them.
    pub(in crate::conformance) fn values<T: Real>(&self, is_complex: bool) -> Vec<T> {
        let parts = |it: &Complex64| [it.re, it.im].into_iter().take(1 + usize::from(is_complex));
        self.entries.iter().flat_map(parts).map(T::of).collect()
    }

    pub(in crate::conformance) fn adjoint(&self) -> Self {
        Self::from_fn([self.columns, self.rows], |i, j| self[(j, i)].conj())
    }

    /// The Hermitian matrix whose upper or lower triangle this holds.
    pub(in crate::conformance) fn hermitian(&self, is_upper: bool) -> Self {
        Self::from_fn([self.rows; 2], |i, j| match i == j {
            true => self[(i, i)].re.into(),
            false if (i < j) == is_upper => self[(i, j)],
            false => self[(j, i)].conj(),
        })
    }

    /// The power of two at or below its largest finite part, or 1. A matrix is divided by this
    /// before it is measured, so that no product overflows.
    pub(in crate::conformance) fn scale(&self) -> f64 {
        let parts = self.entries.iter().flat_map(|it| [it.re.abs(), it.im.abs()]);
        let largest = parts.filter(|it| it.is_finite()).fold(0.0, f64::max);
        if largest > 0.0 { 2f64.powf(largest.log2().floor().min(1023.0)) } else { 1.0 }
    }

    pub(in crate::conformance) fn divided_by(&self, divisor: f64) -> Self {
        Self { entries: self.entries.iter().map(|it| it.unscale(divisor)).collect(), ..*self }
    }

    /// The 1-norm, which is NaN if an entry is.
    pub(in crate::conformance) fn norm(&self) -> f64 {
        let column = |j| (0..self.rows).map(|i| self[(i, j)].norm()).sum::<f64>();
        (0..self.columns).map(column).map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
    }

    /// The relative spacing of numbers of type `T` that are as large as these. It is ε, unless they
    /// are all subnormal.
    pub(in crate::conformance) fn precision<T: Real>(&self) -> f64 {
        T::epsilon().wide() * (T::min_positive_value().wide() / self.scale()).max(1.0)
    }
}

impl Index<(usize, usize)> for Dense {
    type Output = Complex64;

    fn index(&self, (i, j): (usize, usize)) -> &Complex64 {
        &self.entries[i * self.columns + j]
    }
}

impl Mul for &Dense {
    type Output = Dense;

    fn mul(self, other: Self) -> Dense {
        assert_eq!(self.columns, other.rows, "the sizes of a product agree");
        let (left, right) = (&self.entries[..], &other.entries[..]);
        // Written out in reals, since the tests run this without optimisation.
        Dense::from_fn([self.rows, other.columns], |i, j| {
            let (mut sum, mut p) = (Complex64::ZERO, 0);
            while p < self.columns {
                let (a, b) = (left[i * self.columns + p], right[p * other.columns + j]);
                sum.re += a.re * b.re - a.im * b.im;
                sum.im += a.re * b.im + a.im * b.re;
                p += 1;
            }
            sum
        })
    }
}

impl Sub for &Dense {
    type Output = Dense;

    fn sub(self, other: Self) -> Dense {
        assert_eq!([self.rows, self.columns], [other.rows, other.columns]);
        Dense::from_fn([self.rows, self.columns], |i, j| self[(i, j)] - other[(i, j)])
    }
}

/// Fails unless the norm of `error` is within LAPACK's threshold, as a multiple of `unit`.
pub(in crate::conformance) fn expect_small(what: &str, error: &Dense, unit: f64) -> Result<()> {
    let norm = error.norm();
    ensure!(norm <= THRESHOLD * unit, "the test ratio of {what} is {:.1}", norm / unit);
    Ok(())
}

/// Fails unless ‖B - A X‖ is small beside `weight` ‖A‖ ‖X‖ ε.
pub(in crate::conformance) fn expect_solved<T: Real>(
    [a, x, b]: [&Dense; 3],
    weight: usize,
) -> Result<()> {
    let (eps, [of_a, of_x]) =
        (a.precision::<T>().max(x.precision::<T>()), [a, x].map(Dense::scale));
    let (a, x) = (a.divided_by(of_a), x.divided_by(of_x));
    // The product of the two scales may be out of range.
    let mean = of_a.sqrt() * of_x.sqrt();
    let residual = &b.divided_by(mean).divided_by(mean) - &(&a * &x);
    let eps = eps.max(b.precision::<T>());
    expect_small("the residual", &residual, weight as f64 * a.norm() * x.norm() * eps)
}

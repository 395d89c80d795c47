//! The oracle of eigenvalues and singular values. It holds each result to the properties that define
//! it, by LAPACK's test ratios, and to the order and signs of docs/spectral.md. Values that come
//! without vectors are compared with those of [`reference`].

mod reference;

use anyhow::{Result, bail, ensure};
use lanesolve_ops::Op::*;
use lanesolve_ops::Role::{self, A, X, Y, Z};
use lanesolve_ops::{Flags, Method};

use super::dense::{Dense, THRESHOLD, expect_small};
use super::expect_failure;
use crate::conformance::batch::{Batch, Operands};
use crate::conformance::number::{Real, expect_bits};

/// Makes NaN of all that a Hermitian method must not read.
pub(super) fn keep_triangle<T: Real>(batch: &mut Batch<T>) {
    let (n, parts) = (batch.dims.n, 1 + usize::from(batch.is_complex));
    let is_upper = batch.flags.contains(Flags::UPPER);
    for (at, entry) in batch.inputs[A].chunks_mut(parts).enumerate() {
        match (at / n % n, at % n) {
            (i, j) if i == j => entry[1..].fill(T::nan()),
            (i, j) if (i > j) == is_upper => entry.fill(T::nan()),
            _ => {}
        }
    }
}

pub(super) fn judge<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    let mut a = Dense::of(&batch.inputs[A], [batch.dims.m, batch.dims.n]);
    if batch.op.method() == Method::Eigh {
        a = a.hermitian(batch.flags.contains(Flags::UPPER));
    }
    let (scale, side) = (a.scale(), a.rows.max(a.columns) as f64);
    let (precision, a) = (a.precision::<T>(), a.divided_by(scale));
    let (unit, noise) = (side * T::epsilon().wide(), side * precision * a.norm());
    let it = Trial { batch, answer, a, scale, unit, noise };

    if !noise.is_finite() || answer.status() != [0] && it.may_overflow() {
        return expect_failure(batch.op, answer, -1);
    }
    expect_bits("status", answer.status(), "the contract", &[0])?;
    match batch.op {
        Eigvalsh => it.expect_values(&reference::eigenvalues(&it.a)),
        Svdvals => it.expect_values(&reference::singular_values(&it.a)),
        Eigh => it.expect_factors(&it.result(Y), &it.result(Y).adjoint()),
        Svd | SvdFull => it.expect_factors(&it.result(Y), &it.result(Z)),
        Pinv => it.expect_pseudo_inverse(),
        Polar => it.expect_polar(),
        other => bail!("{other:?} belongs to another method"),
    }
}

/// One system and its answer.
struct Trial<'a, T> {
    batch: &'a Batch<T>,
    answer: &'a Operands<T>,
    /// The matrix, divided by `scale`.
    a: Dense,
    scale: f64,
    /// What a test ratio of 1 allows in a unitary matrix, and in `a`.
    unit: f64,
    noise: f64,
}

impl<T: Real> Trial<'_, T> {
    fn result(&self, role: Role) -> Dense {
        let operand = self.batch.op.operand(role).expect("the operation has this result");
        let [_, rows, columns] = operand.shape(1, self.batch.dims);
        Dense::of(&self.answer[role], [rows, columns])
    }

    /// The values, at the scale of `a`, once their order has been checked.
    fn values(&self) -> Result<Vec<f64>> {
        let values = &self.answer[X];
        let is_ordered = match self.batch.op.method() {
            Method::Eigh => values.is_sorted(),
            _ => values.iter().rev().is_sorted() && values.iter().all(|it| it.is_sign_positive()),
        };
        ensure!(is_ordered, "the values are out of order: {values:?}");
        Ok(values.iter().map(|value| value.wide() / self.scale).collect())
    }

    /// The singular values of `a`, and the pseudo-inverse's cutoff.
    fn spectrum(&self) -> (Vec<f64>, f64) {
        let (values, tolerance) = (reference::singular_values(&self.a), self.batch.tolerance);
        let cutoff = values[0] * if tolerance > 0.0 { tolerance } else { self.unit };
        (values, cutoff)
    }

    /// Whether a result may be within a factor of two of overflow, or beyond it.
    fn may_overflow(&self) -> bool {
        let (values, cutoff) = self.spectrum();
        let largest = match self.batch.op {
            Pinv => {
                let least = values[values.len() - 1] - THRESHOLD * self.unit * values[0];
                1.0 / least.max(cutoff) / self.scale
            }
            _ => values[0] * self.scale,
        };
        values[0] > 0.0 && largest >= T::max_value().wide() / 2.0
    }

    fn expect_values(&self, expected: &[f64]) -> Result<()> {
        let values = self.values()?;
        let errors = Dense::from_fn([1, values.len()], |_, j| (values[j] - expected[j]).into());
        expect_small("the values", &errors, self.noise)
    }

    fn expect_orthonormal(&self, what: &str, q: &Dense) -> Result<()> {
        let product = if q.rows < q.columns { q * &q.adjoint() } else { &q.adjoint() * q };
        expect_small(what, &(&product - &Dense::identity(product.rows)), self.unit)
    }

    fn expect_factors(&self, u: &Dense, vh: &Dense) -> Result<()> {
        let (a, values) = (&self.a, self.values()?);
        let weighted = Dense::from_fn([u.rows, vh.rows], |i, j| {
            values.get(j).map_or(0.0.into(), |value| u[(i, j)] * value)
        });
        expect_small("the residual", &(a - &(&weighted * vh)), self.noise)?;
        self.expect_orthonormal("the left vectors", u)?;
        if self.batch.op != Eigh {
            self.expect_orthonormal("the right vectors", vh)?;
        }

        let shorter = if a.rows < a.columns { u } else { &vh.adjoint() };
        for j in 0..values.len() {
            let mut column = (0..shorter.rows).map(|i| shorter[(i, j)]);
            let largest = column.clone().map(|it| it.norm()).fold(0.0, f64::max);
            let slack = if self.batch.is_complex { 8.0 * T::epsilon().wide() } else { 0.0 };
            let is_positive = column.any(|it| it.im == 0.0 && it.re >= largest - slack);
            ensure!(is_positive, "the largest entry of vector {j} is not real and positive");
        }
        Ok(())
    }

    /// Penrose's four conditions, for the matrix without its values below the cutoff.
    fn expect_pseudo_inverse(&self) -> Result<()> {
        let (a, given, (_, cutoff)) = (&self.a, self.result(X), self.spectrum());
        let x = Dense::from_fn([given.rows, given.columns], |i, j| given[(i, j)] * self.scale);
        let side = a.rows.max(a.columns) as f64;
        let precision = if x.norm() > 0.0 { side * given.precision::<T>() } else { self.unit };
        let (unit, ax, xa) = (precision * a.norm() * x.norm(), a * &x, &x * a);
        let dropped = cutoff * side.sqrt() / THRESHOLD * 2.0;
        expect_small("A X A - A", &(&(&ax * a) - a), unit * a.norm() + dropped)?;
        expect_small("X A X - X", &(&(&xa * &x) - &x), unit * x.norm())?;
        expect_small("A X - (A X)ᴴ", &(&ax - &ax.adjoint()), unit)?;
        expect_small("X A - (X A)ᴴ", &(&xa - &xa.adjoint()), unit)?;
        ensure!(x.norm() * cutoff <= 1.01 * side.sqrt(), "a value below the cutoff was inverted");
        Ok(())
    }

    fn expect_polar(&self) -> Result<()> {
        let (a, q, p) = (&self.a, self.result(X), self.result(Y).divided_by(self.scale));
        self.expect_orthonormal("the rotation", &q)?;
        expect_small("A - Q P", &(a - &(&q * &p)), self.noise)?;
        expect_small("P - Pᴴ", &(&p - &p.adjoint()), self.noise)?;
        expect_small("P - Qᴴ A", &(&p - &(&q.adjoint() * a)), self.noise)?;

        let is_proper = self.batch.flags.contains(Flags::PROPER);
        ensure!(!(is_proper && reference::is_reflection(&q)), "the rotation is a reflection");
        // A proper rotation may leave the value of least magnitude negative.
        let values = reference::eigenvalues(&p.hermitian(false));
        let allowed = if is_proper { values.get(1).copied().unwrap_or(f64::INFINITY) } else { 0.0 };
        let is_semidefinite = -values[0] <= allowed + THRESHOLD * self.noise;
        ensure!(is_semidefinite, "the stretch has the eigenvalue {:e}", values[0] * self.scale);
        Ok(())
    }
}

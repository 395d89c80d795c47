//! The oracle of least squares. It shares no method with the kernels: Gram and Schmidt's process,
//! with pivoting, estimates the singular values and finds the row space. The ratios that judge a
//! solution are those of LAPACK's tests `qrt14` and `qrt17`.

use anyhow::{Context, Result, ensure};
use lanesolve_ops::Dims;
use lanesolve_ops::Role::{A, B, X, Y};
use num_complex::Complex64;

use super::dense::{Dense, THRESHOLD, expect_small};
use super::expect_failure;
use crate::conformance::batch::{Batch, Operands};
use crate::conformance::number::{Real, expect_bits};

pub(super) fn judge<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    let Dims { m, n, nrhs, .. } = batch.dims;
    let (a, b) = (Dense::of(&batch.inputs[A], [m, n]), Dense::of(&batch.inputs[B], [m, nrhs]));
    let (of_a, eps) = (a.scale(), m.max(n) as f64 * T::epsilon().wide());
    let tolerance = if batch.tolerance == 0.0 { eps } else { batch.tolerance };
    let may_overflow = b.scale() / of_a > T::max_value().wide() * tolerance / m as f64;
    let is_finite = [A, B].iter().flat_map(|&role| &batch.inputs[role]).all(|it| it.is_finite());
    if !is_finite || may_overflow && answer.status() != [0] {
        expect_bits("the rank", answer.pivots(), "a failure", &[0])?;
        return expect_failure(batch.op, answer, -1);
    }
    expect_bits("status", answer.status(), "a finite system", &[0])?;

    let a = a.divided_by(of_a);
    let (space, rank) = (RowSpace::new(&a), answer.pivots()[0]);
    let rank = usize::try_from(rank).ok().filter(|&it| it <= m.min(n)).context("no such rank")?;
    // The estimates are within this factor of the singular values.
    let (spread, sigma) = (2.0 * m.max(n) as f64, |i| space.lengths.get(i).copied().unwrap_or(0.0));
    let (cut, noise) = (tolerance * sigma(0), T::epsilon().wide() * sigma(0));
    let (least, dropped) = (rank.checked_sub(1).map_or(f64::MAX, sigma), spread * sigma(rank));
    ensure!(spread * least + 2.0 * noise > cut, "the rank {rank} is too high");
    ensure!(sigma(rank) <= spread * (cut + noise), "the rank {rank} is too low");

    let x = Dense::of(&answer[X], [n, nrhs]);
    for j in 0..nrhs {
        let [b, x] = [&b, &x].map(|it| Dense::from_fn([it.rows, 1], |i, _| it[(i, j)]));
        let (of_b, eps) = (b.scale(), m.max(n) as f64 * x.precision::<T>());
        let (b, x) = (b.divided_by(of_b), x.divided_by(of_b / of_a));
        let residual = &b - &(&a * &x);
        let slack = eps * (b.norm() + a.norm() * x.norm());
        let unit = a.adjoint().norm() * slack + dropped * b.norm();
        expect_small("Aᴴ (b - A x)", &(&a.adjoint() * &residual), unit)?;

        let turn = (eps * a.norm() + dropped) / least;
        let unit = (eps + turn) * x.norm();
        expect_small("x outside the row space", &space.remainder(rank, &x), unit)?;

        let (length, found) = (length(&residual.entries), answer[Y][j]);
        let [low, high] = [-THRESHOLD, THRESHOLD]
            .map(|ratio| T::of(((length + ratio * slack).max(0.0) * of_b).powi(2)));
        ensure!((low..=high).contains(&found), "residual {j} is {found:e}, not about {low:e}");
    }
    Ok(())
}

/// Orthonormal vectors that span the columns of Aᴴ.
struct RowSpace {
    basis: Vec<Vec<Complex64>>,
    /// Of each vector before it was normalised. They do not rise.
    lengths: Vec<f64>,
}

impl RowSpace {
    fn new(a: &Dense) -> Self {
        let conjugate = |row: &[Complex64]| Vec::from_iter(row.iter().map(Complex64::conj));
        let mut rows = Vec::from_iter(a.entries.chunks(a.columns).map(conjugate));
        let mut space = Self { basis: Vec::new(), lengths: Vec::new() };
        for _ in 0..a.rows.min(a.columns) {
            let lengths = rows.iter().map(|row| length(row)).enumerate();
            let (longest, length) =
                lengths.max_by(|a, b| a.1.total_cmp(&b.1)).expect("rows remain");
            let divisor = length.max(f64::MIN_POSITIVE);
            let unit = Vec::from_iter(rows.swap_remove(longest).iter().map(|it| it / divisor));
            rows.iter_mut().for_each(|row| remove(&unit, row));
            space.basis.push(unit);
            space.lengths.push(length);
        }
        space
    }

    /// The part of the column x that the first vectors do not span.
    fn remainder(&self, count: usize, x: &Dense) -> Dense {
        let mut rest = x.clone();
        self.basis[..count].iter().for_each(|unit| remove(unit, &mut rest.entries));
        rest
    }
}

// These two are written out in reals, since the tests run them without optimisation.

fn length(x: &[Complex64]) -> f64 {
    let (mut sum, mut i) = (0.0, 0);
    while i < x.len() {
        sum += x[i].re * x[i].re + x[i].im * x[i].im;
        i += 1;
    }
    sum.sqrt()
}

/// Takes from x its part along a unit vector.
fn remove(unit: &[Complex64], x: &mut [Complex64]) {
    let (mut re, mut im, mut i) = (0.0, 0.0, 0);
    while i < x.len() {
        re += unit[i].re * x[i].re + unit[i].im * x[i].im;
        im += unit[i].re * x[i].im - unit[i].im * x[i].re;
        i += 1;
    }
    while i > 0 {
        i -= 1;
        x[i].re -= unit[i].re * re - unit[i].im * im;
        x[i].im -= unit[i].re * im + unit[i].im * re;
    }
}

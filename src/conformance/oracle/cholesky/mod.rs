//! The oracle of Cholesky's factorisation. [`contract`] judges the statuses, and the bits of factors
//! and solutions. LAPACK's test ratios, which know nothing of our arithmetic, judge every result.

mod contract;

use anyhow::{Result, ensure};
use lanesolve_ops::Flags;
use lanesolve_ops::Op::*;
use lanesolve_ops::Role::{A, B, X};
use num_complex::Complex64;

use self::contract::Factor;
use super::dense::{Dense, expect_small, expect_solved};
use super::rounded::Rounded;
use crate::conformance::batch::{Batch, Operands};
use crate::conformance::number::{Real, expect_bits, expect_near};

const CONTRACT: &str = "the contract";

/// Replaces each matrix M by Mᴴ M at the scale of M, or by its factor. All that must not be used is NaN.
pub(super) fn prepare<T: Real>(batch: &mut Batch<T>) {
    let (n, is_complex, is_upper) = (batch.dims.n, batch.is_complex, is_upper(batch));
    let (len, mut inputs) = ((n * n) << u8::from(is_complex), Vec::new());
    for matrix in batch.matrices.chunks_mut(len) {
        let given = Dense::of(matrix, [n, n]);
        let scale = given.scale();
        let unit = given.divided_by(scale);
        let mut product = (&unit.adjoint() * &unit).divided_by(8.0);
        product.entries.iter_mut().for_each(|entry| *entry *= scale);
        matrix.copy_from_slice(&product.values(is_complex));

        let mut lower = lower_rows(matrix, n, false);
        if batch.op.reads_factors() {
            lower = contract::factor(lower.clone()).map_or(lower, |factor| factor.rows);
        }
        let mut input = Dense::of(&whole(&lower, is_upper), [n, n]);
        for (at, entry) in input.entries.iter_mut().enumerate() {
            match (at / n, at % n) {
                (i, j) if i == j => entry.im = f64::NAN,
                (i, j) if (i > j) == is_upper => *entry = Complex64::new(f64::NAN, f64::NAN),
                _ => {}
            }
        }
        inputs.extend(input.values::<T>(is_complex));
    }
    batch.inputs[A] = inputs;
}

pub(super) fn judge<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    let (op, n, x) = (batch.op, batch.dims.n, &answer[X]);
    let expect_failure = |status| {
        expect_bits("status", answer.status(), CONTRACT, &[status])?;
        expect_bits("x", x, "a failure", &vec![T::nan(); x.len()])
    };
    let rows = lower_rows(&batch.inputs[A], n, is_upper(batch));
    let factor =
        match if op.reads_factors() { contract::stored(rows) } else { contract::factor(rows) } {
            Ok(factor) => factor,
            Err(step) => return expect_failure(step),
        };
    let l = Dense::of(&whole(&factor.rows, false), [n, n]);
    let matrix = if op.reads_factors() { &batch.matrices } else { &batch.inputs[A] };
    let a = Dense::of(matrix, [n, n]).hermitian(is_upper(batch));
    let solution = solve(&factor, &batch.inputs[B], batch);
    let overflows = op == CholeskyInverse && answer.status() == [-1] && is_near_overflow(&factor);
    if overflows || solution.iter().any(|it| !it.is_finite()) {
        return expect_failure(-1);
    }
    let is_noisy = factor.has_noisy_pivot && batch.flags.contains(Flags::CHECK_PIVOTS);
    expect_bits("status", answer.status(), CONTRACT, &[if is_noisy { n as i32 + 1 } else { 0 }])?;

    match op {
        CholeskyFactor => {
            // A conjugate has the other zero as its imaginary part, so values are compared.
            ensure!(*x == whole(&factor.rows, is_upper(batch)), "the factor is not {CONTRACT}'s");
            let (scale, unit) = (a.scale(), n as f64 * a.precision::<T>());
            let (a, l) = (a.divided_by(scale), l.divided_by(scale.sqrt()));
            expect_small("A - L Lᴴ", &(&a - &(&l * &l.adjoint())), unit * a.norm())
        }
        CholeskyInverse => {
            let inverse = Dense::of(x, [n, n]);
            ensure!(inverse.entries == inverse.adjoint().entries, "the inverse is not Hermitian");
            expect_solved::<T>([&a, &inverse, &Dense::identity(n)], n)
        }
        CholeskyLogDeterminant => {
            let terms = (0..n).map(|j| 2.0 * l[(j, j)].re.ln());
            let slack = terms.clone().map(|it| it.abs() + 1.0).sum::<f64>() * T::epsilon().wide();
            expect_near("the logarithm", x[0], terms.sum(), 8.0 * slack)
        }
        _ => {
            expect_bits("x", x, CONTRACT, &solution)?;
            // Where A has no factor, a substitution is given something else.
            if op.reads_factors() && contract::factor(lower_rows(matrix, n, false)).is_err() {
                return Ok(());
            }
            let [x, b] = [x, &batch.inputs[B]].map(|it| Dense::of(it, [n, batch.dims.nrhs]));
            expect_solved::<T>([&a, &x, &b], 1)
        }
    }
}

fn is_upper<T>(batch: &Batch<T>) -> bool {
    batch.flags.contains(Flags::UPPER)
}

/// The rows of the lower triangle of a matrix, or of its adjoint.
fn lower_rows<T: Real>(values: &[T], n: usize, is_adjoint: bool) -> Vec<Vec<Rounded<T>>> {
    let all = Rounded::all(values, values.len() > n * n);
    let entry =
        |i: usize, j: usize| if is_adjoint { all[j * n + i].conj() } else { all[i * n + j] };
    (0..n).map(|i| (0..=i).map(|j| entry(i, j)).collect()).collect()
}

/// The triangular matrix with these rows, or its adjoint.
fn whole<T: Real>(rows: &[Vec<Rounded<T>>], is_adjoint: bool) -> Vec<T> {
    let (n, zero) = (rows.len(), rows[0][0].like(T::zero()));
    let lower = |i: usize, j| rows[i].get(j).copied().unwrap_or(zero);
    let entry = |at| if is_adjoint { lower(at % n, at / n).conj() } else { lower(at / n, at % n) };
    Rounded::values((0..n * n).map(entry))
}

/// The contract's X for the right-hand sides `b`, by rows.
fn solve<T: Real>(factor: &Factor<T>, b: &[T], batch: &Batch<T>) -> Vec<T> {
    let (b, nrhs) = (Rounded::all(b, batch.is_complex), batch.dims.nrhs);
    let column = |j| factor.substitute(b[j..].iter().step_by(nrhs).copied().collect());
    let columns = Vec::from_iter((0..nrhs).map(column));
    Rounded::values((0..b.len()).map(|at| columns[at % nrhs][at / nrhs]))
}

/// Whether some entry of A⁻¹ is within a factor of two of overflow, or beyond it.
fn is_near_overflow<T: Real>(factor: &Factor<T>) -> bool {
    let (n, any) = (factor.rows.len(), factor.rows[0][0]);
    let twice_unit = |j| (0..n).map(|i| any.like(T::of(2.0 * f64::from(i == j)))).collect();
    (0..n).any(|j| !factor.substitute(twice_unit(j))[0].parts().all(T::is_finite))
}

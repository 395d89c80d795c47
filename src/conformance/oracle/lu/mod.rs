//! The oracle of LU.
//!
//! [`contract`] restates our arithmetic, and judges bits. [`textbook`] knows nothing of our
//! arithmetic, and judges accuracy.

mod contract;
pub(in crate::conformance) mod textbook;

use anyhow::{Context, Result, ensure};
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::Role::{A, B, Pivots, X};

use self::contract::Factors;
use super::dense::THRESHOLD;
use crate::conformance::batch::{Batch, Operands};
use crate::conformance::number::{Real, expect_bits, expect_near};

const CONTRACT: &str = "the contract";

/// A substitution is given the textbook's factors, in LAPACK's format.
pub(super) fn prepare<T: Real>(batch: &mut Batch<T>) {
    if batch.op.reads(Pivots) {
        let (n, inputs) = (batch.dims.n, &mut batch.inputs);
        inputs.integers[Pivots as usize] =
            inputs[A].chunks_mut(n * n).flat_map(|a| textbook::factor(a, n)).collect();
    }
}

pub(super) fn judge<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    let (op, n, inputs) = (batch.op, batch.dims.n, &batch.inputs);
    let factors = match op.reads(Pivots) {
        true => contract::stored(&inputs[A], inputs.pivots()),
        false => contract::factor(&inputs[A], n, batch.flags),
    };
    match op {
        Factor => judge_factors(batch, &factors, answer),
        Determinant | LogDeterminant | Rcond => judge_function(batch, &factors, answer),
        _ => judge_solution(batch, &factors, answer),
    }
}

/// Devices may differ in the factors of a failed system, and in the last bits of a logarithm.
pub(super) fn tolerate<T: Real>(op: Op, answer: &mut Operands<T>, cpu: &Operands<T>) -> Result<()> {
    // A system whose pivot is only noise, with the status n + 1, has not failed.
    let has_failed = |n: usize| ![0, n as i32 + 1].contains(&cpu.status()[0]);
    if op == Factor && answer.status() == cpu.status() && has_failed(cpu.pivots().len()) {
        expect_in_range(answer.pivots())?;
        answer.clone_from(cpu);
    } else if op == LogDeterminant && cpu[X][1].is_finite() {
        let log = cpu[X][1].wide();
        let slack = 4.0 * T::epsilon().wide() * log.abs().max(1.0);
        expect_near("the logarithm", answer[X][1], log, slack)?;
        answer[X][1] = cpu[X][1];
    }
    Ok(())
}

fn expect_in_range(swaps: &[i32]) -> Result<()> {
    let is_in_range = |swap: &i32| (1..=swaps.len() as i32).contains(swap);
    ensure!(swaps.iter().all(is_in_range), "a pivot is out of range: {swaps:?}");
    Ok(())
}

fn judge_factors<T: Real>(it: &Batch<T>, factors: &Factors<T>, answer: &Operands<T>) -> Result<()> {
    let (lu, swaps) = (&answer[X], answer.pivots());
    expect_bits("status", answer.status(), CONTRACT, &[factors.status()])?;
    if factors.failure != 0 {
        return expect_in_range(swaps);
    }
    expect_bits("pivots", swaps, CONTRACT, &factors.swaps)?;
    expect_bits("lu", lu, CONTRACT, &factors.lu)?;
    // They are in LAPACK's format if the textbook can solve with them.
    let b = column(&it.matrices, it.dims.n, 0);
    expect_accurate(&it.matrices, &[(textbook::substitute(lu, swaps, &b), b)])
}

fn judge_solution<T: Real>(
    it: &Batch<T>,
    factors: &Factors<T>,
    answer: &Operands<T>,
) -> Result<()> {
    let (op, n, a, b, x) = (it.op, it.dims.n, &it.matrices, &it.inputs[B], &answer[X]);
    let (Factors { lu, swaps, failure, .. }, columns) = (factors, x.len() / n);
    let transposed =
        matches!(op, SolveTransposed | SubstituteTransposed | SolveAdjoint | SubstituteAdjoint);
    let solve = |j| {
        let b = if op == Inverse { textbook::unit(n, j) } else { column(b, columns, j) };
        (contract::substitute(lu, swaps, &b, transposed), b)
    };
    let solved: Vec<_> = (0..columns).filter(|_| *failure == 0).map(solve).collect();
    let is_finite = solved.iter().flat_map(|(x, _)| x).all(|x| x.is_finite());
    let status = if is_finite { factors.status() } else { -1 };
    expect_bits("status", answer.status(), CONTRACT, &[status])?;
    if *failure != 0 || !is_finite {
        return expect_bits("x", x, "a failure", &vec![T::nan(); x.len()]);
    }
    for (j, (expected, _)) in solved.iter().enumerate() {
        expect_bits("x", &column(x, columns, j), CONTRACT, expected)
            .with_context(|| format!("column {j}"))?;
    }
    let transpose = transposed.then(|| Vec::from_iter((0..n).flat_map(|j| column(a, n, j))));
    expect_accurate(transpose.as_ref().unwrap_or(a), &solved)
}

fn judge_function<T: Real>(
    it: &Batch<T>,
    factors: &Factors<T>,
    answer: &Operands<T>,
) -> Result<()> {
    let (op, n, x, failure) = (it.op, it.dims.n, &answer[X], factors.failure);
    expect_bits("status", answer.status(), CONTRACT, &[factors.status()])?;
    if failure != 0 {
        let failed = if failure > 0 { [T::zero(), T::neg_infinity()] } else { [T::nan(); 2] };
        return expect_bits("x", x, "a failure", &failed[..x.len()]);
    }
    let textbook::Measures { sign, log, condition } = textbook::measure(&it.matrices, n);
    let eps = precision(&it.matrices);
    let relative = 4.0 * eps * (n as f64 * condition + log.abs());
    if relative > 0.5 {
        // The matrix is so ill-conditioned that a determinant has no certain digit. Its rcond
        // must show that.
        let doubtful = 16.0 * n as f64 * eps;
        return if op == Rcond { expect_near("rcond", x[0], 0.0, doubtful) } else { Ok(()) };
    }
    match op {
        Rcond => expect_near("rcond", x[0], condition.recip(), relative / condition),
        Determinant => {
            let least = (T::min_positive_value() * T::epsilon()).wide();
            let size = log.exp();
            expect_near("det", x[0], sign * size, relative * size.min(f64::MAX) + least)
        }
        _ => {
            expect_near("the sign", x[0], sign, 0.0)?;
            expect_near("the logarithm", x[1], log, relative)
        }
    }
}

/// The relative spacing of numbers as large as these: eps, unless they are all subnormal.
fn precision<T: Real>(values: &[T]) -> f64 {
    let size = values.iter().fold(T::zero(), |size, value| size.max(value.abs()));
    T::epsilon().wide() * (T::min_positive_value().wide() / size.wide()).max(1.0)
}

/// Fails if the first or the last of these `(x, b)` has a backward error well above the textbook's,
/// or above LAPACK's threshold.
fn expect_accurate<T: Real>(a: &[T], solved: &[(Vec<T>, Vec<T>)]) -> Result<()> {
    let mut lu = a.to_vec();
    let swaps = textbook::factor(&mut lu, a.len().isqrt());
    for (x, b) in solved.first().into_iter().chain(solved.last()) {
        let error = |x: &[T]| textbook::backward_error(a, x, b);
        let (ours, theirs) = (error(x), error(&textbook::substitute(&lu, &swaps, b)));
        let underflow = precision(a).max(precision(x)) / T::epsilon().wide();
        let bound = (4.0 + 4.0 * theirs).min(THRESHOLD) * underflow;
        ensure!(
            ours <= bound,
            "the backward error is {ours:.1} eps; the textbook's is {theirs:.1}"
        );
    }
    Ok(())
}

fn column<T: Copy>(matrix: &[T], columns: usize, j: usize) -> Vec<T> {
    matrix[j..].iter().step_by(columns).copied().collect()
}

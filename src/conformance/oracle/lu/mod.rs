//! The oracle of LU.
//!
//! [`contract`] restates our arithmetic, and judges bits. [`textbook`] knows nothing of our
//! arithmetic, and judges accuracy.

mod contract;
mod measures;
pub(in crate::conformance) mod textbook;

use anyhow::{Context, Result, ensure};
use lanesolve_ops::Flags;
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::Role::{A, B, Pivots, X};

use self::contract::Factors;
use self::measures::{Measures, measure};
use super::dense::{Dense, THRESHOLD, expect_solved};
use super::rounded::Rounded;
use crate::conformance::batch::{Batch, Operands};
use crate::conformance::number::{Real, expect_bits, expect_near};

const CONTRACT: &str = "the contract";

/// A substitution is given factors in LAPACK's format: the textbook's, if they are real.
pub(super) fn prepare<T: Real>(batch: &mut Batch<T>) {
    let (n, is_complex, inputs) = (batch.dims.n, batch.is_complex, &mut batch.inputs);
    let factor = |a: &mut [T]| {
        if !is_complex {
            return textbook::factor(a, n);
        }
        let factors = contract::factor(&Rounded::all(a, true), n, Flags::empty());
        a.copy_from_slice(&Rounded::values(factors.lu));
        factors.swaps
    };
    if batch.op.reads_factors() {
        let matrices = inputs[A].chunks_mut((n * n) << u8::from(is_complex));
        inputs.integers[Pivots as usize] = matrices.flat_map(factor).collect();
    }
}

pub(super) fn judge<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    let (op, n, a) = (batch.op, batch.dims.n, Rounded::all(&batch.inputs[A], batch.is_complex));
    let factors = match op.reads_factors() {
        true => contract::stored(&a, batch.inputs.pivots()),
        false => contract::factor(&a, n, batch.flags),
    };
    match op {
        Factor => judge_factors(batch, &factors, answer),
        Determinant | LogDeterminant | Rcond => judge_function(batch, &factors, answer),
        _ => judge_solution(batch, &factors, answer),
    }
}

/// Devices may differ in the factors of a failed system, and in the last bits of a real
/// system's logarithm.
pub(super) fn tolerate<T: Real>(op: Op, answer: &mut Operands<T>, cpu: &Operands<T>) -> Result<()> {
    // A system whose pivot is only noise, with the status n + 1, has not failed.
    let has_failed = |n: usize| ![0, n as i32 + 1].contains(&cpu.status()[0]);
    if op == Factor && answer.status() == cpu.status() && has_failed(cpu.pivots().len()) {
        expect_in_range(answer.pivots())?;
        answer.clone_from(cpu);
    } else if op == LogDeterminant && cpu[X].len() == 2 && cpu[X][1].is_finite() {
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
    expect_bits("lu", lu, CONTRACT, &Rounded::values(factors.lu.clone()))?;
    let b = column(&Rounded::all(&it.matrices, it.is_complex), it.dims.n, 0);
    let x = match it.is_complex {
        true => Rounded::values(contract::substitute(&factors.lu, swaps, &b, false)),
        // They are in LAPACK's format if the textbook can solve with them.
        false => textbook::substitute(lu, swaps, &Rounded::values(b.clone())),
    };
    expect_accurate(it, &it.matrices, &[(x, Rounded::values(b))])
}

fn judge_solution<T: Real>(
    it: &Batch<T>,
    factors: &Factors<T>,
    answer: &Operands<T>,
) -> Result<()> {
    let (op, n) = (it.op, it.dims.n);
    let [a, b, x] =
        [&it.matrices, &it.inputs[B], &answer[X]].map(|values| Rounded::all(values, it.is_complex));
    let (Factors { lu, swaps, failure, .. }, columns) = (factors, x.len() / n);
    let is_adjoint = matches!(op, SolveAdjoint | SubstituteAdjoint);
    let transposed = is_adjoint || matches!(op, SolveTransposed | SubstituteTransposed);
    let turned = |entries: &[Rounded<T>]| {
        Vec::from_iter(entries.iter().map(|&it| if is_adjoint { it.conj() } else { it }))
    };
    let solve = |j| {
        let unit = (0..n).map(|i| a[0].like(T::of(f64::from(i == j))));
        let b = if op == Inverse { unit.collect() } else { column(&b, columns, j) };
        let x = turned(&contract::substitute(lu, swaps, &turned(&b), transposed));
        (Rounded::values(x), Rounded::values(b))
    };
    let solved: Vec<_> = (0..columns).filter(|_| *failure == 0).map(solve).collect();
    let is_finite = solved.iter().flat_map(|(x, _)| x).all(|x| x.is_finite());
    let status = if is_finite { factors.status() } else { -1 };
    expect_bits("status", answer.status(), CONTRACT, &[status])?;
    if *failure != 0 || !is_finite {
        return expect_bits("x", &answer[X], "a failure", &vec![T::nan(); answer[X].len()]);
    }
    for (j, (expected, _)) in solved.iter().enumerate() {
        expect_bits("x", &Rounded::values(column(&x, columns, j)), CONTRACT, expected)
            .with_context(|| format!("column {j}"))?;
    }
    let transpose =
        transposed.then(|| Rounded::values((0..n).flat_map(|j| turned(&column(&a, n, j)))));
    expect_accurate(it, transpose.as_ref().unwrap_or(&it.matrices), &solved)
}

fn judge_function<T: Real>(
    it: &Batch<T>,
    factors: &Factors<T>,
    answer: &Operands<T>,
) -> Result<()> {
    let (op, n, x, failure) = (it.op, it.dims.n, &answer[X], factors.failure);
    let parts = 1 + usize::from(it.is_complex);
    expect_bits("status", answer.status(), CONTRACT, &[factors.status()])?;
    if failure != 0 {
        // The logarithm comes after the parts of the sign.
        let singular = |at| if at == parts { T::neg_infinity() } else { T::zero() };
        let failed = (0..x.len()).map(|at| if failure > 0 { singular(at) } else { T::nan() });
        return expect_bits("x", x, "a failure", &Vec::from_iter(failed));
    }
    let a = Dense::of(&it.matrices, [n, n]);
    let (Measures { sign, log, condition }, eps) = (measure(&a), a.precision::<T>());
    let relative = 4.0 * eps * (n as f64 * condition + log.abs());
    if relative > 0.5 || relative.is_nan() {
        // The matrix is so ill-conditioned that a determinant has no certain digit. Its rcond
        // must show that.
        let doubtful = 16.0 * n as f64 * eps;
        return if op == Rcond { expect_near("rcond", x[0], 0.0, doubtful) } else { Ok(()) };
    }
    let mut signs = x.iter().zip([sign.re, sign.im]).take(parts);
    match op {
        Rcond => expect_near("rcond", x[0], condition.recip(), relative / condition),
        // Which parts of a complex determinant overflow depends on its rounding errors.
        Determinant if it.is_complex && log > T::max_value().wide().ln() + 1.0 => {
            ensure!(x.iter().any(|part| part.is_infinite()), "det is {x:?}, but should overflow");
            Ok(())
        }
        Determinant => {
            let least = (T::min_positive_value() * T::epsilon()).wide();
            let (root, size) = ((log / 2.0).exp(), log.exp().min(f64::MAX));
            signs.try_for_each(|(&x, sign)| {
                expect_near("det", x, sign * root * root, relative * size + least)
            })
        }
        _ => {
            let slack = if it.is_complex { relative } else { 0.0 };
            signs.try_for_each(|(&x, sign)| expect_near("the sign", x, sign, slack))?;
            expect_near("the logarithm", x[parts], log, relative)
        }
    }
}

/// The relative spacing of numbers as large as these: eps, unless they are all subnormal.
fn precision<T: Real>(values: &[T]) -> f64 {
    let size = values.iter().fold(T::zero(), |size, value| size.max(value.abs()));
    T::epsilon().wide() * (T::min_positive_value().wide() / size.wide()).max(1.0)
}

/// Fails if the first or the last of these `(x, b)` has a backward error well above the textbook's,
/// or above LAPACK's threshold. The textbook solves only real systems.
fn expect_accurate<T: Real>(it: &Batch<T>, a: &[T], solved: &[(Vec<T>, Vec<T>)]) -> Result<()> {
    let (n, mut ends) = (it.dims.n, solved.first().into_iter().chain(solved.last()));
    if it.is_complex {
        let (a, column) = (Dense::of(a, [n, n]), |values| Dense::of::<T>(values, [n, 1]));
        return ends.try_for_each(|(x, b)| expect_solved::<T>([&a, &column(x), &column(b)], 1));
    }
    let mut lu = a.to_vec();
    let swaps = textbook::factor(&mut lu, n);
    for (x, b) in ends {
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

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
use crate::conformance::batch::{Batch, Operands};
use crate::conformance::number::{Real, expect_bits, expect_near};

/// LAPACK's bound on a scaled residual.
pub(in crate::conformance) const THRESHOLD: f64 = 30.0;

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
    let system = System { op, n, a: &batch.matrices, b: &inputs[B], factors };
    match op {
        Factor => system.judge_factors(&answer[X], answer.pivots(), answer.status()),
        Determinant | LogDeterminant | Rcond => system.judge_function(&answer[X], answer.status()),
        _ => system.judge_solution(&answer[X], answer.status()),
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

/// One system, with the factors that the contract gives it or that the caller gave.
struct System<'a, T> {
    op: Op,
    n: usize,
    a: &'a [T],
    b: &'a [T],
    factors: Factors<T>,
}

impl<T: Real> System<'_, T> {
    /// The status is `failure`, unless that is 0 and a pivot is only noise.
    fn expect_status(&self, found: &[i32], failure: i32) -> Result<()> {
        let status =
            if failure == 0 && self.factors.is_noisy { self.n as i32 + 1 } else { failure };
        expect_bits("status", found, CONTRACT, &[status])
    }

    fn judge_factors(&self, lu: &[T], swaps: &[i32], status: &[i32]) -> Result<()> {
        self.expect_status(status, self.factors.failure)?;
        if self.factors.failure != 0 {
            return expect_in_range(swaps);
        }
        expect_bits("pivots", swaps, CONTRACT, &self.factors.swaps)?;
        expect_bits("lu", lu, CONTRACT, &self.factors.lu)?;
        // They are in LAPACK's format if the textbook can solve with them.
        let b = column(self.a, self.n, 0);
        expect_accurate(self.a, &[(textbook::substitute(lu, swaps, &b), b)])
    }

    fn judge_solution(&self, x: &[T], status: &[i32]) -> Result<()> {
        let (op, n, columns) = (self.op, self.n, x.len() / self.n);
        let Factors { lu, swaps, failure, .. } = &self.factors;
        let transposed = matches!(op, SolveTransposed | SubstituteTransposed);
        let solve = |j| {
            let b = if op == Inverse { textbook::unit(n, j) } else { column(self.b, columns, j) };
            (contract::substitute(lu, swaps, &b, transposed), b)
        };
        let solved: Vec<_> = (0..columns).filter(|_| *failure == 0).map(solve).collect();
        let is_finite = solved.iter().flat_map(|(x, _)| x).all(|x| x.is_finite());
        let failure = if is_finite { *failure } else { -1 };
        self.expect_status(status, failure)?;
        if failure != 0 {
            return expect_bits("x", x, "a failure", &vec![T::nan(); x.len()]);
        }
        for (j, (expected, _)) in solved.iter().enumerate() {
            expect_bits("x", &column(x, columns, j), CONTRACT, expected)
                .with_context(|| format!("column {j}"))?;
        }
        match transposed {
            true => expect_accurate(
                &(0..n).flat_map(|j| column(self.a, n, j)).collect::<Vec<_>>(),
                &solved,
            ),
            false => expect_accurate(self.a, &solved),
        }
    }

    fn judge_function(&self, x: &[T], status: &[i32]) -> Result<()> {
        let (op, n, failure) = (self.op, self.n, self.factors.failure);
        self.expect_status(status, failure)?;
        if failure != 0 {
            let failed = if failure > 0 { [T::zero(), T::neg_infinity()] } else { [T::nan(); 2] };
            return expect_bits("x", x, "a failure", &failed[..x.len()]);
        }
        let textbook::Measures { sign, log, condition } = textbook::measure(self.a, n);
        let eps = precision(self.a);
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
            "the backward error is {ours:.1} eps, and the textbook's {theirs:.1}"
        );
    }
    Ok(())
}

fn column<T: Copy>(matrix: &[T], columns: usize, j: usize) -> Vec<T> {
    matrix[j..].iter().step_by(columns).copied().collect()
}

//! Small inputs that batched least squares are known to get wrong. Each passes the oracle like any
//! other batch, and must also give the answer that is written here.

use anyhow::{Result, ensure};
use lanesolve_ops::Role::{X, Y};
use lanesolve_ops::{Flags, Op};

use crate::conformance::batch::{Batch, Operands};
use crate::conformance::call::Form;
use crate::conformance::case::{Table, Verdict};
use crate::conformance::draw::{Draw, unprepared};
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Real, expect_bits, expect_near, narrowed};
use crate::conformance::subject::Subject;

pub(super) fn cases<T: Real>() -> Table {
    vec![
        ("lstsq/least-norm", least_norm::<T>),
        ("lstsq/tolerance", tolerance::<T>),
        ("lstsq/hidden-deficiency", hidden_deficiency::<T>),
        ("lstsq/extreme-scales", extreme_scales::<T>),
        ("lstsq/neighbours", neighbours::<T>),
        ("lstsq/rank-alone", rank_alone::<T>),
    ]
}

fn batch<T: Real>(size: [usize; 2], a: &[f64], b: &[f64]) -> Batch<T> {
    unprepared(Op::LeastSquares.into(), Flags::empty(), size, &narrowed(a), &narrowed(b))
}

fn expect_all_near<T: Real>(what: &str, found: &[T], expected: &[f64]) -> Result<()> {
    ensure!(found.len() == expected.len(), "{what} has {} entries", found.len());
    let slack = |it: f64| 100.0 * T::epsilon().wide() * if it == 0.0 { 1.0 } else { it.abs() };
    found.iter().zip(expected).try_for_each(|(&found, &it)| expect_near(what, found, it, slack(it)))
}

fn expect_ranks<T: Real>(answer: &Operands<T>, ranks: &[i32]) -> Result<()> {
    expect_bits("the rank", answer.pivots(), "the case", ranks)
}

fn least_norm<T: Real>(it: &Subject) -> Result<Verdict> {
    let a = Vec::from_iter((1..=9).map(f64::from));
    let answer = it.check(&batch::<T>([3, 3], &a, &a), Form::PACKED)?;
    let x = [5.0, 2.0, -1.0, 2.0, 2.0, 2.0, -1.0, 2.0, 5.0].map(|it| it / 6.0);
    expect_ranks(&answer, &[2])?;
    expect_all_near("x", &answer[X], &x)?;

    // Each has a matrix of ones and one of zeros.
    let a = [[1.0; 6], [0.0; 6]].concat();
    for (size, b, x, residuals) in [
        ([3, 2], &[1.0, 2.0, 3.0][..], &[1.0, 1.0, 0.0, 0.0][..], [2.0, 14.0]),
        ([2, 3], &[2.0, 4.0], &[1.0, 1.0, 1.0, 0.0, 0.0, 0.0], [2.0, 20.0]),
    ] {
        let answer = it.check(&batch::<T>(size, &a, &b.repeat(2)), Form::PACKED)?;
        expect_ranks(&answer, &[1, 0])?;
        expect_all_near("x", &answer[X], x)?;
        expect_all_near("the residual", &answer[Y], &residuals)?;
    }
    Ok(Verdict::Passed)
}

/// The singular values are 9, 3 and 3/4.
fn tolerance<T: Real>(it: &Subject) -> Result<Verdict> {
    let a = [3.0, 6.0, 6.0, 2.0, 1.0, -2.0, 0.5, -0.5, 0.25];
    for (tolerance, rank) in [(0.083, 3), (0.084, 2), (0.333, 2), (0.334, 1), (1.0, 0)] {
        let batch = Batch { tolerance, ..batch::<T>([3, 3], &a, &[1.0; 3]) };
        let answer = it.check(&batch, Form::PACKED)?;
        expect_ranks(&answer, &[rank])?;
        expect_all_near("the residual", &answer[Y], &[f64::from(3 - rank)])?;
    }
    Ok(Verdict::Passed)
}

/// A triangle with a diagonal of ones, whose least singular value is about 5e-5 times the largest.
fn hidden_deficiency<T: Real>(it: &Subject) -> Result<Verdict> {
    const N: usize = 13;
    let entry = |at: usize| f64::from(at / N == at % N) - f64::from(at / N < at % N);
    let a = Vec::from_iter((0..N * N).map(entry));
    for (tolerance, rank) in [(1e-4, 12), (3e-5, 13), (1e-5, 13)] {
        let batch = Batch { tolerance, ..batch::<T>([N, N], &a, &[1.0; N]) };
        expect_ranks(&it.check(&batch, Form::PACKED)?, &[rank])?;
    }
    Ok(Verdict::Passed)
}

/// Either side may be tiny or huge, and the solution may overflow.
fn extreme_scales<T: Real>(it: &Subject) -> Result<Verdict> {
    let (least, eps) = (T::min_positive_value().wide(), T::epsilon().wide());
    let scaled = |of_a: f64, of_b: f64| {
        let (a, b) = ([1.0, 1.0, 1.0, -1.0, 1.0, 0.0], [3.0, -1.0, 1.0]);
        it.check(&batch::<T>([3, 2], &a.map(|it| it * of_a), &b.map(|it| it * of_b)), Form::PACKED)
    };
    for (of_a, of_b) in
        [(least * eps, least * eps), (1.0 / least, 1.0 / least), (least, 1.0), (1.0, least)]
    {
        expect_all_near("x", &scaled(of_a, of_b)?[X], &[of_b / of_a, 2.0 * (of_b / of_a)])?;
    }
    expect_bits("status", scaled(least, 1.0 / least)?.status(), "an overflow", &[-1])?;
    Ok(Verdict::Passed)
}

/// A system has the same bits alone as beside others that need the singular values, or scaling.
fn neighbours<T: Real>(it: &Subject) -> Result<Verdict> {
    for n in [3, 5, 10] {
        let batch =
            Draw { nrhs: 1, ..Draw::new(Op::LeastSquaresOne, Kind::Mixed, n, 7) }.batch::<T>();
        let together = it.check(&batch, Form::PACKED)?;
        for system in 0..3 {
            let alone = it.answer(&batch.select(system..system + 1), Form::PACKED, None)?;
            expect_bits(
                "x",
                &together.select(system..system + 1)[X],
                "the system alone",
                &alone[X],
            )?;
        }
    }
    Ok(Verdict::Passed)
}

/// The rank is found even without right-hand sides.
fn rank_alone<T: Real>(it: &Subject) -> Result<Verdict> {
    let batch = batch::<T>([2, 2], &[1.0, 2.0, 2.0, 4.0, 1.0, 2.0, 3.0, 4.0], &[]);
    for on_device in [false, true] {
        expect_ranks(&it.check(&batch, Form { on_device, ..Form::PACKED })?, &[1, 2])?;
    }
    Ok(Verdict::Passed)
}

//! Small inputs that batched Cholesky solvers are known to get wrong. Each passes the oracle like any
//! other batch, and must also give the answer that is written here.

use anyhow::{Result, ensure};
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::{Flags, Role::X};

use crate::conformance::batch::Operands;
use crate::conformance::call::Form;
use crate::conformance::case::{Table, Verdict};
use crate::conformance::draw::unprepared;
use crate::conformance::number::{Real, expect_bits, narrowed};
use crate::conformance::subject::Subject;

const NAN: f64 = f64::NAN;

pub(super) fn cases<T: Real>() -> Table {
    vec![
        ("cholesky/not-positive", not_positive::<T>),
        ("cholesky/rounding-noise", rounding_noise::<T>),
        ("cholesky/one-triangle", one_triangle::<T>),
    ]
}

fn answer<T: Real>(it: &Subject, op: Op, flags: Flags, n: usize, a: &[f64]) -> Result<Operands<T>> {
    it.check(&unprepared(op.into(), flags, [n, n], &narrowed(a), &[]), Form::PACKED)
}

fn not_positive<T: Real>(it: &Subject) -> Result<Verdict> {
    let matrices = [
        ([NAN; 4], 1),
        ([1.0, 0.0, 0.0, NAN], 2),
        ([1.0, 0.0, NAN, 1.0], 2),
        ([1.0; 4], 2),
        ([4.0, 2.0, 2.0, 2.0], 0),
        ([-1.0, 0.0, 0.0, -1.0], 1),
        ([1.0, 0.0, 0.0, f64::INFINITY], 2),
    ];
    let (a, status): (Vec<_>, Vec<_>) = matrices.into_iter().unzip();
    for op in [CholeskyFactor, CholeskyInverse, CholeskyLogDeterminant] {
        let answer = answer::<T>(it, op, Flags::empty(), 2, &a.concat())?;
        expect_bits("status", answer.status(), "the case", &status)?;
    }
    Ok(Verdict::Passed)
}

fn rounding_noise<T: Real>(it: &Subject) -> Result<Verdict> {
    let a = Vec::from_iter((2..12).flat_map(|entry| [f64::from(entry); 4]));
    let answer = answer::<T>(it, CholeskyFactor, Flags::CHECK_PIVOTS, 2, &a)?;
    let status = answer.status();
    ensure!(status.iter().all(|it| [2, 3].contains(it)), "the statuses are {status:?}");
    Ok(Verdict::Passed)
}

fn one_triangle<T: Real>(it: &Subject) -> Result<Verdict> {
    for (flags, a, factor) in [
        (Flags::empty(), [4.0, NAN, 2.0, 10.0], [2.0, 0.0, 1.0, 3.0]),
        (Flags::UPPER, [4.0, 2.0, NAN, 10.0], [2.0, 1.0, 0.0, 3.0]),
    ] {
        let answer = answer::<T>(it, CholeskyFactor, flags, 2, &a)?;
        expect_bits("the factor", &answer[X], "the case", &narrowed(&factor))?;
    }
    Ok(Verdict::Passed)
}

//! Small inputs that batched QR factorisations are known to get wrong. Each passes the oracle like any
//! other batch, and must also give the answer that is written here.

use anyhow::{Result, ensure};
use lanesolve_ops::Role::{X, Y, Z};
use lanesolve_ops::{Flags, Method, Op};

use crate::conformance::batch::Operands;
use crate::conformance::call::Form;
use crate::conformance::case::{Table, Verdict};
use crate::conformance::draw::unprepared;
use crate::conformance::number::{Real, expect_bits, expect_near, narrowed};
use crate::conformance::subject::Subject;

pub(super) fn cases<T: Real>() -> Table {
    vec![("qr/zeros", zeros::<T>), ("qr/signs", signs::<T>), ("qr/extreme-norms", extreme::<T>)]
}

fn answer<T: Real>(it: &Subject, op: Op, size: [usize; 2], a: &[T]) -> Result<Operands<T>> {
    it.check(&unprepared(op.into(), Flags::empty(), size, a, &[]), Form::PACKED)
}

/// A zero matrix, and a zero column in each place.
fn zeros<T: Real>(it: &Subject) -> Result<Verdict> {
    let a = [[0.0; 6], [0.0, 1.0, 0.0, 2.0, 0.0, 2.0], [1.0, 0.0, 2.0, 0.0, 2.0, 0.0]];
    for &op in Method::Qr.ops() {
        let answer = answer::<T>(it, op, [3, 2], &narrowed(&a.concat()))?;
        expect_bits("status", answer.status(), "the case", &[0; 3])?;
        let identity = narrowed::<T>(&[1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
        ensure!(op != Op::Qr || answer[Z][..6] == identity, "Q of a zero matrix is not I");
    }
    Ok(Verdict::Passed)
}

/// β has the other sign than the first entry, unless there is nothing to eliminate.
fn signs<T: Real>(it: &Subject) -> Result<Verdict> {
    let a = narrowed(&[3.0, 4.0, -3.0, 4.0, 0.0, 2.0, 3.0, 0.0, -3.0, 0.0]);
    let answer = answer::<T>(it, Op::QrPacked, [2, 1], &a)?;
    let packed = narrowed(&[-5.0, 0.5, 5.0, -0.5, -2.0, 1.0, 3.0, 0.0, -3.0, 0.0]);
    ensure!(answer[X] == packed, "the packed factors are {:?}", answer[X]);
    ensure!(answer[Y] == narrowed(&[1.6, 1.6, 1.0, 0.0, 0.0]), "τ is {:?}", answer[Y]);
    Ok(Verdict::Passed)
}

/// Columns whose squares overflow or underflow, alone and beside a column of ordinary size.
fn extreme<T: Real>(it: &Subject) -> Result<Verdict> {
    let (least, [zero, one]) = (T::min_positive_value(), [T::zero(), T::one()]);
    for unit in
        [least * T::epsilon(), least, least.sqrt() / T::of(64.0), least.recip() / T::of(4.0)]
    {
        let a = [one, zero, zero, unit * T::of(3.0), zero, unit * T::of(4.0)];
        let answer = answer(it, Op::Qr, [3, 2], &a)?;
        expect_bits("r_11", &answer[X][3..], "the case", &[unit * T::of(-5.0)])?;
        expect_near("q_21", answer[Z][5], -0.8, T::epsilon().wide())?;
    }
    let answer = answer(it, Op::Qr, [2, 1], &[T::max_value(); 2])?;
    expect_bits("status", answer.status(), "a norm beyond the range", &[-1])?;
    Ok(Verdict::Passed)
}

//! Says whether an answer is right, without running any kernel. Each method has one oracle.

mod band;
mod cholesky;
pub(super) mod dense;
mod lstsq;
pub(super) mod lu;
mod qr;
mod rounded;
mod spectral;

use anyhow::{Context, Result};
use lanesolve_ops::{Method, Op};

use super::batch::{Batch, Operands};
use super::number::{Real, expect_bits};

/// All that the suite knows of a method beyond its row in the table of operations.
struct Oracle<T> {
    /// Turns a batch of any matrices and right-hand sides into inputs that suit the operation.
    prepare: fn(&mut Batch<T>),
    /// Fails unless these are the right outputs for a batch of one system.
    judge: fn(&Batch<T>, &Operands<T>) -> Result<()>,
    /// Takes a device's outputs for one system, and the CPU's. Where the two need not have the same
    /// bits, it checks the device's values and replaces them by the CPU's.
    tolerate: fn(Op, &mut Operands<T>, &Operands<T>) -> Result<()>,
}

fn oracle<T: Real>(op: Op) -> Oracle<T> {
    match op.method() {
        Method::Lu => Oracle { prepare: lu::prepare, judge: lu::judge, tolerate: lu::tolerate },
        Method::Band => {
            Oracle { prepare: band::prepare, judge: band::judge, tolerate: band::tolerate }
        }
        Method::Cholesky => {
            Oracle { prepare: cholesky::prepare, judge: cholesky::judge, tolerate: nothing }
        }
        Method::Qr => Oracle { prepare: |_| {}, judge: qr::judge, tolerate: nothing },
        Method::LeastSquares => Oracle { prepare: |_| {}, judge: lstsq::judge, tolerate: nothing },
        Method::Eigh => {
            Oracle { prepare: spectral::keep_triangle, judge: spectral::judge, tolerate: nothing }
        }
        Method::Svd => Oracle { prepare: |_| {}, judge: spectral::judge, tolerate: nothing },
    }
}

/// What a method tolerates if every device gives all its bits alike.
fn nothing<T>(_: Op, _: &mut Operands<T>, _: &Operands<T>) -> Result<()> {
    Ok(())
}

/// Fails unless a system has this status, and NaN for all its real and complex results.
fn expect_failure<T: Real>(op: Op, answer: &Operands<T>, status: i32) -> Result<()> {
    expect_bits("status", answer.status(), "a failure", &[status])?;
    op.operands().iter().try_for_each(|operand| {
        let found = &answer[operand.role];
        expect_bits(operand.name, found, "a failure", &vec![T::nan(); found.len()])
    })
}

pub(super) fn prepare<T: Real>(batch: &mut Batch<T>) {
    (oracle(batch.op).prepare)(batch);
}

pub(super) fn judge<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    (0..batch.inputs.systems).try_for_each(|s| {
        (oracle(batch.op).judge)(&batch.select(s..s + 1), &answer.select(s..s + 1))
            .with_context(|| format!("system {s}"))
    })
}

/// Fails unless `answer` has the bits of the CPU's, apart from what the oracle tolerates.
pub(super) fn compare<T: Real>(op: Op, answer: &Operands<T>, cpu: &Operands<T>) -> Result<()> {
    // The statuses come first, since they explain the rest.
    let expect_same = |ours: &Operands<T>, cpu: &Operands<T>| {
        op.operands().iter().rev().try_for_each(|operand| {
            let at = operand.role as usize;
            expect_bits(operand.name, &ours.integers[at], "the CPU", &cpu.integers[at])?;
            expect_bits(operand.name, &ours.reals[at], "the CPU", &cpu.reals[at])
        })
    };
    let system = |s| {
        let (mut ours, cpu) = (answer.select(s..s + 1), cpu.select(s..s + 1));
        (oracle(op).tolerate)(op, &mut ours, &cpu).and_then(|()| expect_same(&ours, &cpu))
    };
    expect_same(answer, cpu).or_else(|_| {
        (0..cpu.systems).try_for_each(|s| system(s).with_context(|| format!("system {s}")))
    })
}

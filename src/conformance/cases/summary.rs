//! Cases for the kernels that sum up a batch.

use anyhow::{Context, Result, bail, ensure};
use lanesolve_ops::Dims;
use lanesolve_ops::Op::{Solve, SolveAdjoint, SolveOne};
use lanesolve_ops::Role::{B, X};

use crate::conformance::call::{Form, Memory};
use crate::conformance::case::Verdict;
use crate::conformance::draw::Draw;
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Real, expect_bits, expect_near};
use crate::conformance::subject::Subject;
use crate::field::scalar;
use crate::untyped::AnySolver;
use crate::{Device, Solver, View};

/// A kernel that has no case here fails, since `--full` promises to run every kernel.
pub(super) fn run(subject: &Subject, kernel: &str) -> Result<Verdict> {
    match kernel {
        "count_failures" | "first_failure" => failures(subject),
        "backward_error_f32" => backward_error::<f32>(subject),
        "backward_error_f64" => backward_error::<f64>(subject),
        "backward_error_c32" => complex_backward_error::<f32>(subject),
        "backward_error_c64" => complex_backward_error::<f64>(subject),
        _ => bail!("no case executes this kernel"),
    }
}

fn failures(it: &Subject) -> Result<Verdict> {
    let mut status = vec![0; 300];
    (status[131], status[200], status[299]) = (3, -1, 1);
    let solver = Solver::<f64>::with_device(3, &it.device)?;
    let summary = solver.summary(&it.stream.store(&status)?)?;
    ensure!((summary.failed, summary.first_failure) == (3, Some(131)), "{summary:?}");
    Ok(Verdict::Passed)
}

/// The last system is I x = (1, 1, 1), and is given the solution (1, 1, 2).
fn backward_error<T: Real>(it: &Subject) -> Result<Verdict> {
    let batch = Draw::new(SolveOne, Kind::Mixed, 3, 9).batch::<T>();
    let answer = it.check(&batch, Form::PACKED)?;
    let and = |values: &[T], more: &[u8]| {
        values.iter().copied().chain(more.iter().map(|&it| T::of(it.into()))).collect::<Vec<T>>()
    };
    let (a, b) =
        (and(&batch.matrices, &[1, 0, 0, 0, 1, 0, 0, 0, 1]), and(&batch.inputs[B], &[1; 3]));
    let status = [answer.status(), &[0]].concat();
    for (last, expected, slack) in [(1, 0.0, 8.0 * T::epsilon().wide()), (2, 1.0 / 3.0, 0.0)] {
        let x = and(&answer[X], &[1, 1, last]);
        let [on_a, on_b, on_x] = [&a, &b, &x].map(|values| it.stream.store(values));
        let solver = Solver::with_device(3, &it.device)?;
        let summary = solver.verify(&on_a?, &on_b?, &on_x?, &it.stream.store(&status)?)?;
        let error = summary.backward_error.context("nothing was verified")?;
        expect_near("the backward error", error, expected, slack)?;
        let host = Solver::with_device(3, &Device::host())?;
        let reference = host.verify(&a, &b, &x, &status)?.backward_error;
        expect_bits("the backward error", &[error], "the CPU", reference.as_slice())?;
    }
    Ok(Verdict::Passed)
}

/// With a = 1 + i and b = 2, x = 1 - i is a solution, and x = 1 + i is one for the adjoint.
fn complex_backward_error<T: Real>(it: &Subject) -> Result<Verdict> {
    let store =
        |parts: [f64; 2]| it.stream.store(&[bytemuck::cast::<_, T::Complex>(parts.map(T::of))]);
    let solver =
        AnySolver::with_kernel(scalar::<T::Complex>(), Dims::square(1, 0), &it.device, None)?;
    let (a, b, status) = (store([1.0, 1.0])?, store([2.0, 0.0])?, it.stream.store(&[0])?);
    let wrong = 2.0 / 3.0;
    for (op, im, expected) in [
        (Solve, -1.0, 0.0),
        (Solve, 1.0, wrong),
        (SolveAdjoint, 1.0, 0.0),
        (SolveAdjoint, -1.0, wrong),
    ] {
        let x = store([1.0, im])?;
        let [a, b, x] = [&a, &b, &x].map(|it| View::from(it).into());
        let error = solver.verify(op, [a, b, x, View::from(&status).into()], None)?.backward_error;
        expect_bits("the backward error", error.as_slice(), "the case", &[expected])?;
    }
    Ok(Verdict::Passed)
}

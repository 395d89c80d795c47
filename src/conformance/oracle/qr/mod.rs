//! The oracle of the QR factorisation. LAPACK's test ratios judge every result, and [`contract`]
//! also judges the values of all but large ones, which would take it too long.

mod contract;

use anyhow::{Result, ensure};
use lanesolve_ops::Dims;
use lanesolve_ops::Op::*;
use lanesolve_ops::Role::{self, A, X, Y, Z};
use num_complex::Complex64;

use super::dense::{Dense, expect_small};
use super::expect_failure;
use super::rounded::Rounded;
use crate::conformance::batch::{Batch, Operands};
use crate::conformance::number::{Real, expect_bits};

/// The most multiply-adds, roughly, that the contract is followed for.
const CONTRACT_WORK: usize = 10_000;

pub(super) fn judge<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    let Dims { m, n, .. } = batch.dims;
    let given = Dense::of(&batch.inputs[A], [m, n]);
    let (scale, precision) = (given.scale(), given.precision::<T>());
    let a = given.divided_by(scale);
    let may_overflow = 4.0 * a.norm() > T::max_value().wide() / scale;
    if !a.norm().is_finite() || may_overflow && answer.status() != [0] {
        return expect_failure(batch.op, answer, -1);
    }
    expect_bits("status", answer.status(), "a finite matrix", &[0])?;
    if m * m.max(n) * m.min(n) <= CONTRACT_WORK {
        expect_contract(batch, answer)?;
    }

    let output = |role| Dense::of(&answer[role], size(batch, role));
    let x = output(X);
    let upper = |i, j| if i <= j { x[(i, j)] } else { Complex64::ZERO };
    let r = Dense::from_fn([x.rows, n], upper);
    ensure!(batch.op == QrPacked || r.entries == x.entries, "R is not triangular");
    ensure!((0..m.min(n)).all(|j| r[(j, j)].im == 0.0), "the diagonal of R is not real");
    let (r, unit) = (r.divided_by(scale), m as f64 * precision * a.norm());
    let q = match batch.op {
        QrTriangle => {
            let error = &(&a.adjoint() * &a) - &(&r.adjoint() * &r);
            return expect_small("Aᴴ A - Rᴴ R", &error, unit * a.adjoint().norm());
        }
        QrPacked => unpacked(&x, &output(Y)),
        _ => output(Z),
    };
    let r = Dense::from_fn([q.columns, n], |i, j| r[(i, j)]);
    expect_small("A - Q R", &(&a - &(&q * &r)), unit)?;
    let error = &Dense::identity(q.columns) - &(&q.adjoint() * &q);
    expect_small("I - Qᴴ Q", &error, m as f64 * T::epsilon().wide())
}

fn size<T>(batch: &Batch<T>, role: Role) -> [usize; 2] {
    batch.op.operand(role).map_or([0; 2], |it| it.extents.map(|extent| extent.of(batch.dims)))
}

/// Values are compared instead of bits, since the contract leaves the sign of a zero open.
fn expect_contract<T: Real>(batch: &Batch<T>, answer: &Operands<T>) -> Result<()> {
    let (a, n) = (Rounded::all(&batch.inputs[A], batch.is_complex), batch.dims.n);
    let mut packed = Vec::from_iter((0..n).map(|j| a[j..].iter().step_by(n).copied().collect()));
    let taus = contract::factor(&mut packed);
    let q = Vec::from_iter((0..size(batch, Z)[1]).map(|j| contract::q_column(&packed, &taus, j)));
    let entry = |role, i: usize, j: usize| match role {
        X if i > j && batch.op != QrPacked => a[0].like(T::zero()),
        X => packed[j][i],
        Y => taus[i],
        _ => q[j][i],
    };
    for operand in [X, Y, Z].into_iter().filter_map(|role| batch.op.operand(role)) {
        let (role, [rows, columns]) = (operand.role, size(batch, operand.role));
        let values = (0..rows * columns).map(|at| entry(role, at / columns, at % columns));
        ensure!(answer[role] == Rounded::values(values), "{} is not the contract's", operand.name);
    }
    Ok(())
}

/// The first columns of the product of the packed reflections.
fn unpacked(packed: &Dense, taus: &Dense) -> Dense {
    let (m, k) = (packed.rows, taus.rows);
    let mut q = Dense::from_fn([m, k], |i, j| f64::from(i == j).into());
    for step in (0..k).rev() {
        let v = Dense::from_fn([m, 1], |i, _| {
            if i > step { packed[(i, step)] } else { f64::from(i == step).into() }
        });
        q = &q - &(&(&v * &Dense::from_fn([1, 1], |_, _| taus[(step, 0)])) * &(&v.adjoint() * &q));
    }
    q
}

//! Eigenvalues of Hermitian matrices, and singular values (Golub and Van Loan, chapter 8).
//!
//! Both take the same road at every size. `scaling` brings the matrix into a range where no square
//! overflows. Householder's `reflectors` reduce it to two real `diagonals`. The QR iteration of
//! `tridiagonal` or `bidiagonal` then chases the second one away with plane `rotation`s, which a
//! `basis` collects. `eigh` and `svd` are the batch kernels, and docs/spectral.md is the contract.
//!
//! The systems of a vector or a warp iterate in step. One that has converged gets the identity as
//! its rotation, which can change nothing but the sign of a zero. No decision looks at that sign,
//! and every zero is made positive at the end, so a system's bits do not depend on its neighbours.

mod basis;
mod bidiagonal;
mod cubic;
mod diagonals;
pub(crate) mod eigh;
mod products;
mod reflectors;
mod rotation;
mod scaling;
pub(crate) mod svd;
mod tridiagonal;

use lanesolve_llvm::{Arch, Target, Value};
use lanesolve_ops::{Limits, Scalar};

use crate::batch::{Plan, Program};
use crate::matrix::Index;
use crate::sizes::Sizes;

/// The greatest order that one lane keeps in its registers.
const IN_REGISTERS: u32 = 4;

/// A program's kernels for a target, best first.
fn plans(program: Program, target: &Target, sizes: &Sizes) -> Vec<Plan> {
    let (is_gpu, is_square) =
        (target.warp_lanes().is_some(), matches!(program.ops[0].limits(), Limits::Square(_)));
    let plans = |scalar: Scalar| {
        let most = match target.arch {
            Arch::Cpu { features: [], machine: "x86_64", .. } => 0,
            Arch::Cpu { .. } if scalar.is_complex() => 0,
            _ => IN_REGISTERS,
        };
        // On a GPU, one lane also takes n = 1 and the rectangles within that order.
        let solo = (is_gpu && !is_square && sizes.has_defaults)
            .then(|| Plan::solo(program, scalar, IN_REGISTERS));
        let orders =
            sizes.exact(|n| n > 1 || is_gpu && is_square, most).map(|orders| *orders.end());
        let exact = orders.map(move |n| Plan::exact(program, scalar, [n, n], 1).interleaved());
        exact.chain(solo).chain(Plan::classes(program, scalar, target, sizes))
    };
    sizes.scalars().flat_map(plans).collect()
}

fn status<'k>(is_finite: Value<'k, bool>, has_converged: Value<'k, bool>) -> Index<'k> {
    is_finite.select(has_converged.select(0, 1), -1)
}

/// `condition.select(yes, no)`, which stays known during generation if both are the same constant.
fn choose<'k>(condition: Value<'k, bool>, yes: Index<'k>, no: Index<'k>) -> Index<'k> {
    if yes.known().is_some() && yes.known() == no.known() { yes } else { condition.select(yes, no) }
}

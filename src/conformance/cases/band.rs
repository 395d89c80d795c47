//! Band systems that solvers are known to get wrong, and the extremes of their sizes.

use anyhow::Result;
use fastrand::Rng;
use lanesolve_ops::Op::*;
use lanesolve_ops::Role::{Pivots, X};
use lanesolve_ops::{Dims, Flags};

use super::sweeps::pairs;
use crate::conformance::arrangement::Arrangement::{ColumnMajor, Packed, StructOfArrays};
use crate::conformance::call::Form;
use crate::conformance::case::{Table, Verdict, passed};
use crate::conformance::draw::{Draw, given_as};
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Real, expect_bits, expect_near, narrowed};
use crate::conformance::subject::Subject;

pub(super) fn cases<T: Real>() -> Table {
    vec![
        ("band/needs-pivots", needs_pivots::<T>),
        ("band/bad-pivots", bad_pivots::<T>),
        ("band/noisy-pivots", noisy_pivots::<T>),
        ("band/few-exchanges", few_exchanges::<T>),
        ("band/extremes", extremes::<T>),
    ]
}

/// The oracle fills the unused ends of each diagonal with NaN.
fn needs_pivots<T: Real>(it: &Subject) -> Result<Verdict> {
    let systems: [(&[f64], &[f64], &[f64]); 3] = [
        (&[0.0, -1.0, 0.0, 0.0, -1.0, 0.0], &[1.0, 2.0], &[-2.0, -1.0]),
        (&[0.0, -1.0, 1e-16, 1e-16, -1.0, 0.0], &[1.0, 2.0], &[-2.0, -1.0]),
        (&[0.0, 1.0, 1.0, 4.0, 4.0, 4.0, 1.0, 1.0, 0.0], &[6.0, 12.0, 14.0], &[1.0, 2.0, 3.0]),
    ];
    for (band, b, x) in systems {
        let size = Dims::band(b.len(), 1, 1);
        let batch =
            given_as(TridiagonalSolve.into(), Flags::empty(), size, &narrowed(band), &narrowed(b));
        for (&found, &x) in it.check::<T>(&batch, Form::PACKED)?[X].iter().zip(x) {
            expect_near("x", found, x, 8.0 * T::epsilon().wide())?;
        }
    }
    Ok(Verdict::Passed)
}

/// A step can only have exchanged its row with one in the band.
fn bad_pivots<T: Real>(it: &Subject) -> Result<Verdict> {
    for (lower, upper) in [(1, 1), (2, 0)] {
        let size = Dims::band(6, lower, upper);
        let mut batch = Draw::sized(BandSubstitute, Kind::Random, size, 4).batch::<T>();
        for (system, swap) in [(1, 1), (2, 3 + lower as i32), (3, i32::MIN)] {
            batch.inputs.integers[Pivots as usize][6 * system + 1] = swap;
        }
        expect_bits(
            "status",
            it.check(&batch, Form::PACKED)?.status(),
            "the case",
            &[0, -1, -1, -1],
        )?;
    }
    Ok(Verdict::Passed)
}

/// Laplace's equation between two insulated ends is singular. Rounding hides that if it is scaled by
/// a number whose product with its reciprocal is not 1. Rows in other units do not make a matrix singular.
fn noisy_pivots<T: Real>(it: &Subject) -> Result<Verdict> {
    let laplacian = |last: f64, rows: [f64; 4]| {
        let band = [0.0, -1.0, -1.0, -1.0, 1.0, 2.0, 2.0, last, -1.0, -1.0, -1.0, 0.0];
        Vec::from_iter((0..12).map(|at| band[at] * rows[(at / 4 + at % 4).clamp(1, 4) - 1]))
    };
    let scale = if size_of::<T>() == 4 { 41.0 } else { 49.0 };
    let bands = [laplacian(1.0, [scale; 4]), laplacian(2.0, [1.0, 1e18, 1.0, 1.0])].concat();
    for op in [BandSolve, BandFactor, TridiagonalSolve] {
        for (flags, statuses) in [(Flags::empty(), [0, 0]), (Flags::CHECK_PIVOTS, [5, 0])] {
            let b = vec![T::one(); if op == BandFactor { 0 } else { 8 }];
            let batch = given_as(op.into(), flags, Dims::band(4, 1, 1), &narrowed(&bands), &b);
            let answer = it.check::<T>(&batch, Form::PACKED)?;
            expect_bits("status", answer.status(), "the case", &statuses)?;
        }
    }
    Ok(Verdict::Passed)
}

/// A CPU delays the steps of a wide band until one of them has an exchange. So these bands are
/// diagonally dominant but for one entry, whose place goes round.
fn few_exchanges<T: Real>(it: &Subject) -> Result<Verdict> {
    let sizes = [(37, 15, 16), (9, 16, 15), (70, 32, 17), (51, 15, 32)];
    let sizes = &sizes[..if it.simulated { 1 } else { sizes.len() }];
    let tasks = Vec::from_iter(it.tasks(false).into_iter().filter(|task| task.op == BandSolve));
    for ((n, lower, upper), task) in pairs(sizes, &tasks) {
        let (size, mut rng) = (Dims::band(n, lower, upper), Rng::with_seed(n as u64));
        let parts = 1 + usize::from(task.is_complex);
        for weak in (0..if it.simulated { 1 } else { 5 }).map(|turn| 7 + 13 * turn) {
            let entry = |at: usize| {
                let is_strong = at / n == upper && at % n != weak;
                rng.f64() - 0.5 + if is_strong { 64.0 } else { 0.0 }
            };
            let band = Vec::from_iter((0..size.m * n * parts).map(|at| at / parts).map(entry));
            let b = narrowed(&vec![1.0; n * parts]);
            it.check::<T>(
                &given_as(task, Flags::empty(), size, &narrowed(&band), &b),
                Form::PACKED,
            )?;
        }
    }
    passed(it.simulated, "one size")
}

fn extremes<T: Real>(it: &Subject) -> Result<Verdict> {
    let is_reduced = it.simulated || !it.full;
    let (longest, widest) = match (it.simulated, it.full) {
        (true, _) => (130, 12),
        (false, false) => (4096, 70),
        (false, true) => (4096, 4096),
    };
    let sizes =
        [(longest, 1, 1), (longest, 2, 3), (widest, 32, 32), (40, 0, 0), (40, 32, 0), (40, 0, 32)];
    for (turn, (n, lower, upper)) in sizes.into_iter().enumerate() {
        let draw = Draw::sized(BandSolve, Kind::Random, Dims::band(n, lower, upper), 1);
        let form = Form::all([Packed, ColumnMajor, StructOfArrays][turn % 3]);
        it.check_draw::<T>(Draw { nrhs: 1 + turn % 2, ..draw }, form, None)?;
    }
    passed(is_reduced, format!("n to {longest}, and to {widest} for the widest band"))
}

//! Band systems that solvers are known to get wrong, and the extremes of their sizes.

use anyhow::Result;
use lanesolve_ops::Op::*;
use lanesolve_ops::Role::{Pivots, X};
use lanesolve_ops::{Dims, Flags};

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

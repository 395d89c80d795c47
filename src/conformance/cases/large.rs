//! Inputs whose counts and offsets pass the limits of a grid's dimension or a 32-bit index. Their
//! answers are exact.

use anyhow::Result;
use lanesolve_ops::Op::{Solve, SolveOne};
use lanesolve_ops::Role::{B, X};
use memmap2::MmapOptions;

use crate::conformance::call::Form;
use crate::conformance::case::{Table, Verdict, passed, skipped};
use crate::conformance::draw::{Draw, given};
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Real, expect_bits, narrowed};
use crate::conformance::subject::Subject;
use crate::{Layout, Solver, View, ViewMut};

pub(super) fn cases<T: Real>() -> Table {
    vec![("hard/many-systems", many_systems::<T>), ("hard/many-sides", many_sides::<T>)]
}

fn many_systems<T: Real>(it: &Subject) -> Result<Verdict> {
    let systems = if it.is_quick_simulation() { 257 } else { 65_537 };
    let a = narrowed::<T>(&[2.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 2.0]).repeat(systems);
    let times = |factor| Vec::from_iter((0..3 * systems).map(|at| T::of((at / 3) as f64 * factor)));
    let answer = it.answer(&given(Solve, 3, &a, &times(1.0)), Form::PACKED, None)?;
    expect_bits("status", answer.status(), "the case", &vec![0; systems])?;
    expect_bits("x", &answer[X], "the case", &times(0.5))?;
    passed(it.is_quick_simulation(), format!("{systems} systems instead of 65,537"))
}

fn many_sides<T: Real>(it: &Subject) -> Result<Verdict> {
    let nrhs = if it.simulated { 57 } else { 524_281 };
    let row = |factor: f64| (1..=nrhs).map(move |j| T::of(f64::from(j) * factor));
    let (a, b) = (narrowed(&[0.0, 2.0, 4.0, 0.0]), Vec::from_iter(row(6.0).chain(row(4.0))));
    let answer = it.answer(&given(Solve, 2, &a, &b), Form::PACKED, None)?;
    expect_bits("status", answer.status(), "the case", &[0])?;
    expect_bits("x", &answer[X], "the case", &Vec::from_iter(row(1.0).chain(row(3.0))))?;
    passed(it.simulated, format!("{nrhs} right-hand sides instead of 524,281"))
}

/// Three 3 x 3 systems are factored where they lie and then used, with each axis in turn reaching
/// past 2³¹ and 2³² elements. Only the pages that hold an entry are touched.
pub(super) fn far_offsets(it: &Subject) -> Result<Verdict> {
    const FAR: usize = (1 << 31) + 16;
    const LEN: usize = 2 * FAR + 9;
    let unavailable =
        |error: &dyn std::error::Error| skipped(format!("it needs 16 GiB of addresses: {error}"));
    let mut map = match MmapOptions::new().len(LEN * size_of::<f32>()).no_reserve_swap().map_anon()
    {
        Ok(map) => map,
        Err(error) => return unavailable(&error),
    };
    let host: &mut [f32] = bytemuck::cast_slice_mut(&mut map);
    let mut buffer = match (!it.device.is_host()).then(|| it.device.buffer(LEN)).transpose() {
        Err(error @ lanesolve_runtime::Error::OutOfMemory { .. }) => return unavailable(&error),
        buffer => buffer?,
    };

    let batch = Draw::new(SolveOne, Kind::Random, 3, 3).batch::<f32>();
    let expected = it.check(&batch, Form::PACKED)?;
    let solver = Solver::with_device(3, &it.device)?;
    for [system, row, column] in [[FAR, 3, 1], [3, FAR, 1], [3, 1, FAR]] {
        let layout = Layout::new(3, 3, 3).strided(system as isize, row as isize, column as isize);
        for (at, &entry) in batch.matrices.iter().enumerate() {
            let place = at / 9 * system + at / 3 % 3 * row + at % 3 * column;
            host[place] = entry;
            if let Some(buffer) = &mut buffer {
                it.stream.upload(&[entry], buffer.span_mut(place..=place)?)?;
            }
        }
        let memories = [Some(ViewMut::from(&mut *host)), buffer.as_mut().map(ViewMut::from)];
        for memory in memories.into_iter().flatten() {
            let mut lu = ViewMut::new(memory, layout)?;
            let (mut pivots, mut x, mut status) = ([0; 9], [0.0; 9], [0; 3]);
            solver.factor_in_place(&mut lu, &mut pivots, &mut status)?;
            solver.substitute(View::from(&lu), &pivots, &batch.inputs[B], &mut x, &mut status)?;
            expect_bits("x", &x, "the packed batch", &expected[X])?;
        }
    }
    Ok(Verdict::Passed)
}

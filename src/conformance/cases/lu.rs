//! Small inputs that batched LU solvers are known to get wrong. Each passes the oracle like any
//! other batch, and must also give the answer that is written here.

use anyhow::{Result, ensure};
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::Role::{A, B, Pivots, Status, X};
use lanesolve_ops::{Dims, Flags};

use crate::Solver;
use crate::conformance::arrangement::Arrangement::Shared;
use crate::conformance::batch::Operands;
use crate::conformance::call::{Form, Memory};
use crate::conformance::case::{Table, Verdict, skipped};
use crate::conformance::draw::{Draw, given, given_as};
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Real, expect_bits, expect_near, narrowed};
use crate::conformance::subject::Subject;
use crate::conformance::task::Task;

pub(super) fn cases<T: Real>() -> Table {
    vec![
        ("hard/zero-diagonal", zero_diagonal::<T>),
        ("hard/singular-neighbour", singular_neighbour::<T>),
        ("hard/last-pivot-zero", last_pivot_zero::<T>),
        ("hard/equal-rows", equal_rows::<T>),
        ("hard/hidden-singularity", hidden_singularity::<T>),
        ("hard/not-finite", not_finite::<T>),
        ("hard/subnormal", subnormal::<T>),
        ("hard/tiny-exchange", tiny_exchange::<T>),
        ("hard/pivot-in-last-row", pivot_in_last_row::<T>),
        ("hard/shared-operand", shared_operand::<T>),
        ("hard/bad-pivots", bad_pivots::<T>),
        ("hard/complex-division", complex_division::<T>),
        ("hard/two-streams", two_streams::<T>),
        ("hard/status-on-device", status_on_device::<T>),
    ]
}

const IDENTITY: [f64; 4] = [1.0, 0.0, 0.0, 1.0];

fn answer<T: Real>(it: &Subject, op: Op, n: usize, a: &[f64], b: &[f64]) -> Result<Operands<T>> {
    it.check(&given(op, n, &narrowed(a), &narrowed(b)), Form::PACKED)
}

/// `x` may be two roundings off, and NaN stands for the canonical one.
fn expect<T: Real>(answer: &Operands<T>, status: &[i32], x: &[f64]) -> Result<Verdict> {
    expect_bits("status", answer.status(), "the case", status)?;
    ensure!(answer[X].len() == x.len(), "the result has {} entries", answer[X].len());
    for (&found, &x) in answer[X].iter().zip(x) {
        match x.is_nan() {
            true => expect_bits("x", &[found], "the case", &[T::nan()])?,
            false => expect_near("x", found, x, 2.0 * T::epsilon().wide() * x.abs())?,
        }
    }
    Ok(Verdict::Passed)
}

/// b / a, where |a|² or its reciprocal is out of range.
fn complex_division<T: Real>(it: &Subject) -> Result<Verdict> {
    if !cfg!(feature = "complex") {
        return skipped("this build has no complex kernels");
    }
    let (most, least) = (T::max_value().wide(), T::min_positive_value().wide());
    let large = if most > 1e300 { 1e300 } else { 1e30 };
    for (a, b, x) in [
        ([large, large], [1.0, 0.0], [0.5 / large, -0.5 / large]),
        ([most, most], [most, 0.0], [0.5, -0.5]),
        ([0.0, least / 1024.0], [least, least], [1024.0, -1024.0]),
        ([least, -least], [1.0, 0.0], [0.5 / least, 0.5 / least]),
    ] {
        let task = Task { op: Solve, is_complex: true };
        let batch =
            given_as::<T>(task, Flags::empty(), Dims::square(1, 0), &narrowed(&a), &narrowed(&b));
        expect(&it.check(&batch, Form::PACKED)?, &[0], &x)?;
    }
    Ok(Verdict::Passed)
}

fn zero_diagonal<T: Real>(it: &Subject) -> Result<Verdict> {
    let answer = answer::<T>(it, Solve, 2, &[0.0, 2.0, -3.0, 0.0], &[1.0, -4.0])?;
    expect(&answer, &[0], &[4.0 / 3.0, 0.5])
}

fn singular_neighbour<T: Real>(it: &Subject) -> Result<Verdict> {
    let answer = answer::<T>(it, Solve, 2, &[IDENTITY, [0.0; 4], IDENTITY].concat(), &[1.0; 6])?;
    expect(&answer, &[0, 1, 0], &[1.0, 1.0, f64::NAN, f64::NAN, 1.0, 1.0])
}

/// diag(1, 1, 0) among identities: alone, and at each edge of a block.
fn last_pivot_zero<T: Real>(it: &Subject) -> Result<Verdict> {
    let block = it.block_systems::<T>(SolveOne.into(), 3)?;
    let places = if it.simulated { vec![block - 1, block] } else { (0..=block).collect() };
    for (place, systems) in places.into_iter().map(|at| (at, block + 1)).chain([(0, 1)]) {
        let mut a = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0].repeat(systems);
        let (mut status, mut det) = (vec![0; systems], vec![1.0; systems]);
        let (b, mut x) = (vec![1.0; 3 * systems], vec![1.0; 3 * systems]);
        (a[9 * place + 8], status[place], det[place]) = (0.0, 3, 0.0);
        x[3 * place..][..3].fill(f64::NAN);
        expect(&answer::<T>(it, Solve, 3, &a, &b)?, &status, &x)?;
        expect(&answer::<T>(it, Determinant, 3, &a, &[])?, &status, &det)?;
        expect_bits("status", answer::<T>(it, Factor, 3, &a, &[])?.status(), "the case", &status)?;
    }
    Ok(Verdict::Passed)
}

fn equal_rows<T: Real>(it: &Subject) -> Result<Verdict> {
    expect(&answer::<T>(it, Inverse, 2, &[1.0; 4], &[])?, &[2], &[f64::NAN; 4])?;
    expect(&answer::<T>(it, Solve, 2, &[1.0; 4], &[1.0, 2.0])?, &[2], &[f64::NAN; 2])
}

fn hidden_singularity<T: Real>(it: &Subject) -> Result<Verdict> {
    let a = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
    let rcond = answer::<T>(it, Rcond, 3, &a, &[])?[X][0];
    ensure!((T::zero()..T::epsilon()).contains(&rcond), "rcond is {rcond:e}");
    Ok(Verdict::Passed)
}

/// Every other system is spoilt: by one NaN, by NaN throughout, by an infinity, and by a NaN in b.
fn not_finite<T: Real>(it: &Subject) -> Result<Verdict> {
    for place in (0..64).step_by(if it.simulated { 49 } else { 1 }) {
        let random = Draw::new(SolveOne, Kind::Random, 8, 9).batch::<T>();
        let (mut a, mut b) = (random.matrices, random.inputs[B].clone());
        a[64 + place] = T::nan();
        a[3 * 64..][..64].fill(T::nan());
        a[5 * 64 + place] = T::infinity();
        b[7 * 8 + place % 8] = T::nan();
        it.check(&given(Factor, 8, &a, &[]), Form::PACKED)?;
        let answer = it.check(&given(Solve, 8, &a, &b), Form::PACKED)?;
        expect_bits("status", answer.status(), "the case", &[0, -1, 0, -1, 0, -1, 0, -1, 0])?;
    }
    Ok(Verdict::Passed)
}

fn subnormal<T: Real>(it: &Subject) -> Result<Verdict> {
    let scale = if size_of::<T>() == 8 { (-1030f64).exp2() } else { (-135f64).exp2() };
    let (a, b) = ([2.0, 1.0, 1.0, 3.0].map(|a| a * scale), [4.0, 7.0].map(|b| b * scale));
    expect(&answer::<T>(it, Solve, 2, &a, &b)?, &[0], &[1.0, 2.0])
}

fn tiny_exchange<T: Real>(it: &Subject) -> Result<Verdict> {
    let a = if size_of::<T>() == 8 { 1e-306 } else { 1e-36 };
    let answer = answer::<T>(it, Factor, 2, &[0.0, a, a, 0.0], &[])?;
    expect_bits("pivots", answer.pivots(), "the case", &[2, 2])?;
    expect(&answer, &[0], &[a, 0.0, 0.0, a])
}

fn pivot_in_last_row<T: Real>(it: &Subject) -> Result<Verdict> {
    let mut a: Vec<f64> = (0..25).map(|at| f64::from(at % 6 == 0)).collect();
    (a[0], a[20]) = (1e-9, 1.0);
    let answer = answer::<T>(it, Factor, 5, &a, &[])?;
    ensure!(answer.pivots()[0] == 5, "the first pivot is in row {}", answer.pivots()[0]);
    Ok(Verdict::Passed)
}

/// Two systems share B, and then two share A.
fn shared_operand<T: Real>(it: &Subject) -> Result<Verdict> {
    let twice = IDENTITY.map(|entry| 2.0 * entry);
    for (role, a, b) in [(B, IDENTITY, [2.0, 4.0, 2.0, 4.0]), (A, twice, [4.0, 8.0, 2.0, 4.0])] {
        let batch = given::<T>(Solve, 2, &narrowed(&[a, twice].concat()), &narrowed(&b));
        for on_device in [false, true] {
            let mut form = Form { on_device, ..Form::PACKED };
            form.arrangements[role as usize] = Shared;
            expect(&it.check(&batch, form)?, &[0, 0], &[2.0, 4.0, 1.0, 2.0])?;
        }
    }
    Ok(Verdict::Passed)
}

/// Every other system has a pivot index out of range. That of step k is from k to n.
fn bad_pivots<T: Real>(it: &Subject) -> Result<Verdict> {
    for (op, n) in [(Substitute, 3), (Substitute, 9), (SubstituteTransposed, 3)] {
        let bad = [0, n as i32 + 1, 2, -1, i32::MAX, i32::MIN];
        let mut batch = Draw { nrhs: 1, ..Draw::new(op, Kind::Random, n, 12) }.batch::<T>();
        batch.distinct = batch.inputs.systems;
        let pivots = &mut batch.inputs.integers[Pivots as usize];
        (0..bad.len()).for_each(|i| pivots[2 * i * n + i % n] = bad[i]);
        let answer = it.check(&batch, Form { on_device: true, ..Form::PACKED })?;
        expect_bits("status", answer.status(), "the case", &[-1, 0].repeat(bad.len()))?;
    }
    Ok(Verdict::Passed)
}

/// The same buffers are filled on one stream and solved on another, round after round.
fn two_streams<T: Real>(it: &Subject) -> Result<Verdict> {
    let (device, solving) = (&it.device, &it.stream);
    let (filling, solver) = (device.stream()?, Solver::<T>::with_device(1, device)?);
    let systems = if it.simulated { 5 } else { 1 << 16 };
    let (mut a, mut b) = (device.buffer(systems)?, device.buffer(systems)?);
    let mut solutions = Vec::new();
    for round in 1..=8 {
        let (mut x, mut status) = (device.buffer(systems)?, device.buffer(systems)?);
        filling.fill(&mut a, T::of(2.0))?;
        filling.fill(&mut b, T::of(f64::from(2 * round)))?;
        solver.on(solving).solve(&a, &b, &mut x, &mut status)?;
        solutions.push((x, status));
    }
    for (round, (x, _)) in (1..).zip(solutions) {
        expect_bits("x", &filling.load(x)?, "the case", &[T::of(round.into())].repeat(systems))?;
    }
    Ok(Verdict::Passed)
}

/// Factors and substitutes on a stream, and looks at neither status until the end.
fn status_on_device<T: Real>(it: &Subject) -> Result<Verdict> {
    let (stream, solver) = (&it.stream, Solver::<T>::with_device(2, &it.device)?);
    let mut lu = stream.store(&narrowed::<T>(&[[2.0, 1.0, 1.0, 3.0], [1.0; 4]].concat()))?;
    let mut x = stream.store(&narrowed::<T>(&[4.0, 7.0, 1.0, 1.0]))?;
    let [mut pivots, mut first, mut second] =
        [it.device.buffer(4)?, it.device.buffer(2)?, it.device.buffer(2)?];
    solver.on(stream).factor_in_place(&mut lu, &mut pivots, &mut first)?;
    solver.on(stream).substitute_in_place(&lu, &pivots, &mut x, &mut second)?;
    expect_bits("the first status", &stream.load(first)?, "the case", &[0, 2])?;
    let mut answer = Operands::default();
    (answer[X], answer.integers[Status as usize]) = (stream.load(x)?, stream.load(second)?);
    expect(&answer, &[0, 2], &[1.0, 2.0, f64::NAN, f64::NAN])
}

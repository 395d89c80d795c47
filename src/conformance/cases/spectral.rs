//! Inputs that batched eigensolvers and SVDs are known to get wrong, and seeded matrices with the
//! spectra that trouble them. Each passes the oracle like any other batch, and must also give the
//! answer that is written here.

use anyhow::{Result, ensure};
use fastrand::Rng;
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::Role::{X, Y};
use lanesolve_ops::{Flags, Method};
use num_complex::Complex64;

use crate::conformance::batch::{Batch, Operands};
use crate::conformance::call::Form;
use crate::conformance::case::{Table, Verdict, passed, skipped};
use crate::conformance::draw::{Draw, unprepared};
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Real, expect_bits, expect_near, narrowed};
use crate::conformance::oracle::dense::Dense;
use crate::conformance::subject::Subject;
use crate::conformance::task::Task;

pub(super) fn cases<T: Real>() -> Table {
    let mut table: Table = Vec::new();
    if cfg!(feature = "eigh") {
        table.push(("eigh/repeated-values", repeated_eigenvalues::<T>));
        table.push(("eigh/complex-diagonal", complex_diagonal::<T>));
        table.push(("eigh/spectra", |it| spectra::<T>(it, Eigh, Eigvalsh)));
        table.push(("eigh/not-finite", |it| not_finite::<T>(it, Method::Eigh)));
    }
    if cfg!(feature = "svd") {
        table.push(("svd/repeated-values", repeated_singular_values::<T>));
        table.push(("svd/spectra", |it| spectra::<T>(it, SvdFull, Svdvals)));
        table.push(("svd/not-finite", |it| not_finite::<T>(it, Method::Svd)));
        table.push(("svd/cutoff", cutoff::<T>));
        table.push(("svd/proper-rotation", proper_rotation::<T>));
    }
    table
}

fn square<T: Real>(op: Op, n: usize, a: &[f64]) -> Batch<T> {
    unprepared(op.into(), Flags::empty(), [n, n], &narrowed(a), &[])
}

fn answer<T: Real>(it: &Subject, op: Op, n: usize, a: &[f64]) -> Result<Operands<T>> {
    it.check(&square(op, n, a), Form::PACKED)
}

/// Fails unless each entry is within so many ε of the case's.
fn expect_all<T: Real>(what: &str, found: &[T], expected: &[f64], ulps: f64) -> Result<()> {
    ensure!(found.len() == expected.len(), "{what} has {} entries", found.len());
    let slack = ulps * T::epsilon().wide();
    found.iter().zip(expected).try_for_each(|(&found, &it)| expect_near(what, found, it, slack))
}

fn diagonal(entries: [f64; 3]) -> Vec<f64> {
    (0..9).map(|at| if at % 4 == 0 { entries[at / 4] } else { 0.0 }).collect()
}

fn repeated_eigenvalues<T: Real>(it: &Subject) -> Result<Verdict> {
    for values in [[1.0; 3], [0.0, 0.0, 1.0], [0.0; 3], [-1e-20, 1e-30, 3.0]] {
        let answer = answer::<T>(it, Eigh, 3, &diagonal(values))?;
        expect_bits("the values", &answer[X], "the case", &narrowed(&values))?;
        expect_bits("the vectors", &answer[Y], "the case", &narrowed(&diagonal([1.0; 3])))?;
    }
    Ok(Verdict::Passed)
}

fn complex_diagonal<T: Real>(it: &Subject) -> Result<Verdict> {
    if !cfg!(feature = "complex") {
        return skipped("this build has no complex kernels");
    }
    let a = narrowed::<T>(&[1.0, 1.0, 1.0, 0.0, 1.0, 0.0, 2.0, -1.0]);
    let batch = unprepared(Task { op: Eigh, is_complex: true }, Flags::empty(), [2, 2], &a, &[]);
    let values = [0.381_966_011_250_105_2, 2.618_033_988_749_895];
    expect_all("a value", &it.check(&batch, Form::PACKED)?[X], &values, 4.0)?;
    Ok(Verdict::Passed)
}

fn repeated_singular_values<T: Real>(it: &Subject) -> Result<Verdict> {
    let a =
        [[0.0, -1.0, 1.0, 0.0], [1.0, 0.0, 0.0, -1.0], [2.0, 0.0, 0.0, 2.0], [1.0, 2.0, 2.0, 4.0]];
    let values = [1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 5.0, 0.0];
    expect_all("a value", &answer::<T>(it, Svd, 2, &a.concat())?[X], &values, 8.0)?;

    let a = [1.0001, 2e-4, 0.0, 0.0, 0.9999, 1e-4, 1e-4, 0.0, 1.0];
    let values = [1.000_167_300_824_940_3, 0.999_979_668_463_113_6, 0.999_853_045_712_696_1];
    expect_all("a value", &answer::<T>(it, Svd, 3, &a)?[X], &values, 8.0)?;
    Ok(Verdict::Passed)
}

/// The last matrix is finite, but its largest value is not.
fn not_finite<T: Real>(it: &Subject, method: Method) -> Result<Verdict> {
    let (infinity, most) = (f64::INFINITY, T::max_value().wide());
    let a = [[550.0, 1.0, infinity, infinity], [1.0, 0.0, f64::NAN, 1.0], [1.0; 4], [most; 4]];
    for &op in method.ops() {
        let answer = answer::<T>(it, op, 2, &a.concat())?;
        let last = if matches!(op, Pinv | Polar) { answer.status()[3] } else { -1 };
        expect_bits("status", answer.status(), "the case", &[-1, -1, 0, last])?;
    }
    Ok(Verdict::Passed)
}

fn cutoff<T: Real>(it: &Subject) -> Result<Verdict> {
    let inverse = [-23.0, -6.0, 11.0, -2.0, 0.0, 2.0, 19.0, 6.0, -7.0].map(|it| it / 36.0);
    let of_rank_two = answer::<T>(it, Pinv, 3, &Vec::from_iter((1..10).map(f64::from)))?;
    expect_all("an entry", &of_rank_two[X], &inverse, 30.0)?;
    expect_all("an entry", &answer::<T>(it, Pinv, 3, &[0.0; 9])?[X], &[0.0; 9], 0.0)?;

    let batch = square::<T>(Pinv, 3, &diagonal([8.0, 1.0, 2.0]));
    for (tolerance, inverse) in [(0.124, [0.125, 1.0, 0.5]), (0.125, [0.125, 0.0, 0.5])] {
        let answer = it.check(&Batch { tolerance, ..batch.clone() }, Form::PACKED)?;
        expect_all("an entry", &answer[X], &diagonal(inverse), 0.0)?;
    }
    Ok(Verdict::Passed)
}

fn proper_rotation<T: Real>(it: &Subject) -> Result<Verdict> {
    let batch = square::<T>(Polar, 3, &diagonal([3.0, 2.0, -1.0]));
    for (flags, last) in [(Flags::empty(), -1.0), (Flags::PROPER, 1.0)] {
        let answer = it.check(&Batch { flags, ..batch.clone() }, Form::PACKED)?;
        expect_all("the rotation", &answer[X], &diagonal([1.0, 1.0, last]), 0.0)?;
        expect_all("the stretch", &answer[Y], &diagonal([3.0, 2.0, -last]), 0.0)?;
    }
    for n in [1, 2, 3, 4, 7] {
        let draw =
            Draw { m: n, ..Draw::new(Polar, Kind::Mixed, n, if it.simulated { 7 } else { 37 }) };
        it.check_draw::<T>(draw.with(Flags::PROPER), Form::PACKED, None)?;
    }
    Ok(Verdict::Passed)
}

/// Value j of n in each kind of spectrum, where ε is the precision.
const SPECTRA: [fn(f64, f64, f64) -> f64; 8] = [
    |_, _, _| 1.0,
    |j, _, _| 1.0 + (j / 2.0).floor(),
    |j, _, eps| 1.0 + j * eps,
    |j, _, eps| 1.0 + j * eps.sqrt(),
    |j, n, eps| eps.powf(j / (n - 1.0)),
    |j, n, eps| eps.powf(3.0 * j / (n - 1.0)),
    |j, _, _| f64::from(j == 0.0),
    |j, _, _| (j % 3.0) - 1.0,
];

/// Repeated, clustered, graded and zero values, at ordinary sizes and at both ends of the range. They
/// share vectors and warps, so each system also waits for neighbours that converge later.
fn spectra<T: Real>(it: &Subject, op: Op, values_only: Op) -> Result<Verdict> {
    let (orders, rounds): (&[usize], _) = match (it.simulated, it.full) {
        (true, false) => (&[3], 1),
        (true, true) => (&[2, 3, 4, 7], 1),
        (false, false) => (&[2, 3, 4, 7, 12], 3),
        (false, true) => (&[2, 3, 4, 5, 7, 12, 20], 9),
    };
    let scales = [1.0, T::max_value().wide() / 64.0, T::min_positive_value().wide()];
    let tasks = it.tasks(true).into_iter().filter(|task| task.op == op);
    for (task, &n) in tasks.flat_map(|task| orders.iter().map(move |n| (task, n))) {
        let (mut rng, mut a) = (Rng::with_seed(n as u64), Vec::new());
        let m = if n > 4 { task.size(n).m } else { n };
        for (system, spectrum) in SPECTRA.iter().cycle().take(rounds * SPECTRA.len()).enumerate() {
            let u = unitary(m, task.is_complex, &mut rng);
            let v = if op == Eigh { u.clone() } else { unitary(n, task.is_complex, &mut rng) };
            let value = |j| spectrum(j as f64, m.min(n) as f64, T::epsilon().wide());
            let middle = Dense::from_fn([m, n], |i, j| (f64::from(i == j) * value(j)).into());
            let mut matrix = &(&u * &middle) * &v.adjoint();
            matrix.entries.iter_mut().for_each(|entry| *entry *= scales[system % scales.len()]);
            a.extend(matrix.values::<T>(task.is_complex));
        }
        let batch = unprepared(task, Flags::empty(), [m, n], &a, &[]);
        let whole = it.check(&batch, Form::PACKED)?;
        expect_bits("status", whole.status(), "the case", &vec![0; batch.inputs.systems])?;
        let alone = it.answer(&Batch { op: values_only, ..batch.clone() }, Form::PACKED, None)?;
        expect_bits("values", &alone[X], "the call with vectors", &whole[X])?;
        for s in (0..batch.inputs.systems).take_while(|_| !it.simulated) {
            let (alone, among) =
                (it.answer(&batch.select(s..s + 1), Form::PACKED, None)?, whole.select(s..s + 1));
            expect_bits(
                "a lone system",
                &alone.reals.concat(),
                "its batch",
                &among.reals.concat(),
            )?;
        }
    }
    passed(it.simulated || !it.full, format!("n = {orders:?}"))
}

/// The product of two random reflections.
fn unitary(n: usize, is_complex: bool, rng: &mut Rng) -> Dense {
    let mut reflection = || {
        let entry = |_| Complex64::new(rng.f64() - 0.5, f64::from(is_complex) * (rng.f64() - 0.5));
        let v = Vec::from_iter((0..n).map(entry));
        let weight = 2.0 / v.iter().map(Complex64::norm_sqr).sum::<f64>();
        Dense::from_fn([n, n], |i, j| f64::from(i == j) - v[i] * v[j].conj() * weight)
    };
    &reflection() * &reflection()
}

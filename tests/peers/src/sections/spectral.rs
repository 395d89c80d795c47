//! Eigenvectors and singular vectors in `f64`, against Eigen, LAPACK and faer.

use std::array::from_fn;
use std::time::Instant;

use anyhow::{Context, Result};
use lanesolve::internals::ops::{Dims, Op, Role, Scalar};
use lanesolve::{Layout, Solver, Triangle, ViewMut};

use crate::Real;
use crate::bench::{Bench, Lead};
use crate::contest::{Turn, take_turns};
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Check, Row, Table};
use crate::rivalry::{Rival, Rivalry, Work};

pub fn tables<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    if T::NAME != "f64" {
        return Ok(Vec::new());
    }
    let eigh: &[_] =
        &[("Eigen", "iterative_eigh"), ("syev", "syev"), ("syevd", "syevd"), ("faer", "faer_eigh")];
    let svd: &[_] =
        &[("Eigen", "jacobi_svd"), ("gesvd", "gesvd"), ("gesdd", "gesdd"), ("faer", "faer_svd")];
    let mut tables = Vec::new();
    for (id, title, op, rivals) in
        [("eigh", "Eigenvalues and vectors", Op::Eigh, eigh), ("svd", "SVD", Op::Svd, svd)]
    {
        let (rivals, entry) = (("spectral", rivals), |_, _, _, random| random);
        let rivalry = Rivalry { op, is_complex: false, rivals, entry, compared: Role::X };
        let row = |bench: &mut Bench<T>, n| rivalry.row(bench, Dims::square(n, 1), target(n));
        tables.push(bench.table(id, title, [2, 3, 4, 8, 16, 32, 64], row)?);
    }
    for (id, title, has_close_values) in [
        ("closed-form", "Eigenvectors against Eigen's closed form", false),
        ("closed-form-close", "The same where two values nearly meet", true),
    ] {
        tables.push(bench.table(id, title, [3], |bench, _| closed_form(bench, has_close_values))?);
    }
    Ok(tables)
}

fn target(n: usize) -> Lead {
    let times = match n {
        ..=3 => 4.0,
        4 => 3.0,
        5..=8 => 2.0,
        _ => 1.0,
    };
    // Being near the speed of memory excuses nothing here.
    Lead { times, passes: 0.0 }
}

/// By columns.
type Matrix = [[f64; 3]; 3];

/// The time and the worst error of 3 x 3 eigensolvers, on systems that are in cache.
fn closed_form<T: Real>(bench: &Bench<T>, has_close_values: bool) -> Result<Row> {
    const SYSTEMS: usize = 20_000;
    let library = bench.peers.cpp("spectral", &["eigen3", "openblas"])?;
    let rival = |export| {
        // SAFETY: `EXPORT` in spectral.cpp gives an export this type.
        let find: extern "C" fn(u32, usize, usize) -> Option<Rival> =
            unsafe { library.export(export) }?;
        find(Scalar::F64 as u32, 3, 3).context("a rival lacks order 3").map(Some)
    };
    let ways = [
        ("lanesolve", None),
        ("Eigen's closed form", rival("direct_eigh")?),
        ("Eigen", rival("iterative_eigh")?),
    ];
    let (solver, mut rng) = (Solver::with_device(3, &bench.device)?, fastrand::Rng::with_seed(0));
    let mut a = Vec::from_iter((0..SYSTEMS).map(|_| draw(&mut rng, has_close_values)));
    let (mut values, mut vectors) = (vec![[0.0; 3]; SYSTEMS], a.clone());
    let mut status = vec![0; SYSTEMS];

    let scores = take_turns(&ways, bench.rounds(), |&way| {
        let (x, y) = (values.as_flattened_mut(), vectors.as_flattened_mut().as_flattened_mut());
        let (matrices, start) = (a.as_flattened_mut().as_flattened_mut(), Instant::now());
        if let Some(rival) = way {
            let mut operands = [std::ptr::null_mut(); Role::ALL.len()];
            for (role, operand) in [(Role::A, matrices), (Role::X, x), (Role::Y, y)] {
                operands[role as usize] = operand.as_mut_ptr().cast();
            }
            // SAFETY: these are the operands of `Eigh`.
            unsafe { rival(&Work { m: 3, n: 3, systems: SYSTEMS, operands }) };
        } else {
            let y = ViewMut::new(y, Layout::new(SYSTEMS, 3, 3).column_major())?;
            solver.eigh(Triangle::Lower, &*matrices, x, y, &mut status[..])?;
        }
        let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / SYSTEMS as f64;
        let errors = (0..SYSTEMS).map(|s| error(&a[s], &values[s], &vectors[s]));
        Ok(Turn { nanoseconds, error: errors.max_by(f64::total_cmp) })
    })?;
    let [ours, theirs] = [0, 1].map(|at| scores[at].error.unwrap_or(f64::NAN));
    let checks = vec![
        Check::new("Speed-up", scores[0].lead(&scores[1..]), AtLeast(1.0)),
        Check::new("Our error in ε", ours, AtMost(30.0)),
        Check::new("The closed form's over ours", theirs / ours, AtLeast(1.0)),
    ];
    Ok(Row::new(3, &scores, checks))
}

/// Values from -1 to 1, in the basis of a random reflection. Close ones are 1 to 10⁻¹⁶ apart.
fn draw(rng: &mut fastrand::Rng, has_close_values: bool) -> Matrix {
    let [mut values, v] = [(); 2].map(|()| from_fn::<_, 3, _>(|_| 2.0 * rng.f64() - 1.0));
    if has_close_values {
        values[1] = values[0] + 10f64.powf(-16.0 * rng.f64());
    }
    let q: Matrix = from_fn(|i| from_fn(|j| f64::from(i == j) - 2.0 * v[i] * v[j] / dot(&v, &v)));
    from_fn(|i| from_fn(|j| dot(&from_fn(|p| q[i][p] * q[j][p]), &values)))
}

/// The largest entry of A V - V Λ over the largest value, or of Vᵀ V - I, in machine epsilons.
fn error(a: &Matrix, values: &[f64; 3], vectors: &Matrix) -> f64 {
    let size = values[0].abs().max(values[2].abs());
    let of_entry = |(i, j): (usize, usize)| {
        let residual = (dot(&a[i], &vectors[j]) - values[j] * vectors[j][i]) / size;
        [residual, dot(&vectors[i], &vectors[j]) - f64::from(i == j)]
    };
    let errors = (0..9).map(|at| (at / 3, at % 3)).flat_map(of_entry);
    errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or_default() / f64::EPSILON
}

fn dot(a: &[f64; 3], b: &[f64; 3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

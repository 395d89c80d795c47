//! An iteration that does not converge gives a status. No known matrix does that, so these tests
//! lower the limit on sweeps in the catalogue's own PTX, and run it on a simulated GPU.

#![cfg(all(target_os = "linux", feature = "eigh", feature = "svd", feature = "lstsq"))]

use lanesolve::{Result, Solver, Triangle};
use lanesolve_sim::{Probe, Sim};

const SYSTEMS: usize = 6;
/// One lane takes a matrix of the first order, and a group one of the second.
const ORDERS: [usize; 2] = [4, 7];

/// Fills a matrix and a vector for each system, and the statuses.
type Method = fn(&Solver<f64>, &[f64], [&mut [f64]; 2], &mut [i32]) -> Result<()>;

/// The even systems are diagonal, and need no sweep. The odd ones are dense, and two of their rows
/// are equal, so that least squares iterates too.
fn matrices(n: usize) -> Vec<f64> {
    let entry = |system: usize, i: usize, j: usize| match system % 2 {
        0 => f64::from(i == j) * (system + i) as f64,
        _ => (((i.max(1) + system) * (j.max(1) + system)) as f64).sin(),
    };
    Vec::from_iter((0..SYSTEMS * n * n).map(|at| entry(at / (n * n), at / n % n, at % n)))
}

/// Each system's status and results.
fn run(method: Method, selector: &str, n: usize) -> Vec<(i32, Vec<f64>)> {
    let solver = Solver::with_device(n, &lanesolve::open(selector).unwrap()).unwrap();
    let (mut square, mut column) = (vec![0.0; SYSTEMS * n * n], vec![0.0; SYSTEMS * n]);
    let mut status = [0; SYSTEMS];
    method(&solver, &matrices(n), [&mut square, &mut column], &mut status).unwrap();
    let results = square.chunks(n * n).zip(column.chunks(n)).map(|(a, b)| [a, b].concat());
    status.into_iter().zip(results).collect()
}

/// Makes each loop with this limit stop after one sweep. LLVM may count from the second.
fn with_one_sweep(ptx: &str, limit: u32) -> String {
    let edit = |line: &str| match line.contains("setp.lt.u32") {
        true => {
            line.replace(&format!(" {limit};"), " 1;").replace(&format!(" {};", limit - 1), " 0;")
        }
        false => line.into(),
    };
    ptx.lines().map(edit).collect::<Vec<_>>().join("\n")
}

fn fails_only_the_dense_systems(limit: u32, method: Method) {
    Sim::new("sm_80").test(|| {
        Probe::edit_ptx(move |ptx| with_one_sweep(ptx, limit));
        for n in ORDERS {
            let (whole, cut_short) = (run(method, "host", n), run(method, "cuda", n));
            assert!(whole.iter().all(|(status, _)| *status == 0));
            for system in (0..SYSTEMS).step_by(2) {
                assert_eq!(cut_short[system], whole[system]);
                let (status, results) = &cut_short[system + 1];
                assert_eq!(*status, 1, "n = {n}");
                assert!(results.iter().all(|it| it.is_nan()), "{results:?}");
            }
        }
    });
}

#[test]
fn eigenvalues_that_do_not_converge_get_a_status() {
    fails_only_the_dense_systems(60, |solver, a, [vectors, values], status| {
        solver.eigh(Triangle::Lower, a, values, vectors, status)
    });
}

#[test]
fn singular_values_that_do_not_converge_get_a_status() {
    fails_only_the_dense_systems(60, |solver, a, [u, values], status| {
        solver.svd(a, u, values, &mut vec![0.0; a.len()], status)
    });
}

#[test]
fn least_squares_that_does_not_converge_gets_a_status() {
    fails_only_the_dense_systems(30, |solver, a, [x, residuals], status| {
        solver.least_squares(0.0, a, a, x, residuals, &mut [0; SYSTEMS], status)
    });
}

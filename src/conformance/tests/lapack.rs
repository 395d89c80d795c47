//! The system's LAPACK solves with our factors, and we solve with its own.

use std::ffi::c_char;

use lanesolve_ops::Op::SolveOne;
use lanesolve_ops::Role::B;
use libloading::Library;

use crate::conformance::draw::Draw;
use crate::conformance::matrices::Kind;
use crate::conformance::oracle::dense::THRESHOLD;
use crate::conformance::oracle::lu::textbook::backward_error;
use crate::{Layout, Solver, View, ViewMut};

type Getrf = unsafe extern "C" fn(&i32, &i32, *mut f64, &i32, *mut i32, &mut i32);
/// The last parameter is the length of the first, which Fortran passes unseen.
type Getrs = unsafe extern "C" fn(
    &c_char,
    &i32,
    &i32,
    *const f64,
    &i32,
    *const i32,
    *mut f64,
    &i32,
    &mut i32,
    usize,
);

#[test]
#[ignore = "needs liblapack.so.3 (Debian: libopenblas-dev)"]
fn factors_pass_to_and_from_lapack() {
    // OpenBLAS's threaded `dgetrf` recurses with half a megabyte for each level, which overflows
    // the stack of a test's own thread.
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    thread.spawn(exchange_factors).unwrap().join().unwrap();
}

fn exchange_factors() {
    // SAFETY: loading LAPACK does nothing unsound.
    let library = unsafe { Library::new("liblapack.so.3") }.unwrap();
    // Its threads may outlive the test.
    let library = Box::leak(Box::new(library));
    // SAFETY: these are the routines' types, with 32-bit integers.
    let (getrf, getrs): (Getrf, Getrs) =
        unsafe { (*library.get(b"dgetrf_").unwrap(), *library.get(b"dgetrs_").unwrap()) };

    for n in [1, 2, 3, 9, 16, 33, 100] {
        // Read by columns, `a` is the transpose of what `backward_error` reads.
        let batch = Draw::new(SolveOne, Kind::Random, n, 1).batch::<f64>();
        let (a, b) = (batch.matrices, batch.inputs[B].clone());
        let by_rows: Vec<f64> = (0..n * n).map(|at| a[at % n * n + at / n]).collect();
        let (solver, layout) = (Solver::new(n).unwrap(), Layout::new(1, n, n).column_major());
        let (order, mut info, mut status) = (n as i32, -1, [-1]);

        let (mut ours, mut our_pivots) = (a.clone(), vec![0; n]);
        let view = ViewMut::new(&mut ours, layout).unwrap();
        solver.factor_in_place(view, &mut our_pivots, &mut status).unwrap();
        let (mut theirs, mut their_pivots) = (a.clone(), vec![0; n]);
        let (lu, pivots) = (theirs.as_mut_ptr(), their_pivots.as_mut_ptr());
        // SAFETY: the matrix is n x n, and there are n pivots.
        unsafe { getrf(&order, &order, lu, &order, pivots, &mut info) };
        assert_eq!((status[0], info, &our_pivots), (0, 0, &their_pivots));

        for (transpose, matrix) in [(b'N' as c_char, &by_rows), (b'T' as c_char, &a)] {
            let (mut x, mut y) = (b.clone(), b.clone());
            let (lu, pivots, rhs) = (ours.as_ptr(), our_pivots.as_ptr(), x.as_mut_ptr());
            // SAFETY: as above, with one right-hand side of n entries.
            unsafe { getrs(&transpose, &order, &1, lu, &order, pivots, rhs, &order, &mut info, 1) };
            let lu = View::new(&theirs, layout).unwrap();
            match transpose as u8 {
                b'N' => solver.substitute_in_place(lu, &their_pivots, &mut y, &mut status),
                _ => solver.substitute_transposed_in_place(lu, &their_pivots, &mut y, &mut status),
            }
            .unwrap();
            let errors = [x, y].map(|x| backward_error(matrix, &x, &b));
            assert_eq!((status[0], info), (0, 0));
            assert!(errors.iter().all(|&error| error < THRESHOLD), "n = {n}: {errors:?}");
        }
    }
}

#[test]
#[cfg(feature = "band")]
#[ignore = "needs liblapack.so.3 (Debian: libopenblas-dev)"]
fn the_factors_of_a_band_are_lapacks() {
    type Gbtrf = unsafe extern "C" fn(&i32, &i32, &i32, &i32, *mut f64, &i32, *mut i32, &mut i32);
    // SAFETY: as in `exchange_factors`.
    let gbtrf: Gbtrf = unsafe {
        *Box::leak(Box::new(Library::new("liblapack.so.3").unwrap())).get(b"dgbtrf_").unwrap()
    };
    let mut rng = fastrand::Rng::with_seed(1);
    for (n, lower, upper) in [(1, 1, 1), (30, 1, 1), (30, 3, 2), (30, 0, 4), (5, 7, 0)] {
        let rows = 2 * lower + upper + 1;
        let is_inside =
            |at: usize| (lower + upper..lower + upper + n).contains(&(at % rows + at / rows));
        let band =
            Vec::from_iter((0..rows * n).map(|at| f64::from(is_inside(at)) * (rng.f64() + 0.1)));

        let (mut ours, mut our_pivots, mut status) = (band.clone(), vec![0; n], [-1]);
        let view = ViewMut::new(&mut ours, Layout::new(1, rows, n).column_major()).unwrap();
        let solver = Solver::banded(n, lower, upper, &crate::Options::new()).unwrap();
        solver.band_factor_in_place(view, &mut our_pivots, &mut status).unwrap();

        let (mut theirs, mut their_pivots, mut info) = (band, vec![0; n], -1);
        let [n, kl, ku, rows] = [n, lower, upper, rows].map(|it| it as i32);
        let (ab, pivots) = (theirs.as_mut_ptr(), their_pivots.as_mut_ptr());
        // SAFETY: the band has these sizes, and there are n pivots.
        unsafe { gbtrf(&n, &n, &kl, &ku, ab, &rows, pivots, &mut info) };
        assert_eq!((status[0], info, our_pivots), (0, 0, their_pivots));
        assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-12), "{n}, {kl}, {ku}");
    }
}

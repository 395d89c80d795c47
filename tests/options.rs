//! What `Options::check_pivots` and `Options::equilibrate` promise. The conformance suite holds
//! every other device and kernel to the bits that these tests see.

use lanesolve::{Options, Solver};

fn plain() -> Options {
    Options::new().device("host")
}

fn checking() -> Options {
    plain().check_pivots(true)
}

fn equilibrating() -> Options {
    plain().equilibrate(true)
}

/// Numbers from -1 to 1, the same in every run.
struct Uniform(u64);

impl Uniform {
    fn next(&mut self) -> f64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }

    fn take(&mut self, len: usize) -> Vec<f64> {
        (0..len).map(|_| self.next()).collect()
    }

    /// Matrices whose column at a random place is a combination of the next `terms`, or equals the
    /// next if `terms` is 0.
    fn dependent(&mut self, n: usize, terms: usize, systems: usize) -> Vec<f64> {
        let mut a = self.take(systems * n * n);
        for matrix in a.chunks_mut(n * n) {
            let column = (self.next().abs() * n as f64) as usize % n;
            let weights = if terms == 0 { vec![1.0] } else { self.take(terms) };
            for row in matrix.chunks_mut(n) {
                let term = |(k, weight): (usize, &f64)| weight * row[(column + 1 + k) % n];
                row[column] = weights.iter().enumerate().map(term).sum();
            }
        }
        a
    }

    /// Multiplies each row by `base` to a power from `-most` to `most`.
    fn scale_rows(&mut self, a: &[f64], n: usize, base: f64, most: f64) -> Vec<f64> {
        let scaled = |row: &[f64]| {
            let factor = base.powi((most * self.next()).round() as i32);
            Vec::from_iter(row.iter().map(|entry| entry * factor))
        };
        a.chunks(n).flat_map(scaled).collect()
    }
}

fn transposed(a: &[f64], n: usize) -> Vec<f64> {
    (0..a.len()).map(|at| a[at - at % (n * n) + at % n * n + at / n % n]).collect()
}

fn hilbert(n: usize) -> Vec<f64> {
    (0..n * n).map(|at| 1.0 / (at / n + at % n + 1) as f64).collect()
}

fn solve(options: &Options, n: usize, a: &[f64], b: &[f64]) -> (Vec<f64>, Vec<i32>) {
    let (mut x, mut status) = (b.to_vec(), vec![-9; b.len() / n]);
    Solver::with_options(n, options).unwrap().solve_in_place(a, &mut x, &mut status).unwrap();
    (x, status)
}

/// The statuses of a solve with the check on, in `f32` and in `f64`.
fn verdicts(n: usize, a: &[f64]) -> [Vec<i32>; 2] {
    let narrow = Vec::from_iter(a.iter().map(|&entry| entry as f32));
    let (mut x, mut status) = (vec![1.0; a.len() / n], vec![-9; a.len() / (n * n)]);
    let solver = Solver::with_options(n, &checking()).unwrap();
    solver.solve_in_place(&narrow, &mut x, &mut status).unwrap();
    [status, solve(&checking(), n, a, &vec![1.0; x.len()]).1]
}

fn percent_solved(status: &[i32]) -> f64 {
    100.0 * status.iter().filter(|&&it| it == 0).count() as f64 / status.len() as f64
}

/// Orders, with enough systems of each to tell 1% from 2%.
const SAMPLES: [(usize, usize); 7] =
    [(2, 4000), (3, 4000), (4, 4000), (5, 4000), (8, 2000), (16, 1000), (32, 400)];

#[test]
fn a_singular_matrix_that_rounding_hides_is_flagged_only_on_request() {
    let (a, b) = ([1.0, 3.0, 3.0, 9.0], [1.0, 1.0]);
    let (x, status) = solve(&plain(), 2, &a, &b);
    assert!(status == [0] && x[0].abs() > 1e15, "{x:?}, {status:?}");
    assert_eq!(solve(&checking(), 2, &a, &b), (x, vec![3]));
    assert_ne!(verdicts(2, &a)[0], [0]);
}

#[test]
fn under_two_percent_of_dependent_columns_or_rows_are_missed() {
    let mut random = Uniform(1);
    for (n, systems) in SAMPLES {
        for terms in [0, 2.min(n - 1), n - 1] {
            let columns = random.dependent(n, terms, systems);
            for (which, a) in [("rows", transposed(&columns, n)), ("columns", columns)] {
                let missed = verdicts(n, &a).map(|status| percent_solved(&status));
                assert!(missed.iter().all(|&it| it < 2.0), "n = {n}, {terms} {which}: {missed:?}");
            }
        }
    }
}

/// Powers of two change no rounding, so each system must keep its very status.
#[test]
fn the_check_is_blind_to_the_scale_of_columns() {
    let mut random = Uniform(2);
    for n in [2, 3, 8, 20] {
        let a = [random.dependent(n, 1, 300), random.take(300 * n * n)].concat();
        let scaled = transposed(&random.scale_rows(&transposed(&a, n), n, 2.0, 40.0), n);
        let expected = verdicts(n, &a);
        assert!(expected.iter().all(|it| it.contains(&0) && it.contains(&(n as i32 + 1))));
        assert_eq!(verdicts(n, &scaled), expected, "n = {n}");
    }
}

/// In `f32` a few random matrices really are singular to working precision.
#[test]
fn random_matrices_pass_however_they_are_scaled() {
    let mut random = Uniform(3);
    for (n, systems) in SAMPLES {
        let a = random.take(systems * n * n);
        let rows = random.scale_rows(&a, n, 10.0, 10.0);
        for (which, a) in [("no", a), ("column", transposed(&rows, n)), ("row", rows)] {
            let [single, double] = verdicts(n, &a).map(|status| percent_solved(&status));
            assert!(
                single >= 99.5 && double == 100.0,
                "n = {n}, {which} scaling: {single}, {double}"
            );
        }
    }
}

#[test]
fn hilbert_s_matrix_passes_to_order_12() {
    for n in 1..=14 {
        let status = if n <= 12 { 0 } else { n as i32 + 1 };
        assert_eq!(solve(&checking(), n, &hilbert(n), &vec![1.0; n]).1, [status]);
    }
}

/// Writes a result and the statuses.
type Call<'a> = &'a dyn Fn(&mut [f64], &mut [i32]) -> lanesolve::Result<()>;

/// The bits and statuses of each operation that factors A.
fn results(options: &Options, n: usize, a: &[f64]) -> Vec<(Vec<u64>, Vec<i32>)> {
    let (it, systems) = (Solver::with_options(n, options).unwrap(), a.len() / (n * n));
    let run = |len: usize, call: Call<'_>| {
        let (mut x, mut status) = (vec![1.0; systems * len], vec![-9; systems]);
        call(&mut x, &mut status).unwrap();
        (Vec::from_iter(x.into_iter().map(f64::to_bits)), status)
    };
    vec![
        run(n, &|x, status| it.solve_in_place(a, x, status)),
        run(3 * n, &|x, status| it.solve_in_place(a, x, status)),
        run(n, &|x, status| it.solve_transposed_in_place(a, x, status)),
        run(n * n, &|x, status| it.factor(a, x, &mut vec![0; systems * n], status)),
        run(n * n, &|x, status| it.inverse(a, x, status)),
        run(1, &|x, status| it.determinant(a, x, status)),
        run(2, &|x, status| it.log_determinant(a, x, status)),
        run(1, &|x, status| it.rcond(a, x, status)),
    ]
}

#[test]
fn the_check_changes_no_result_and_no_status_but_zero() {
    let mut random = Uniform(4);
    for (n, options) in [2, 3, 9, 20].into_iter().flat_map(|n| [(n, plain()), (n, equilibrating())])
    {
        let failing = [vec![0.0; n * n], vec![f64::NAN; n * n]].concat();
        let a = [failing, random.dependent(n, 0, 20), random.take(5 * n * n)].concat();
        let (noise, checked) = (n as i32 + 1, results(&options.clone().check_pivots(true), n, &a));
        for ((bits, status), (new_bits, new)) in results(&options, n, &a).into_iter().zip(checked) {
            assert!(status[..2] == [1, -1] && !status.contains(&noise), "n = {n}: {status:?}");
            assert!(new.contains(&noise) && new[22..] == [0; 5], "n = {n}: {new:?}");
            let unflagged = new.iter().map(|&it| if it == noise { 0 } else { it });
            assert_eq!(Vec::from_iter(unflagged), status, "n = {n}");
            assert!(new_bits == bits, "n = {n}");
        }
    }
}

#[test]
fn equilibration_solves_rows_in_different_units() {
    let (a, b) = ([2.0, 2e20, 1.0, 1.0], [2e20, 2.0]);
    assert_eq!(solve(&plain(), 2, &a, &b), (vec![0.0, 1.0], vec![0]));
    assert_eq!(solve(&equilibrating(), 2, &a, &b), (vec![1.0, 1.0], vec![0]));
}

#[test]
fn an_equilibrated_solve_is_blind_to_the_scale_of_rows() {
    for n in [2, 3, 9, 20] {
        let (a, b) = (Uniform(5).take(50 * n * n), Uniform(6).take(50 * n));
        // One seed gives a row of A and its entry of b the same factor.
        let scaled = |values, len| Uniform(7).scale_rows(values, len, 2.0, 200.0);
        let expected = solve(&equilibrating(), n, &a, &b);
        assert_eq!(expected.1, [0; 50]);
        assert_eq!(solve(&equilibrating(), n, &scaled(&a, n), &scaled(&b, 1)), expected);
        assert_ne!(solve(&plain(), n, &scaled(&a, n), &scaled(&b, 1)), expected);
    }
}

#[test]
fn equilibrated_factors_need_no_option_to_be_used() {
    let (mut lu, mut x) = ([2.0, 2e20, 1.0, 1.0], [2e20, 2.0]);
    let (mut pivots, mut status) = ([0; 2], [-9]);
    let [factoring, using] =
        [equilibrating(), plain()].map(|it| Solver::with_options(2, &it).unwrap());
    factoring.factor_in_place(&mut lu, &mut pivots, &mut status).unwrap();
    assert_eq!((lu, pivots, status), ([1.0, 1.0, 2.0, 2e20], [2, 2], [0]));
    using.substitute_in_place(&lu, &pivots, &mut x, &mut status).unwrap();
    assert_eq!((x, status), ([1.0, 1.0], [0]));
}

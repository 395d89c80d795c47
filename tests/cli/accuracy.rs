//! Results that count as solved but should not be trusted, and `--verify`.

use serde_json::json;

use crate::harness::{Desk, header, npy, npy_file};

/// A regular system, and one that is singular but whose last pivot is not exactly zero.
const NOISY: &str = "2 1\n1 3\n1 3\n3 9\n";

#[test]
fn a_numerically_singular_system_gets_a_warning_and_still_counts_as_solved() {
    let desk = Desk::new();
    desk.put("a.txt", NOISY).put("b.txt", "4 7");
    for command in ["solve a.txt b.txt", "inv a.txt", "det a.txt", "slogdet a.txt", "rcond a.txt"] {
        let run = desk.run(&format!("{command} --status s.npy --json -q")).exits(0);
        let report = run.warns("1 numerically singular, at index 1").json();
        assert_eq!(report["numerically_singular"], json!({"count": 1, "first": [1]}));
        assert_eq!((&report["failed"], &report["singular"]["count"]), (&json!(0), &json!(0)));
        assert_eq!(desk.load::<i32>("s.npy").1, [0, 0]);
    }
    let x = desk.run("solve a.txt b.txt").numbers();
    assert_eq!(x, [1.0, 2.0, -3.002_399_751_580_330_4e16, 1.000_799_917_193_443_6e16]);
    desk.run("solve a.txt b.txt --verify").exits(0).warns("1 ill-conditioned, at index 1");
}

#[test]
fn strict_counts_a_numerically_singular_system_as_failed() {
    let desk = Desk::new();
    desk.put("a.txt", format!("{NOISY}1 1\n1 1\n"));
    let run = desk.run("inv a.txt --strict --status s.npy --json").exits(3);
    let report = run.warns("2 of 3 systems failed: 1 singular, at index 2; 1 numerically").json();
    assert_eq!((&report["failed"], &report["singular"]["count"]), (&json!(2), &json!(1)));
    assert!(report["result"][1][0][0].as_f64().is_some_and(|it| it.abs() > 1e15), "{report}");
    assert_eq!(desk.load::<i32>("s.npy").1, [0, 3, 2]);
}

#[test]
fn matrices_whose_last_column_repeats_their_first_are_noticed() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(1));
    let mut a = Vec::from_iter((0..500 * 36).map(|_| random.f64() - 0.5));
    desk.put("a.npy", npy("(500, 6, 6)", &a)).run("inv a.npy -o x.npy").exits(0).without_warning();
    a.chunks_mut(6).for_each(|row| row[5] = row[0]);
    let report = desk.put("a.npy", npy("(500, 6, 6)", &a)).run("inv a.npy -o x.npy --json").json();
    let count = |kind: &str| report[kind]["count"].as_u64().unwrap();
    assert!(count("singular") + count("numerically_singular") >= 490, "{report}");
}

#[test]
fn equilibration_solves_equations_in_different_units() {
    let desk = Desk::new();
    desk.put("a.txt", "2 2e20\n1 1\n").put("b.txt", "2e20\n2\n");
    assert_eq!(desk.run("solve a.txt b.txt").numbers(), [0.0, 1.0]);
    assert_eq!(desk.run("solve a.txt b.txt --equilibrate").without_warning().numbers(), [1.0, 1.0]);
    assert_eq!(desk.run("det a.txt --equilibrate").numbers(), [-2e20]);
}

#[test]
fn verification_reports_the_error_and_warns_of_ill_conditioning() {
    let desk = Desk::new();
    desk.put("a.txt", "0.7 0.1\n5.3 0.9\n0 0\n0 0\n1 1\n1 1.00000000000001\n")
        .put("b.txt", "0.1 0.3");
    for transpose in ["", "--transpose"] {
        let run = desk.run(&format!("solve a.txt b.txt -o x.npy --verify --json {transpose}"));
        let report =
            run.exits(3).says("backward error").says("1 ill-conditioned, at index 2").json();
        assert!(report["backward_error"].as_f64().unwrap() < 2.0 * f64::EPSILON, "{report}");
        assert!((1e-15..1e-14).contains(&report["rcond"].as_f64().unwrap()), "{report}");
        assert!(report.get("result").is_none());
    }
}

/// A well-conditioned matrix whose last column doubles at each step, the worst case of partial
/// pivoting. With `last` = 1 it is Wilkinson's.
fn growing(last: impl Fn(usize) -> f64) -> Vec<f64> {
    let entry = |i, j| if j == 59 { last(i) } else { f64::from(i == j) - f64::from(i > j) };
    Vec::from_iter((0..3600).map(|at| entry(at / 60, at % 60)))
}

#[test]
fn verification_names_the_systems_with_a_large_backward_error() {
    let identity = Vec::from_iter((0..3600).map(|at| f64::from(at % 61 == 0)));
    let desk = Desk::new();
    desk.put("b.npy", npy("(60,)", &Vec::from_iter((1..=60).map(|i| f64::from(i).sin()))));
    for (command, matrix) in [
        ("solve a.npy b.npy", growing(|_| 1.0)),
        ("inv a.npy", growing(|i| 1.0 + (i as f64).sin() / 3.0)),
    ] {
        desk.put("a.npy", npy("(3, 60, 60)", &[&identity[..], &matrix, &identity].concat()));
        let run = desk.run(&format!("{command} -o x.npy --verify --json -q")).exits(0);
        let report = run.warns("1 inaccurate, at index 1: the backward error").json();
        assert!(report["backward_error"].as_f64().unwrap() > 1e-6, "{report}");
        assert_eq!(report["inaccurate"], json!({"count": 1, "first": [1]}));
    }
}

#[test]
fn a_sound_inverse_passes_verification() {
    let desk = Desk::new();
    desk.put("a.txt", "0.7 0.1\n5.3 0.9\n2 1\n1 3\n");
    let report = desk.run("inv a.txt --verify --json").exits(0).without_warning().json();
    assert!(report["backward_error"].as_f64().unwrap() < f64::EPSILON, "{report}");
}

#[test]
fn a_determinant_out_of_range_points_to_slogdet() {
    let desk = Desk::new();
    desk.put("a.txt", "1e200 0\n0 1e200\n2 0\n0 4\n1e-200 0\n0 -1e-200\n1e-160 0\n0 1e-160\n");
    let run = desk.run("det a.txt -q").warns("3 out of range, at indices 0, 2, 3");
    assert_eq!(run.warns("slogdet").numbers()[..3], [f64::INFINITY, 8.0, 0.0]);
    let found = desk.run("slogdet a.txt").without_warning().numbers();
    let right = [1.0, 921.034_037, 1.0, 2.079_442, -1.0, -921.034_037, 1.0, -736.827_230];
    assert_eq!(found.len(), right.len());
    assert!(
        found.iter().zip(right).all(|(found, right)| (found - right).abs() < 1e-6),
        "{found:?}"
    );

    let single = bytemuck::cast_slice(&[1e-20f32, 0.0, 0.0, 1e-20]);
    desk.put("a.npy", npy_file(1, &header("<f4", false, "(2, 2)"), single));
    desk.run("det a.npy").exits(0).warns("underflows f32");
    let run = desk.put("a.txt", "1 1\n1 1\n").run("det a.txt").exits(3);
    assert!(!run.err.contains("slogdet"), "a singular matrix has not underflowed: {run:?}");
    assert_eq!(desk.run("slogdet a.txt").exits(3).out, "0.0\n-inf\n");
}

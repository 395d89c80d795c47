//! Complex numbers, and the subcommands for positive definite matrices and bands.

use crate::harness::Desk;

#[test]
fn complex_systems_are_solved_and_verified() {
    let desk = Desk::new();
    desk.put("a.txt", "1+1j 0\n0 2j\n").put("b.txt", "2\n2\n");
    for (form, x) in [("", "1.0-1.0j 0.0-1.0j"), ("--adjoint", "1.0+1.0j 0.0+1.0j")] {
        let run = desk.run(&format!("solve a.txt b.txt --verify -q {form}"));
        assert_eq!((run.code, &*run.err), (Some(0), ""));
        assert_eq!(Vec::from_iter(run.out.split_whitespace()).join(" "), x);
    }
}

#[test]
fn cholesky_uses_one_triangle() {
    let desk = Desk::new();
    desk.put("lower.txt", "4 nan\n2 5\n").put("upper.txt", "4 2\nnan 5\n").put("b.txt", "8\n12\n");
    assert_eq!(desk.run("cholesky lower.txt").numbers(), [2.0, 0.0, 1.0, 2.0]);
    assert_eq!(desk.run("cholesky upper.txt --upper").numbers(), [2.0, 1.0, 0.0, 2.0]);
    assert_eq!(desk.run("cholesky-solve lower.txt b.txt").numbers(), [1.0, 2.0]);
    assert_eq!(desk.run("cholesky-inv lower.txt").numbers(), [0.3125, -0.125, -0.125, 0.25]);
    assert!((desk.run("cholesky-logdet lower.txt").numbers()[0] - 16f64.ln()).abs() < 1e-15);
}

#[test]
fn a_matrix_that_is_not_positive_definite_is_named() {
    let run = Desk::new().put("a.txt", "4 2\n2 5\n1 2\n2 1\n").run("cholesky a.txt -q");
    assert_eq!(run.code, Some(3));
    assert!(run.err.contains("1 not positive definite, at index 1"), "{}", run.err);
}

#[test]
fn a_band_has_a_row_for_each_diagonal() {
    let desk = Desk::new();
    desk.put("three.txt", "nan -1\n0 0\n-1 nan\n")
        .put("two.txt", "2 2\n1 1\n")
        .put("b.txt", "1\n2\n");
    assert_eq!(desk.run("solve-banded three.txt b.txt").numbers(), [-2.0, -1.0]);
    desk.put("full.txt", "2 -1 0\n-1 2 -1\n0 -1 2\n").put("noisy.txt", "0 3\n1 9\n3 0\n");
    desk.run("solve-banded full.txt b.txt").refuses("may be a full matrix");
    desk.run("solve-banded noisy.txt b.txt").exits(0).says("1 numerically singular");
    desk.run("solve-banded noisy.txt b.txt --strict").exits(3);
    assert_eq!(desk.run("solve-banded two.txt b.txt --lower 1").numbers(), [0.5, 0.75]);
    assert_eq!(desk.run("solve-banded two.txt b.txt --lower 0").numbers(), [-3.0, 2.0]);
    desk.run("solve-banded three.txt b.txt").says("1 system of order 2 with 3 diagonals");
    desk.put("stack.txt", "0 3\n2 2\n1 0\n".repeat(2));
    desk.run("solve-banded stack.txt b.txt").refuses("6 diagonals needs --lower; for several");
    desk.run("solve-banded two.txt b.txt --lower 2").refuses("2 of 2 diagonals below the main one");
}

//! The subcommands for eigenvalues and singular values.

use crate::harness::{Desk, header};

#[test]
fn eigh_reads_one_triangle_and_writes_vectors_on_request() {
    let desk = Desk::new();
    desk.put("a.txt", "9 0\n12 16\n");
    assert_eq!(desk.run("eigh a.txt --upper").numbers(), [9.0, 16.0]);
    assert_eq!(desk.run("eigh a.txt --vectors v.npy").numbers(), [0.0, 25.0]);
    let (_, vectors) = desk.load::<f64>("v.npy");
    assert_eq!(Vec::from_iter(vectors.iter().map(|it| (it * 5.0).round())), [4.0, 3.0, -3.0, 4.0]);
}

#[test]
fn svd_and_pinv_take_a_tall_matrix() {
    let desk = Desk::new();
    desk.put("a.txt", "0 0\n0 -4\n2 0\n");
    assert_eq!(desk.run("svd a.txt").numbers(), [4.0, 2.0]);
    desk.run("svd a.txt --u u.npy --vh vh.npy").exits(0);
    assert_eq!(desk.load::<f64>("u.npy").1, [0.0, 0.0, -1.0, 0.0, 0.0, 1.0]);
    assert_eq!(desk.load::<f64>("vh.npy").1, [0.0, 1.0, 1.0, 0.0]);
    desk.run("svd a.txt --full").exits(2).says("--u <U.npy>|--vh <VH.npy>");
    desk.run("pinv a.txt --tolerance -1").refuses("tolerance");
    desk.run("svd a.txt --full --u u.npy").exits(0);
    assert_eq!(desk.load::<f64>("u.npy").0, header("<f8", false, "(3, 3)"));
    assert_eq!(desk.run("pinv a.txt").numbers(), [0.0, 0.0, 0.5, 0.0, -0.25, 0.0]);
    assert_eq!(desk.run("pinv a.txt --tolerance 0.6").numbers(), [0.0, 0.0, 0.0, 0.0, -0.25, 0.0]);
    desk.run("polar a.txt --proper")
        .refuses("needs real, square matrices, but these are real and 3 x 2");
}

#[test]
fn polar_gives_a_reflection_unless_told_otherwise() {
    let desk = Desk::new();
    desk.put("a.txt", "2 0\n0 -1\n");
    assert_eq!(desk.run("polar a.txt").numbers(), [1.0, 0.0, 0.0, -1.0]);
    assert_eq!(desk.run("polar a.txt --proper --stretch p.npy").numbers(), [1.0, 0.0, 0.0, 1.0]);
    assert_eq!(desk.load::<f64>("p.npy").1, [2.0, 0.0, 0.0, -1.0]);
}

#[test]
fn an_infinity_is_reported() {
    Desk::new().put("a.txt", "550 1\ninf inf\n").run("svd a.txt").exits(3).says("1 not finite");
}

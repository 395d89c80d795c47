//! The subcommands for matrices of any shape.

use serde_json::json;

use crate::harness::{Desk, header, npy};

#[test]
fn qr_gives_each_form() {
    let desk = Desk::new();
    desk.put("a.txt", "0 3\n2 1\n0 0\n");
    assert_eq!(desk.run("qr a.txt").numbers(), [-2.0, -1.0, 0.0, -3.0]);

    desk.run("qr a.txt --q q.npy -o r.npy").exits(0);
    let q = vec![0.0, -1.0, -1.0, 0.0, 0.0, 0.0];
    assert_eq!(desk.load("q.npy"), (header("<f8", false, "(3, 2)"), q));
    desk.run("qr a.txt --q q.npy -o r.npy --complete").exits(0);
    assert_eq!(desk.load::<f64>("q.npy").0, header("<f8", false, "(3, 3)"));
    assert_eq!(desk.load::<f64>("r.npy").1, [-2.0, -1.0, 0.0, -3.0, 0.0, 0.0]);

    assert_eq!(desk.run("qr a.txt --tau t.npy").numbers(), [-2.0, -1.0, 1.0, -3.0, 0.0, 0.0]);
    assert_eq!(desk.load("t.npy"), (header("<f8", false, "(2,)"), vec![1.0, 0.0]));
    assert_eq!(desk.run("qr a.txt --rows 1").numbers(), [0.0, 3.0, 2.0, 1.0, 0.0, 0.0]);
}

#[test]
fn lstsq_gives_residuals_and_ranks_and_warns_of_a_deficient_one() {
    let desk = Desk::new();
    desk.put("a.npy", npy("(2, 3, 2)", &[2., 0., 0., 4., 0., 0., 2., 0., 0., 0., 0., 0.]));
    desk.put("b.txt", "2\n8\n3\n");
    let run = desk.run("lstsq a.npy b.txt --residuals r.npy --rank k.npy");
    assert_eq!(run.warns("1 rank deficient, at index 1").numbers(), [1.0, 2.0, 1.0, 0.0]);
    assert_eq!(desk.load("r.npy"), (header("<f8", false, "(2,)"), vec![9.0, 73.0]));
    assert_eq!(desk.load("k.npy"), (header("<i4", false, "(2,)"), vec![2, 1]));

    let report = desk.run("lstsq a.npy b.txt --json --tolerance 0.6").exits(0).json();
    assert_eq!(report["result"], json!([[0.0, 2.0], [1.0, 0.0]]));
    assert_eq!((&report["rank"], &report["rank_deficient"]["count"]), (&json!([1, 1]), &json!(2)));

    desk.put("wide.txt", "0 2 0\n").put("one.txt", "4\n");
    assert_eq!(desk.run("lstsq wide.txt one.txt").without_warning().numbers(), [0.0, 2.0, 0.0]);
}

#[test]
fn bad_sizes_and_tolerances_are_refused() {
    let desk = Desk::new();
    desk.put("a.txt", "1 0\n0 1\n1 1\n").put("b.txt", "1\n2\n3\n").put("short.txt", "1\n2\n");
    desk.run("lstsq a.txt short.txt").refuses("short.txt");
    for tolerance in ["-1", "NaN", "inf"] {
        let run = desk.run(&format!("lstsq a.txt b.txt -o x.npy --tolerance {tolerance}"));
        run.refuses(&format!("the tolerance is {tolerance}"));
    }
    desk.put("large.npy", npy("(65, 65)", &[0.0; 65 * 65]));
    desk.run("qr large.npy").refuses("256 x 64 or 64 x 256");
    assert_eq!(desk.names(), ["a.txt", "b.txt", "large.npy", "short.txt"]);
}

#[test]
fn blocks_of_rows_are_not_taken_for_one_matrix() {
    for gap in ["\n", "# the second\n"] {
        let desk = Desk::new();
        desk.put("a.txt", format!("3,0\n0,2\n{gap}4,0\n0,0\n\n"));
        desk.run("svd a.txt").refuses("pass --rows 2 if each is a matrix, or --rows 4");
        assert_eq!(desk.run("svd a.txt --rows 2").numbers(), [3.0, 2.0, 4.0, 0.0]);
        assert_eq!(desk.run("svd a.txt --rows 4").numbers(), [5.0, 2.0]);
    }
    for spaced in ["3 0\n\n0 2\n\n4 0\n\n0 0\n", "3 0\n0 2\n4 0\n\n0 0\n"] {
        assert_eq!(Desk::new().put("a.txt", spaced).run("svd a.txt").numbers(), [5.0, 2.0]);
    }
}

//! Batches of matrices that are not square.

use std::fs;

use anyhow::Result;
use lanesolve_formats::{Batch, Rows};

/// The shapes of A and B.
fn shapes(a: &str, rows: Rows, b: &str) -> Result<[Vec<usize>; 2]> {
    let folder = tempfile::tempdir()?;
    let [a, b] = [("a", a), ("b", b)].map(|(name, text)| {
        fs::write(folder.path().join(name), text.replace('|', "\n")).unwrap();
        folder.path().join(name)
    });
    let batch = Batch::open(&a, rows, &drop)?;
    let m = batch.size[0];
    let batch = batch.with_right_sides(&b, m, &drop)?;
    Ok([batch.a.shape().to_vec(), batch.b.unwrap().shape().to_vec()])
}

#[test]
fn a_text_is_one_matrix_unless_its_rows_are_given() {
    let (a, b) = ("1 2|3 4|5 6|7 8|9 0|1 2", "4|5|6|7|8|9");
    assert_eq!(shapes(a, Rows::Any, b).unwrap(), [vec![6, 2], vec![6]]);
    assert_eq!(shapes(a, Rows::Given(3), b).unwrap(), [vec![2, 3, 2], vec![2, 3]]);
    assert_eq!(shapes(a, Rows::Given(3), "4 5 6").unwrap(), [vec![2, 3, 2], vec![1, 3]]);
    assert_eq!(shapes(a, Rows::Square, b).unwrap(), [vec![3, 2, 2], vec![3, 2]]);
    let market = "%%MatrixMarket matrix array real general|2 1|4|5";
    for (a, rows, words) in [
        (a, Rows::Given(4), "is not a matrix of 4 x 2, nor a stack of them"),
        (a, Rows::Any, "B needs 6 rows"),
        (market, Rows::Given(1), "has matrices of 2 rows, not 1"),
        ("4,|5,|6,", Rows::Any, "with which it would hold matrices of 3 x 2"),
    ] {
        let error = format!("{:#}", shapes(a, rows, "4|5").unwrap_err());
        assert!(error.contains(words), "{error}");
    }
}

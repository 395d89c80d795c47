//! Reading Matrix Market.

use crate::harness::Desk;

fn file(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n% a comment\n\n{}\n", body.replace('|', "\n"))
}

#[test]
fn every_format_field_and_symmetry_is_read() {
    let desk = Desk::new();
    desk.put("i.txt", "1 0 0\n0 1 0\n0 0 1\n");
    let (symmetric, skew) = ([1, 2, 3, 2, 4, 5, 3, 5, 6], [0, -1, -2, 1, 0, -3, 2, 3, 0]);
    for (kind, body, rows) in [
        ("array real general", "3 3|1|2|3|4|5|6|7|8|.9D1", [1, 4, 7, 2, 5, 8, 3, 6, 9]),
        ("array integer symmetric", "3 3|1|2|3|4|5|6", symmetric),
        ("array real hermitian", "3 3|1|2|3|4|5|6", symmetric),
        ("coordinate real hermitian", "3 3 6|1 1 1|2 1 2|\t|3 1 3|2 2 4|3 2 5|3 3 6", symmetric),
        ("ARRAY Real Skew-Symmetric", "3 3|1|2|3", skew),
        ("coordinate real general", "3 3 2|1 3 5\r|  3\t2 -7", [0, 0, 5, 0, 0, 0, 0, -7, 0]),
        ("coordinate real general", "3 3 2|1 1 5|1 1 2", [7, 0, 0, 0, 0, 0, 0, 0, 0]),
        ("coordinate real symmetric", "3 3 6|1 1 1|2 1 2|3 1 3|2 2 4|3 2 5|3 3 6", symmetric),
        ("coordinate real symmetric", "3 3 6|1 1 1|1 2 2|1 3 3|2 2 4|2 3 5|3 3 6", symmetric),
        ("coordinate integer skew-symmetric", "3 3 3|2 1 1|3 1 2|3 2 3", skew),
        ("coordinate pattern symmetric", "3 3 2|2 2|3 1", [0, 0, 1, 0, 1, 0, 1, 0, 0]),
    ] {
        let run = desk.put("b.mtx", file(kind, body)).run("solve i.txt b.mtx");
        assert_eq!(run.numbers(), rows.map(f64::from), "{kind}: {body}");
    }
}

#[test]
fn repeated_entries_get_a_warning() {
    let desk = Desk::new();
    desk.put("a.mtx", file("coordinate real general", "1 1 2|1 1 5|1 1 2"));
    assert_eq!(desk.run("det a.mtx -q").warns("are summed").numbers(), [7.0]);
}

#[test]
fn a_banner_counts_whatever_the_name_of_the_file() {
    let desk = Desk::new();
    let contents = format!("\u{feff}\n% by me\n{}", file("array real general", "2 1|5|6"));
    assert_eq!(desk.put("b.txt", contents).read_as_b("b.txt").numbers(), [5.0, 6.0]);
    desk.put("a.mtx", "2 2 2\n1 1 1\n2 2 1\n").run("det a.mtx").refuses("%%MatrixMarket");
}

#[test]
fn what_breaks_the_specification_is_refused() {
    let desk = Desk::new();
    for (kind, body, words) in [
        ("array pattern general", "1 1", "coordinate format"),
        ("array real", "1 1|1", "expected a banner"),
        ("array real general", "", "the line of sizes is missing"),
        ("array real general", "2 2|1|2|3", "truncated: it has 3 of its 4 entries"),
        ("array real general", "1 1|1|2", "line 6: more entries than the 1 declared"),
        ("array real general", "2 2|1 2|3 4", "line 5: expected one number, found '1 2'"),
        ("array real general", "2 1|1|2", "2 x 1 is not square"),
        ("array real symmetric", "2 1|1|2", "2 x 1 is not square"),
        ("coordinate real general", "2 2 1|0 1 1", "(0, 1) is outside"),
        ("coordinate real general", "2 2 1|1 3 1", "(1, 3) is outside"),
        ("coordinate real general", "2 2 1|1 1", "a row, a column and a value"),
        ("coordinate real general", "2 2 1|1 1 1,5", "'1,5' is not a number"),
        ("coordinate real general", "257 257 0", "from 1 to 256"),
        ("coordinate real symmetric", "2 2 2|2 1 1|1 2 1", "both sides of the diagonal"),
        ("coordinate real skew-symmetric", "2 2 1|1 1 1", "zeros on its diagonal"),
    ] {
        desk.put("a.mtx", file(kind, body)).run("det a.mtx").refuses(words);
    }
}

//! Nothing in a text that could be data, or could change its meaning, is skipped in silence.
//!
//! A is (2, 1), (1, 3) and B is (4, 7), so x is (1, 2). Every run has `--quiet`.

use crate::harness::{Desk, Run};

const A: &str = "2 1\n1 3\n";
const B: &str = "4\n7\n";
const X: [f64; 2] = [1.0, 2.0];

fn solve(a: &str, b: &str) -> Run {
    Desk::new().put("a", a).put("b", b).run("solve a b --quiet")
}

fn det(a: &str) -> Run {
    Desk::new().put("a", a).run("det a --quiet")
}

#[test]
fn the_tables_of_pandas_and_r_are_read_without_their_labels() {
    for a in [
        ",0,1\n0,2.0,1.0\n1,1.0,3.0\n",
        ",u,v v\np q,2.0,1.0\nr,1.0,3.0\n",
        "\t0\t1\n0\t2.0\t1.0\n1\t1.0\t3.0\n",
        ",0,1\n2020-01-01,2.0,1.0\n2020-01-02,1.0,3.0\n",
        "     0    1\n0  2.0  1.0\n1  1.0  3.0\n",
        "|    | u | v |\n|---:|--:|--:|\n|  0 | 2 | 1 |\n|  1 | 1 | 3 |\n",
        "\"V1\" \"V2\"\n\"1\" 2 1\n\"2\" 1 3\n",
        "\"u\" \"v v\"\n\"p q\" 2 1\n\"r\" 1 3\n",
        "\"\",\"V1\",\"V2\"\n\"1\",2,1\n\"2\",1,3\n",
        "\"\";\"V1\";\"V2\"\n\"1\";2,0;1\n\"2\";1;3\n",
        "     [,1] [,2]\n[1,]    2    1\n[2,]    1    3\n",
    ] {
        assert_eq!(solve(a, B).without_warning().numbers(), X, "{a}");
    }
    for b in [
        "\"x\"\n\"1\" 4\n\"2\" 7",
        "\"x\"\n\"1\" 4,0\n\"2\" 7,0",
        "     f\n0  4.0\n1  7.0",
        ",0\n0,4.0\n1,7.0\n",
        "Loads\n,x\n1,4\n2,7\n",
    ] {
        assert_eq!(solve(A, b).without_warning().numbers(), X, "{b}");
    }
}

#[test]
fn labels_and_names_that_could_be_data_get_a_warning() {
    for b in [",x\n5,4\n9,7\n", ",,x\n0,2.5,4\n1,1.5,7\n"] {
        assert_eq!(solve(A, b).warns("skipped as row labels").numbers(), X, "{b}");
    }
    assert_eq!(solve(",2020,2021\n0,2,1\n1,1,3\n", B).warns("',2020,2021'").numbers(), X);
}

#[test]
fn numbers_that_could_be_labels_or_names_get_a_warning() {
    assert_eq!(solve(A, "0,1\n4.0,7.0").warns("header that pandas writes").numbers().len(), 4);
    solve("0,1\n2.0,1.0\n1.0,3.0\n", B).exits(1).warns("header that pandas writes");
    for b in ["0,4.0\n1,7.0\n", "id,f\n1,4\n2,7\n", "x\n1 4\n2 7\n"] {
        assert_eq!(solve(A, b).warns("counts the rows").numbers().len(), 4, "{b}");
    }
    det("0 2 1\n1 1 3\n2 2 1\n3 1 3\n4 2 1\n5 1 3\n").warns("counts the rows");
    // Without their first row or column, these would not be matrices.
    assert_eq!(det("0 1\n1 0\n").without_warning().numbers(), [-1.0]);
    assert_eq!(solve("Matrix\n1 2\n2 1\n", "0\n3\n").without_warning().numbers(), [2.0, -1.0]);
}

#[test]
fn commas_that_could_be_inside_numbers_get_a_warning() {
    for a in [A, "2,1\n1,3\n"] {
        for b in ["1,050\n2,100", "1,050.5\n2,100.25", "1,050,000\n2,100,000"] {
            solve(a, b).exits(0).warns("commas are read as separators");
        }
    }
    assert_eq!(solve(A, "4,7\n").without_warning().numbers(), X);
}

#[test]
fn what_stands_in_place_of_numbers_stops_the_run_with_its_cause() {
    solve(A, "   1.0e+03 *\n\n    4.0000\n    7.0000").refuses("common scale factor");
    for (a, cause) in [
        ("A =\n\n   1.0e+03 *\n\n  2.0  1.0\n  1.0  3.0\n", "common scale factor"),
        ("u,v\n2,1\n1,3\n,\n,\n4,0\n0,4", "lines 4 to 5 are empty rows inside the table"),
        ("u\tv\n2\t1\n1\t3\n\t\n\t\n4\t0\n0\t4", "lines 4 to 5 are empty rows"),
        ("u,v\n,\n,\n4,0\n0,4", "lines 2 to 3 are empty rows"),
        (",u,v\n0,2,1\n1,1,3\n2,,\n3,,\n", "line 4: column 2 is empty"),
        (",0,1\n0,2,(1)\n1,1,3\n", "line 2: column 3: '(1)' is not a number"),
        (",u,v\n0,2,\n1,1,\n", "line 2: column 3 is empty"),
        (" ****** ******\n ****** ******\n 4.0 0.0\n 0.0 4.0", "Fortran prints asterisks"),
        (" ****** 1.0\n ****** 3.0\n 4.0 0.0\n 0.0 4.0", "Fortran prints asterisks"),
        ("NA NA\nNA NA\n4 0\n0 4\n", "write nan for a missing value"),
        ("4;0\n0;4\n#WERT!;#WERT!\n#WERT!;#WERT!\n", "line 3: column 1: '#WERT!' is not"),
    ] {
        det(a).refuses(cause);
    }
}

#[test]
fn octave_s_header_is_obeyed() {
    let file = |of: &str, numbers: &str| {
        format!("# name: A\n# type: {of}\n# rows: 2\n# columns: 2\n{numbers}")
    };
    assert_eq!(det(&file("matrix", A)).without_warning().numbers(), [5.0]);
    assert_eq!(det("# name: s\n# type: scalar\n3\n").without_warning().numbers(), [3.0]);
    det(&file("diagonal matrix", "2\n4")).refuses("Octave file of type 'diagonal matrix'");
    det(&file("sparse matrix", "1 1 2\n2 1 1\n2 2 3\n")).refuses("'sparse matrix'");
    det(&file("matrix", A).repeat(2)).refuses("declares 2 x 2 numbers, but holds 4 x 2");
    det("# name: A\n# type: matrix\n# ndims: 3\n 1 1 2\n 5\n 6\n").refuses("two dimensions");
}

#[test]
fn titles_and_a_spreadsheet_s_empty_rows_leave_the_numbers_alone() {
    for above in ["A =\n\n", "    Stiffness\n", "Stiffness\n=========\nx1 x_2\n", "# run 7\n"] {
        assert_eq!(solve(&format!("{above}{A}"), B).without_warning().numbers(), X, "{above}");
    }
    for (a, warning) in [
        ("In units of 1000\n2 1\n1 3\n", "line 1, 'In units of 1000', is skipped as a title"),
        ("u,v\n-,-\n2,1\n1,3\n", "line 2, '-,-', is skipped"),
        ("2024-01-05\n2 1\n1 3\n", "'2024-01-05', is skipped"),
        ("************\n2 1\n1 3\n", "'************', is skipped"),
        ("2,1\n1,3\n,\n,\n", "line 3 is skipped as an empty row"),
        ("Stiffness,\n,\n,\n2,1\n1,3\n", "line 2 is skipped as an empty row"),
    ] {
        assert_eq!(solve(a, B).warns(warning).numbers(), X, "{a}");
    }
    assert_eq!(det("2,1\n1,3\n,\n4,0\n0,4\n").warns("line 3 is skipped").numbers(), [5.0, 16.0]);
}

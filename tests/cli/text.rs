//! Reading text as people save it.

use crate::harness::Desk;

#[test]
fn every_dialect_gives_the_clean_file_s_numbers() {
    let utf16 = "\u{feff}1.5\t-2\r\n300\t0.25\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let mut files = vec![utf16.collect(), b"Gr\xf6\xdfe,Ma\xdf\n1.5,-2\n300,0.25\n".to_vec()];
    files.extend(
        [
            "1.5 -2\n300 0.25\n",
            "1.5,-2\n300,0.25",
            "1.5, -2\r\n\r\n300 ,\t.25\r\n\x1a",
            "1.5\t-2\r300\t0.25\r",
            "  1.5 \t -2  \n+300     0.25\t\n",
            "\u{feff}1,5;-2\n300;0,25\n",
            "sep=;\n1.5;-2;\n300;0.25;\n",
            "1,5\t-2\n3,0E+02\t0,25\n",
            "1,5 -2\n300 0,25\n",
            "\"1,5\",\"-2\"\n\"300\",\"0,25\"\n",
            "\"1.5\" \"-2\"\n\"300\" \"0.25\"\n",
            "| a | b |\n|---|---|\n| 1.5 | -2 |\n| 300 | 0.25 |\n",
            "# one\n% two\n1.5 -2 # three, 3\n! four\n// five\n300 0.25 ! six\n",
            "Stiffness of cell 7, run 2\n\nx1,x2\n1.5,-2\n,\n300,0.25\n,\n",
            "\"Loads; in kN, 2024\";;\n;a;b\n;1,5;-2\n;300;0,25\n",
            "0.15D+01 -2.0d0\n3.0Q2 2.5E-001\n",
            "1.5,\u{2212}2\u{a0}\n300,0.25\n",
        ]
        .map(Vec::from),
    );
    let desk = Desk::new();
    for file in files {
        let run = desk.put("b.csv", &file).read_as_b("b.csv");
        assert_eq!(run.numbers(), [1.5, -2.0, 300.0, 0.25], "{}", file.escape_ascii());
    }
    let run = desk.put("b.csv", "1.500;2.125\n3.000;4.000\n").read_as_b("b.csv");
    assert_eq!(run.numbers(), [1.5, 2.125, 3.0, 4.0]);
    let run = desk.put("b.txt", "0.15-100\n0.2+101\n").read_as_b("b.txt");
    assert_eq!(run.numbers(), [1.5e-101, 2e100]);
}

#[test]
fn what_is_missing_or_ambiguous_is_refused_with_its_line() {
    let desk = Desk::new();
    for (file, words) in [
        ("1,2,3\n4,,6\n7,8,9\n", "line 2: column 2 is empty"),
        ("1\t\t3\n4\t5\t6\n7\t8\t9\n", "line 1: column 2 is empty"),
        ("1;2\n3;\n", "line 2: column 2 is empty"),
        (",2\n3,4\n", "line 2: column 1 is filled here, but empty on line 1"),
        ("1,\n3,4\n", "line 2: column 2 is filled here, but empty on line 1"),
        ("1 2\n\n3\n", "line 3: 1 cell, where line 1 has 2"),
        ("1 2\n3 4 5\n", "line 2: 3 cells, where line 1 has 2"),
        ("1,2\n3,x\n", "line 2: column 2: 'x' is not a number"),
        ("1,2,O\n4,5,6\n7,8,9\n", "line 1: column 3: 'O' is not a number"),
        ("l,2\n3,4\n5,6\n", "line 1: 'l' is not a number"),
        ("1.O\n2\n", "line 1: '1.O' is not a number"),
        ("1,2\n#N/A,4\n5,6\n", "line 2: column 1: '#N/A' is not a number"),
        ("1 2\n3 4 %\n", "line 2: 3 cells"),
        ("1 2\n3 1.#INF\n", "'1.#INF' is not a number"),
        ("1 2\n3 4\nTotal 6\n", "line 3: column 1: 'Total'"),
        ("1;2\n1.234,5;4\n", "line 2: column 1: '1.234,5' is not a number"),
        ("4,5;1.000,5\n1;2\n", "line 1: column 2: '1.000,5' is not a number, or has its digits in"),
        ("1.234;2\n3;4,5\n", "line 1 has a decimal point and line 2 a comma"),
        ("1\t2\n1,234\t4\n", "line 2: the comma in '1,234' may be a decimal mark or group"),
        ("1;2\n1.234;4\n", "line 2: the point in '1.234' may be a decimal mark or group"),
        ("1\n2,5\n", "line 2: a comma in a single column; if the commas are decimal marks"),
        ("2,5\n1\n", "line 2: 1 cell, where line 1 has 2; if the commas are decimal marks"),
        ("n/a\n2\n", "line 1: 'n/a' is not a number"),
        ("1,\n2,\n", "an empty column beside it, with which it would hold matrices of 2 x 2"),
        ("a;b\n1;\n", "line 1: a column has a name but is empty on line 2"),
        ("1 2\n3 1e999\n", "'1e999' is beyond the range of f64"),
        ("1 2\n3 4\n5 6\n", "3 rows and 2 columns is not a square matrix"),
        ("a b\n", "no row holds only numbers; line 1 is 'a b'"),
        ("# nothing\n", "holds no numbers"),
        ("", "the file is empty"),
        ("1 2\n3\0", "line 2: binary data"),
    ] {
        desk.put("a.csv", file).run("det a.csv").refuses(words);
    }
}

#[test]
fn a_column_of_commas_is_read_as_a_s_commas_are_and_says_so() {
    let desk = Desk::new();
    desk.put("b.csv", "1,5\n2,5\n");
    let run = desk.put("a.csv", "1;0\n0;0,5\n").run("solve a.csv b.csv");
    assert_eq!(run.warns("read as decimal marks").numbers(), [1.5, 5.0]);
    let run = desk.put("a.csv", "1,0\n0,0.5\n").run("solve a.csv b.csv");
    assert_eq!(run.numbers(), [1.0, 5.0, 4.0, 10.0]);
    assert_eq!(desk.read_as_b("b.csv").warns("read as separators").numbers(), [1.0, 5.0, 2.0, 5.0]);
}

#[test]
fn right_hand_sides_are_rows_or_stacked_or_shared() {
    let desk = Desk::new();
    desk.put("a.txt", "1 0\n0 1\n\n2 0\n0 2\n\n4 0\n0 4\n");
    for (b, x) in [
        ("1 2\n3 4\n5 6\n", "1.0 2.0\n1.5 2.0\n1.25 1.5\n"),
        ("1\n2\n3\n4\n5\n6\n", "1.0 2.0\n1.5 2.0\n1.25 1.5\n"),
        ("4 8\n", "4.0 8.0\n2.0 4.0\n1.0 2.0\n"),
        ("4\n8\n", "4.0 8.0\n2.0 4.0\n1.0 2.0\n"),
        (
            "1 2\n3 4\n2 4\n6 8\n4 8\n4 0\n",
            "1.0 2.0\n3.0 4.0\n1.0 2.0\n3.0 4.0\n1.0 2.0\n1.0 0.0\n",
        ),
    ] {
        assert_eq!(desk.put("b.txt", b).run("solve a.txt b.txt").exits(0).out, x);
    }
    desk.put("b.txt", "1,2,\n")
        .run("solve a.txt b.txt")
        .says("shared by all 3")
        .warns("empty cells");
    desk.put("b.txt", "1 2\n3 4\n").run("solve a.txt b.txt").refuses("each of the 3 systems");
}

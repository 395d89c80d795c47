//! The subcommands, their options, their outputs and their exit statuses.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::harness::{Desk, header, npy, npy_file};

/// I, 2 I and 4 I.
const SCALED: [f64; 12] = [1.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0, 2.0, 4.0, 0.0, 0.0, 4.0];

#[test]
fn each_operation_gives_its_known_value() {
    let desk = Desk::new();
    desk.put("a.txt", "0 2\n-4 0\n").put("b.txt", "1\n-4\n");
    assert_eq!(desk.run("solve a.txt b.txt").exits(0).out, "1.0\n0.5\n");
    assert_eq!(desk.run("solve a.txt b.txt --transpose").numbers(), [-2.0, -0.25]);
    assert_eq!(desk.run("solve a.txt b.txt --adjoint --verify").numbers(), [-2.0, -0.25]);
    assert_eq!(desk.run("inv a.txt").numbers(), [0.0, -0.25, 0.5, 0.0]);
    assert_eq!(desk.run("det a.txt --threads 1").numbers(), [8.0]);
    assert_eq!(desk.run("rcond a.txt").numbers(), [0.5]);
}

#[test]
fn threads_come_from_the_flag_or_else_the_environment() {
    let desk = Desk::new();
    let demo = |variables: &str, flags: &str| {
        desk.script(&format!("{variables} \"$0\" demo --systems 64 {flags}"))
    };
    for (variables, flags, threads) in [
        ("RAYON_NUM_THREADS= LANESOLVE_THREADS= OMP_NUM_THREADS=3", "", 3),
        ("LANESOLVE_THREADS=5", "", 5),
        ("LANESOLVE_THREADS=5", "--threads 1", 1),
    ] {
        let run = demo(variables, flags).exits(0);
        assert!(run.out.contains(&format!("threads: {threads})")), "{run:#?}");
    }
    demo("LANESOLVE_THREADS=all", "").refuses("LANESOLVE_THREADS is \"all\"");
    // No thread can start with a stack of this size.
    demo(&format!("RUST_MIN_STACK={}", 1_u64 << 60), "--threads 4").exits(0);
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let desk = Desk::new();
    desk.put("a.txt", "0 2\n-4 0\n").put("b.txt", "1\n-4\n");
    assert_eq!(desk.run("solve a.txt - -o - < b.txt").numbers(), [1.0, 0.5]);
    assert_eq!(desk.script("\"$0\" inv a.txt | \"$0\" det -").numbers(), [0.125]);
    desk.run("det a.txt --status -").refuses("--status needs a file");
    desk.run("inv - -o a.txt < a.txt").refuses("would replace the input");
    assert_eq!(desk.names(), ["a.txt", "b.txt"]);
}

#[test]
fn b_is_broadcast_by_its_dimensions() {
    let desk = Desk::new();
    desk.put("a.npy", npy("(3, 2, 2)", &SCALED));
    for (b, x, values) in [
        ("(2,)", "(3, 2)", &[4.0, 8.0, 2.0, 4.0, 1.0, 2.0][..]),
        ("(1, 2)", "(3, 2)", &[4.0, 8.0, 2.0, 4.0, 1.0, 2.0]),
        ("(3, 2)", "(3, 2)", &[4.0, 8.0, 6.0, 8.0, 5.0, 6.0]),
        ("(3, 2, 1)", "(3, 2, 1)", &[4.0, 8.0, 6.0, 8.0, 5.0, 6.0]),
        ("(1, 2, 2)", "(3, 2, 2)", &[4.0, 8.0, 12.0, 16.0, 2.0, 4.0, 6.0, 8.0, 1.0, 2.0, 3.0, 4.0]),
        ("(3, 2, 0)", "(3, 2, 0)", &[]),
    ] {
        desk.put("b.npy", npy(b, &[4.0, 8.0, 12.0, 16.0, 20.0, 24.0]));
        let run = desk.run("solve a.npy b.npy -o x.npy").exits(0);
        assert!(run.out.is_empty() && !run.err.contains("NumPy"), "{run:?}");
        assert_eq!(desk.load("x.npy"), (header("<f8", false, x), values.to_vec()));
    }
    for b in ["(6,)", "(2, 3)", "(2, 3, 1)", "(3, 2, 1, 1)"] {
        let words = format!("{b} does not fit A of shape (3, 2, 2): B must have the shape (3, 2)");
        desk.put("b.npy", npy(b, &[0.0; 6])).run("solve a.npy b.npy").refuses(&words);
    }
}

#[test]
fn one_a_serves_a_batch_of_b() {
    let desk = Desk::new();
    let b = [4.0, 8.0, 12.0, 16.0, 20.0, 24.0];
    let halves = b.map(|it| it / 2.0).to_vec();
    for (a, shape) in [
        ("(2, 2)", "(3, 2, 1)"),
        ("(2, 2)", "(1, 2, 3)"),
        ("(2, 2)", "(1, 3, 2, 1)"),
        ("(1, 2, 2)", "(3, 2)"),
        ("(1, 2, 2)", "(3, 2, 1)"),
    ] {
        desk.put("a.npy", npy(a, &SCALED[4..8])).put("b.npy", npy(shape, &b));
        desk.run("solve a.npy b.npy -o x.npy --verify").exits(0).without_warning();
        assert_eq!(desk.load("x.npy"), (header("<f8", false, shape), halves.clone()));
    }
    desk.put("a.txt", "2 0\n0 2\n").put("b.npy", npy("(3, 2)", &b));
    desk.put("b.txt", "4 8\n12 16\n20 24\n");
    for name in ["b.npy", "b.txt"] {
        let run = desk.run(&format!("solve a.txt {name} -q"));
        assert_eq!(run.warns("each of its 3 rows is read as one").numbers(), halves);
    }

    // Each operand is shared along an axis of the other.
    desk.put("a.npy", npy("(3, 2, 2)", &SCALED)).put("b.npy", npy("(2, 1, 2, 1)", &b[..4]));
    let report = desk.run("solve a.npy b.npy --json").exits(0).json();
    assert_eq!((&report["shape"], &report["systems"]), (&json!([2, 3, 2, 1]), &json!(6)));
    assert_eq!(report["result"][1], json!([[[12.0], [16.0]], [[6.0], [8.0]], [[3.0], [4.0]]]));
    desk.put("b.npy", npy("(1000000000000, 2, 0)", &[]));
    desk.run("solve a.txt b.npy").refuses("does not fit");
}

#[test]
fn gzipped_files_are_read_and_their_checksums_verified() {
    let gzip = |bytes: &[u8]| {
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed.write_all(bytes).unwrap();
        packed.finish().unwrap()
    };
    let market = b"%%MatrixMarket matrix array real general\n2 2\n2\n1\n1\n3\n";
    let desk = Desk::new();
    for (name, mut packed) in [
        ("a.npy.gz", gzip(&npy("(2, 2)", &[2.0, 1.0, 1.0, 3.0]))),
        ("a.mtx.gz", gzip(market)),
        ("a.txt", gzip(b"2 1\n1 3\n")),
        ("joined.gz", [gzip(b"2 1\n"), gzip(b"1 3\n")].concat()),
    ] {
        let command = format!("det {name}");
        assert_eq!(desk.put(name, &packed).run(&command).numbers(), [5.0]);
        assert_eq!(desk.script(&format!("cat {name} | \"$0\" det -")).numbers(), [5.0]);
        let checksum = packed.len() - 8;
        desk.put(name, &packed[..checksum]).run(&command).refuses("gzip");
        packed[checksum] ^= 1;
        desk.put(name, &packed).run(&command).refuses("checksum");
    }
    desk.put("a.mtx.gz", gzip(b"1 1 1\n")).run("det a.mtx.gz").refuses("%%MatrixMarket");
}

#[test]
fn a_shape_that_numpy_reads_otherwise_gets_a_warning() {
    let desk = Desk::new();
    desk.put("a.npy", npy("(2, 2, 2)", &SCALED[..8])).put("b.npy", npy("(2, 2)", &[1.0; 4]));
    assert_eq!(desk.run("solve a.npy b.npy -q").warns("NumPy 2").numbers(), [1.0, 1.0, 0.5, 0.5]);
}

#[test]
fn an_empty_batch_succeeds() {
    let desk = Desk::new();
    desk.put("a.npy", npy("(0, 3, 3)", &[])).put("b.npy", npy("(0, 3)", &[]));
    desk.run("solve a.npy b.npy -o x.npy --verify").exits(0).says("0 systems");
    assert_eq!(desk.load::<f64>("x.npy"), (header("<f8", false, "(0, 3)"), vec![]));
    assert_eq!(desk.run("inv a.npy").exits(0).out, "");
    desk.put("one.txt", "2").put("none.npy", npy("(1, 0)", &[]));
    let report = desk.run("solve one.txt none.npy --verify --json").exits(0).json();
    assert_eq!(report["backward_error"], json!(null), "nothing was there to verify");
    desk.put("a.npy", npy("(1000000000000000, 0, 3, 3)", &[]));
    assert_eq!(desk.run("inv a.npy --json").exits(0).json()["result"], json!([]));
}

#[test]
fn failed_systems_are_results_with_exit_status_3() {
    let desk = Desk::new();
    let a = [[2.0, 0.0, 0.0, 2.0], [1.0; 4], [f64::NAN; 4], [0.0; 4]].concat();
    desk.put("a.npy", npy("(2, 2, 2, 2)", &a)).put("b.txt", "1 2\n");
    let run = desk.run("solve a.npy b.txt --status s.npy --quiet").exits(3);
    assert_eq!(run.out, "0.5 1.0\nNaN NaN\nNaN NaN\nNaN NaN\n");
    run.says("3 of 4 systems failed: 2 singular, at indices (0, 1), (1, 1); 1 not finite, at");
    assert_eq!(desk.load("s.npy"), (header("<i4", false, "(2, 2)"), vec![0, 2, -1, 1]));

    let report = desk.run("det a.npy --json").exits(3).json();
    assert_eq!(report["result"], json!([[4.0, 0.0], [null, 0.0]]));
    assert_eq!((&report["systems"], &report["failed"]), (&json!(4), &json!(3)));
    assert_eq!(report["singular"], json!({"count": 2, "first": [1, 3]}));
    assert_eq!(report["not_finite"], json!({"count": 1, "first": [2]}));
}

#[test]
fn every_output_format_reads_back_as_the_same_bits() {
    let values = [0.1, 1.0 / 3.0, f64::MAX, -f64::MIN_POSITIVE, 5e-324, 1e22];
    let desk = Desk::new();
    desk.put("b.npy", npy("(2, 3)", &values));
    for (name, start) in [
        ("x.npy", "NUMPY"),
        ("x.mtx", "%%MatrixMarket matrix array real general\n"),
        ("x.CSV", "0.1,0.3333333333333333,"),
        ("x.tsv", "0.1\t0.3"),
        ("x", "0.1 0.3"),
    ] {
        desk.read_as_b(&format!("b.npy -o {name}")).exits(0);
        assert!(String::from_utf8_lossy(&desk.get(name)).contains(start), "{name}");
        assert_eq!(desk.read_as_b(name).numbers(), values, "{name}");
    }
    desk.read_as_b("b.npy -o x.npz:x").refuses(".npz is not an output format");

    desk.put("a.npy", npy_file(1, &header("<f4", false, "(1, 1)"), &0.1f32.to_le_bytes()));
    assert_eq!(desk.run("det a.npy").exits(0).out, "0.1\n");
}

#[test]
fn a_long_result_is_printed_whole_and_in_order() {
    let values = Vec::from_iter((0..10_000).map(f64::from));
    let desk = Desk::new();
    desk.put("b.npy", npy("(2, 5000)", &values)).read_as_b("b.npy -o x.mtx").exits(0);
    assert_eq!(desk.read_as_b("x.mtx").numbers(), values);
    desk.put("a.npy", npy("(5000, 1, 1)", &[1.0; 5000]));
    desk.put("b.npy", npy("(5000, 1, 2)", &values)).run("solve a.npy b.npy -o x.mtx").exits(0);
    assert_eq!(desk.run("solve a.npy x.mtx").numbers(), values);
}

#[test]
fn devices_lists_the_host_and_its_image() {
    let desk = Desk::new();
    let host = desk.run("devices --json").exits(0).json()["devices"][0].clone();
    assert_eq!(host["device"], "host");
    let image = host["image"].as_str().unwrap();
    let out = desk.run("devices").exits(0).out;
    assert!(out.starts_with("host") && out.contains(image), "{out}");
    let report = desk.put("a.txt", "2").run(&format!("det a.txt --json --device host:{image}"));
    assert_eq!(report.json()["image"], image);
}

#[test]
fn mistakes_of_usage_exit_with_2_and_others_with_1() {
    let desk = Desk::new();
    desk.put("a.txt", "2");
    for arguments in ["", "solve a.txt", "det a.txt --verify", "det a.txt --threads 0"] {
        desk.run(arguments).exits(2);
    }
    desk.run("det a.txt --device abacus").refuses("abacus");
    desk.run("det a.txt --device cuda:4000").exits(1);
    desk.run("det absent.txt").refuses("absent.txt: No such file");
    desk.run("det .").refuses("Is a directory");
    desk.put("a.xz", b"\xfd7zXZ\0").run("det a.xz").refuses("xz; unpack it first");
}

//! Reading .npy and .npz.

use std::io::{Cursor, Write};

use zip::CompressionMethod::{self, Deflated, Stored};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::harness::{Desk, header, npy, npy_file};

pub(crate) fn npz(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        // NumPy always writes Zip64 headers.
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        archive.start_file(*name, options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn every_type_is_read_in_both_byte_orders_and_every_version() {
    let types: [(&str, &[u8], f64); 12] = [
        ("b1", &[1], 1.0),
        ("i1", &(-3i8).to_le_bytes(), -3.0),
        ("i2", &(-300i16).to_le_bytes(), -300.0),
        ("i4", &(-16_777_217i32).to_le_bytes(), -16_777_217.0),
        ("i8", &(-1i64 << 40).to_le_bytes(), -1_099_511_627_776.0),
        ("u1", &[200], 200.0),
        ("u2", &40_000u16.to_le_bytes(), 40_000.0),
        ("u4", &4_000_000_001u32.to_le_bytes(), 4_000_000_001.0),
        ("u8", &(1u64 << 63).to_le_bytes(), 9_223_372_036_854_775_808.0),
        ("f2", &0xc100u16.to_le_bytes(), -2.5),
        ("f4", &0.1f32.to_le_bytes(), 0.1f32.into()),
        ("f8", &0.1f64.to_le_bytes(), 0.1),
    ];
    let desk = Desk::new();
    for (index, (code, little, value)) in types.into_iter().enumerate() {
        let big = Vec::from_iter(little.iter().rev().copied());
        for (order, bytes) in [('<', little), ('>', &big)] {
            let header = header(&format!("{order}{code}"), false, "(2,)");
            let data = [&vec![0; bytes.len()], bytes].concat();
            desk.put("b.npy", npy_file(index as u8 % 3 + 1, &header, &data));
            assert_eq!(desk.read_as_b("b.npy").numbers(), [0.0, value], "{header}");
        }
    }
}

#[test]
fn a_header_may_be_spelled_as_any_python_wrote_it() {
    let desk = Desk::new();
    for descr in [r#""=f8""#, "u'=f8'", "'d'", "'float64'"] {
        let header = format!(r#" {{ "shape":(2L,1L), "fortran_order" : False,"descr":{descr}}}  "#);
        desk.put("b.dat", npy_file(1, &header, bytemuck::cast_slice(&[1.0, 2.0])));
        assert_eq!(desk.read_as_b("b.dat").numbers(), [1.0, 2.0], "{descr}");
    }
}

#[test]
fn only_single_and_half_floats_are_solved_in_f32() {
    let desk = Desk::new();
    let file = |code: &str, shape, bytes| npy_file(1, &header(code, false, shape), bytes);
    desk.put("a.npy", file("<f4", "(1, 1)", &[0, 0, 0x80, 0x3f]));
    for (code, result) in [("<f2", "<f4"), ("<f4", "<f4"), ("<f8", "<f8"), ("|i1", "<f8")] {
        desk.put("b.npy", file(code, "(1,)", &[0; 8])).run("solve a.npy b.npy -o x.npy").exits(0);
        assert_eq!(desk.load::<u8>("x.npy").0, header(result, false, "(1,)"));
    }
}

#[test]
fn a_fortran_grid_of_several_tiles_gives_the_bits_of_c_order() {
    let (rows, columns) = (600, 350);
    let entry = |s: usize, i: usize, j: usize| ((s * 7 + i * 3 + j) % 11 + 20 * (i ^ j)) as f64;
    let systems = rows * columns;
    let c = Vec::from_iter((0..systems * 4).map(|at| entry(at / 4, at / 2 % 2, at % 2)));
    let f = Vec::from_iter((0..systems * 4).map(|at| {
        entry(at % rows * columns + at / rows % columns, at / systems % 2, at / systems / 2)
    }));
    let shape = format!("({rows}, {columns}, 2, 2)");
    let b = Vec::from_iter((0..columns * 2).map(|at| at as f64));

    let desk = Desk::new();
    desk.put("c.npy", npy(&shape, &c)).put("b.npy", npy(&format!("(1, {columns}, 2)"), &b));
    desk.put("f.npy", npy_file(1, &header("<f8", true, &shape), bytemuck::cast_slice(&f)));
    desk.run("solve c.npy b.npy -o from_c.npy").exits(0);
    let err = desk.run("solve f.npy b.npy -o from_f.npy --verbose").exits(0).err;
    let tile = err.split("tiles of up to ").nth(1).unwrap().split(' ').next().unwrap();
    assert!(tile.parse::<usize>().unwrap() < systems, "one tile holds the batch: {err}");
    assert!(desk.get("from_c.npy") == desk.get("from_f.npy"));

    let (_, x) = desk.load::<f64>("from_f.npy");
    for (at, a) in c.chunks(2).enumerate() {
        let (x, b) = (&x[at / 2 * 2..], b[at % (columns * 2)]);
        assert!((a[0] * x[0] + a[1] * x[1] - b).abs() < 1e-10, "row {at}");
    }
}

#[test]
fn other_types_and_damaged_headers_are_refused_by_name() {
    let plain = |descr| header(descr, false, "(1, 1)");
    let shaped = |shape: &str| header("<f8", false, shape);
    let desk = Desk::new();
    for (header, words) in [
        (plain("<c32"), "complex long double arrays"),
        (plain("|O"), "object arrays"),
        (plain("<U3"), "string arrays"),
        (plain("<M8[ns]"), "date and time arrays"),
        (plain("<f16"), "long double arrays"),
        (plain("\x1b[2J"), r"'\u{1b}[2J'"),
        ("{'descr': [('x', '<f8')], 'shape': (1,)}".to_owned(), "structured arrays"),
        ("{'descr': '<f8', 'shape': (1, 1)}".to_owned(), "lacks 'fortran_order'"),
        (shaped("(-1, 2)"), "expected a dimension at '-1"),
        (shaped(&"(".repeat(60_000)), "expected a dimension"),
        (shaped(&format!("({})", "1,".repeat(65))), "65 dimensions exceed the limit of 64"),
        (shaped("(0, 4294967296, 4294967296, 1, 1)"), "too large"),
        (shaped("(3, 3)"), "truncated: the shape (3, 3) needs 72 bytes of data, and there are 48"),
        (shaped("(2, 3)"), "shape (2, 3) is not square"),
        (shaped("(6,)"), "holds no matrix"),
    ] {
        desk.put("a.npy", npy_file(1, &header, &[0; 48])).run("det a.npy").refuses(words);
    }
    desk.put("a.npy", npy_file(4, "", &[])).run("det a.npy").refuses("version 4.0");
    desk.put("a.npy", &npy("(1, 1)", &[1.0])[..20]).run("det a.npy").refuses("truncated");
    desk.put("a.npy", "1\n").run("det a.npy").refuses("a.npy: not a .npy file");
    desk.put("a.npy", npy("(0, 257, 257)", &[])).run("det a.npy").refuses("from 1 to 256");
    desk.put("a.npy", npy("(0, 0)", &[])).run("det a.npy").refuses("n is 0");
}

#[test]
fn data_after_the_array_is_mentioned() {
    let desk = Desk::new();
    let run = desk.put("a.npy", npy("(1, 1)", &[2.0, 3.0])).run("det a.npy -q");
    assert_eq!(run.warns("is ignored").numbers(), [2.0]);
}

#[test]
fn arrays_and_text_come_through_pipes() {
    let desk = Desk::new();
    desk.put("a.npy", npy("(2, 1, 1)", &[2.0, 3.0])).put("a.txt", "2\n3\n");
    for name in ["a.npy", "a.txt"] {
        assert_eq!(
            desk.script(&format!("cat {name} | \"$0\" det /dev/stdin")).numbers(),
            [2.0, 3.0]
        );
    }
    desk.script("head -c 75 a.npy | \"$0\" det /dev/stdin").refuses("truncated");
}

#[test]
fn members_of_archives_are_found_by_name_and_checked() {
    let (a, b) = (npy("(2, 2)", &[2.0, 0.0, 0.0, 4.0]), npy("(2,)", &[1.0, 1.0]));
    let desk = Desk::new();
    for method in [Stored, Deflated] {
        let mut both = npz(method, &[("A.npy", &a), ("b.npy", &b)]);
        desk.put("s.npz", &both).put("one.npz", npz(method, &[("arr_0.npy", &a)]));
        assert_eq!(desk.run("solve s.npz:A s.npz:b.npy").numbers(), [0.5, 0.25]);
        assert_eq!(desk.run("det one.npz").numbers(), [8.0]);
        desk.run("det s.npz").refuses("FILE.npz:NAME; it holds 'A', 'b'");
        desk.run("det s.npz:a").refuses("no array is named 'a'; it holds 'A', 'b'");

        desk.put("cut.npz", &both[..both.len() - 30]).run("det cut.npz:A").refuses("truncated");
        // The checksum, as the central directory has it.
        let directory = both.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
        both[directory + 16] ^= 1;
        desk.put("bad.npz", &both).run("det bad.npz:A").exits(1);
    }
    let short = npz(Stored, &[("A.npy", &a[..a.len() - 8]), ("b.npy", &b)]);
    desk.put("short.npz", short).run("det short.npz:A").refuses("truncated");
    let sheet = npz(Stored, &[("xl/workbook.xml", b"<workbook/>")]);
    desk.put("a.xlsx", sheet).run("det a.xlsx").refuses("save a spreadsheet as CSV");
}

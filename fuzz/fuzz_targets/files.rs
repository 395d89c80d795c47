//! Any bytes as a file of A and of B. The readers must not panic or drop a row in silence, and
//! what they accept must keep its bits through text and through Matrix Market. The seeds decide
//! which reader is explored.

#![no_main]

use std::cell::Cell;
use std::fs;
use std::sync::LazyLock;

use lanesolve_formats::{self as files, Array, Batch, Commas, Notice, Output, Tiling};
use lanesolve_formats::{Complex, Rows, Type, Values, with_native};

static DIRECTORY: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().unwrap();
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("identity"), "1 0\n0 1\n").unwrap();
    directory
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = DIRECTORY.path().join("input");
    fs::write(&path, bytes).unwrap();
    let warned = Cell::new(false);
    let tell = |notice| warned.set(warned.get() || matches!(notice, Notice::Warning(_)));
    let rows = [Rows::Square, Rows::Any, Rows::Given(3)][bytes.len() % 3];
    if let Ok(batch) = Batch::open(&path, rows, &tell)
        && let m @ 1..=256 = batch.size[0]
    {
        if let (false, Ok(text)) = (warned.get(), str::from_utf8(bytes)) {
            keeps_its_rows(text, batch.systems() * m);
        }
        let _ = batch.with_right_sides(&path, m, &drop);
    }
    let identity = DIRECTORY.path().join("identity");
    let _ = Batch::open(&identity, Rows::Square, &drop).unwrap().with_right_sides(&path, 2, &drop);
    let commas = [Commas::Unknown, Commas::Decimals][bytes.len() % 2];
    if let Ok(input) = files::open(&path, commas)
        && (1..=1000).contains(&input.array.shape().iter().product::<usize>())
    {
        survives_writing(&input.array, ["output.csv", "output.mtx"][bytes.len() / 2 % 2]);
    }
});

/// Every line of a table that holds only numbers is a row, unless it is the header 0, 1, 2...
fn keeps_its_rows(text: &str, rows: usize) {
    if text.to_lowercase().contains("matrixmarket") {
        return;
    }
    let lines = text.split(['\n', '\r']).filter(|line| {
        let cells = || line.split([' ', '\t', ',', ';']).filter(|cell| !cell.is_empty());
        cells().all(|cell| cell.parse::<f64>().is_ok())
            && cells().enumerate().any(|(index, cell)| cell.parse() != Ok(index))
    });
    assert!(lines.count() <= rows);
}

fn survives_writing(array: &Array, name: &str) {
    let (batch, entry) = array.shape().split_at(array.shape().len().saturating_sub(1));
    let path = DIRECTORY.path().join(name);
    let of = if array.is_complex() { Type::C64 } else { Type::F64 };
    let mut output = Output::create(Some(&path), of, batch, entry).unwrap();
    for region in Tiling::new(batch, 3, array.is_fortran()).regions() {
        let mut values = Values::zeros(of, region.len() * entry.iter().product::<usize>()).unwrap();
        with_native!(of, T => array.read::<T>(&region, values.as_mut_slice(), &mut Vec::new()))
            .unwrap();
        output.write(&region, &values).unwrap();
    }
    files::commit(&Vec::from_iter(output.finish().unwrap())).unwrap();
    assert_eq!(bits(&files::open(&path, Commas::Unknown).unwrap().array), bits(array));
}

/// Each part's bits, in C order; none for a NaN.
fn bits(array: &Array) -> Vec<Option<u64>> {
    let mut values = vec![Complex::<f64>::ZERO; array.shape().iter().product()];
    let whole = Tiling::new(&[], 1, false).regions().next().unwrap();
    array.read(&whole, &mut values, &mut Vec::new()).unwrap();
    let parts = values.iter().flat_map(|value| [value.re, value.im]);
    parts.map(|part| (!part.is_nan()).then(|| part.to_bits())).collect()
}

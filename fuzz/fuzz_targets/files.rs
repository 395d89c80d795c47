//! Any bytes as a file of A and of B. The readers must not panic, and what they accept must keep
//! its bits through text and through Matrix Market. The seeds decide which reader is explored.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use lanesolve_formats::{self as files, Array, Commas, Matrices, Output, RightSides, Tiling};

static DIRECTORY: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().unwrap();
    tempfile::tempdir().unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = DIRECTORY.path().join("input");
    fs::write(&path, bytes).unwrap();
    if let Ok(a) = Matrices::open(&path, 256, &drop) {
        let _ = RightSides::open(&path, &a, &drop);
    }
    let commas = [Commas::Unknown, Commas::Decimals][bytes.len() % 2];
    if let Ok(input) = files::open(&path, commas)
        && (1..=1000).contains(&input.array.shape().iter().product::<usize>())
    {
        survives_writing(&input.array, ["output.csv", "output.mtx"][bytes.len() / 2 % 2]);
    }
});

fn survives_writing(array: &Array, name: &str) {
    let (batch, entry) = array.shape().split_at(array.shape().len().saturating_sub(1));
    let path = DIRECTORY.path().join(name);
    let mut output = Output::<f64>::create(Some(&path), batch, entry).unwrap();
    for region in Tiling::new(batch, 3, array.is_fortran()).regions() {
        let mut values = vec![0.0; region.len() * entry.iter().product::<usize>()];
        array.read(&region, &mut values, &mut Vec::new()).unwrap();
        output.write(&region, &values).unwrap();
    }
    files::commit(&Vec::from_iter(output.finish().unwrap())).unwrap();
    assert_eq!(bits(&files::open(&path, Commas::Unknown).unwrap().array), bits(array));
}

/// Each number's bits, in C order; none for a NaN.
fn bits(array: &Array) -> Vec<Option<u64>> {
    let mut values = vec![0.0f64; array.shape().iter().product()];
    let whole = Tiling::new(&[], 1, false).regions().next().unwrap();
    array.read(&whole, &mut values, &mut Vec::new()).unwrap();
    values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits())).collect()
}

//! Complex numbers through every reader and writer.

use std::fs;

use anyhow::Result;
use lanesolve_formats::{
    Array, Commas, Native, Output, Region, Tiling, Type, Values, commit, open,
};
use num_complex::{Complex32, Complex64};

const Z: fn(f64, f64) -> Complex64 = Complex64::new;

fn whole() -> Region {
    Tiling::new(&[], 1, false).regions().next().unwrap()
}

fn values<T: Native>(array: &Array) -> Result<Vec<T>> {
    let mut values = vec![T::zeroed(); array.shape().iter().product()];
    array.read(&whole(), &mut values, &mut Vec::new())?;
    Ok(values)
}

fn read<T: Native>(contents: impl AsRef<[u8]>) -> Result<Vec<T>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, contents)?;
    values(&open(file.path(), Commas::Unknown)?.array)
}

#[track_caller]
fn refused(contents: impl AsRef<[u8]>, words: &str) {
    let error = format!("{:#}", read::<Complex64>(contents).unwrap_err());
    assert!(error.contains(words), "{error}");
}

fn npy(descr: &str, fortran: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': (2, 2)}}");
    let start = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    start.into_iter().chain(data).collect()
}

fn market(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n{}\n", body.replace('|', "\n"))
}

#[test]
fn npy_is_read_in_both_precisions_and_orders() {
    let parts = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, -0.5];
    let wide = parts.map(f64::from);
    let expected = [Z(1.0, 2.0), Z(3.0, 4.0), Z(5.0, 6.0), Z(7.0, -0.5)];
    for file in [
        npy("<c8", "False", parts.into_iter().flat_map(f32::to_le_bytes)),
        npy(">c8", "False", parts.into_iter().flat_map(f32::to_be_bytes)),
        npy("<c16", "False", wide.into_iter().flat_map(f64::to_le_bytes)),
        npy(">c16", "False", wide.into_iter().flat_map(f64::to_be_bytes)),
    ] {
        assert_eq!(read::<Complex64>(&file).unwrap(), expected);
        assert_eq!(read::<Complex32>(&file).unwrap()[3], Complex32::new(7.0, -0.5));
        assert!(read::<f64>(&file).unwrap_err().to_string().contains("are complex"));
    }
    let by_columns = npy(">c16", "True", wide.into_iter().flat_map(f64::to_be_bytes));
    assert_eq!(read::<Complex64>(by_columns).unwrap(), [0, 2, 1, 3].map(|at| expected[at]));
    let real = read::<Complex64>(npy("|i1", "False", [1, 2, 3, 4])).unwrap();
    assert_eq!(real, [1.0, 2.0, 3.0, 4.0].map(Complex64::from));
    refused(npy("<c32", "False", [0; 128]), "complex long double arrays");
    refused(npy("<c16", "False", [0; 32]), "needs 64 bytes");
}

#[test]
fn matrix_market_mirrors_by_its_symmetry() {
    let (one, z, four, zero) = (Z(1.0, 0.0), Z(2.0, 3.0), Z(4.0, 0.0), Z(0.0, 0.0));
    for (kind, body, rows) in [
        ("array complex general", "2 2|1 0|2 3|0 0|4 0", [one, zero, z, four]),
        ("array complex symmetric", "2 2|1 0|2 3|4 0", [one, z, z, four]),
        ("array complex hermitian", "2 2|1 0|2 3|4 0", [one, z.conj(), z, four]),
        ("array complex skew-symmetric", "2 2|2 3", [zero, -z, z, zero]),
        ("coordinate complex hermitian", "2 2 2|1 2 2 3|2 2 4 0", [zero, z, z.conj(), four]),
        ("coordinate complex general", "2 2 2|1 1 2 0|1 1 0 3", [z, zero, zero, zero]),
    ] {
        assert_eq!(read::<Complex64>(market(kind, body)).unwrap(), rows, "{kind}");
    }
    refused(market("array complex general", "1 1|1"), "a real and an imaginary part, found '1'");
    refused(market("array complex hermitian", "1 1|1 2"), "real numbers on its diagonal");
    refused(market("coordinate complex skew-symmetric", "1 1 1|1 1 0 1"), "zeros on its diagonal");
    refused(market("coordinate complex general", "5000 5000 0"), "too large");
}

#[test]
fn text_is_read_as_each_language_writes_it() {
    let expected = [Z(1.5, 0.0), Z(0.0, 2.0), Z(-300.0, -0.25), Z(4.0, 1e-7)];
    for text in [
        "1.5 2j\n-300-.25j 4+1e-7j\n",
        " (1.5e+00+0.0e+00j)  (0.0e+00+2.0e+00j)\n (-3.0e+02-2.5e-01j)  (4.0e+00+1.0e-07j)\n",
        ",0,1\n0,(1.5+0j),2j\n1,(-300-0.25j),(4+1e-07j)\n",
        "\"\";\"V1\";\"V2\"\n\"1\";1,5+0i;0+2i\n\"2\";-300-0,25i;4+1e-07i\n",
        "i,j\n1.5 + 0.0im,0.0 + 2.0im\n-300.0 - 0.25im,4.0 + 1.0e-7im\n",
        "  (1.5,0.0)  (0.0,2.0)\n  (-0.3D+03,-0.25)  (4.0,1.0E-007)\n",
        "# name: A\n# type: complex matrix\n# rows: 2\n# columns: 2\n (1.5,0) (0,2)\n (-300,-0.25) (4,1e-07)\n",
    ] {
        assert_eq!(read::<Complex64>(text).expect(text), expected, "{text}");
    }
    refused("1 +2j\n3 -4j\n", "'+2j' may be the imaginary part of '1'");
    refused("1 + 2j\n", "'+' is not a number");
    refused("1+2j 3\n4 5+6k\n", "line 2: column 2: '5+6k' is not a number");
    refused("1+1e999j\n", "beyond the range");
}

#[test]
fn what_is_written_reads_back_with_the_same_bits() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let written =
        [Z(1.5, -2.0), Z(-0.0, -0.0), Z(1e-300, 1e300), Z(0.1, 5e-324), Z(inf, -inf), Z(nan, nan)];
    let mut result = Values::zeros(Type::C64, written.len()).unwrap();
    result.as_mut_slice().copy_from_slice(&written);
    let folder = tempfile::tempdir().unwrap();
    for name in ["z.npy", "z.mtx", "z.csv", "z.tsv", "z.txt"] {
        let path = folder.path().join(name);
        let mut output = Output::create(Some(&path), Type::C64, &[], &[3, 2]).unwrap();
        output.write(&whole(), &result).unwrap();
        commit(&Vec::from_iter(output.finish().unwrap())).unwrap();
        let found = values::<Complex64>(&open(&path, Commas::Unknown).unwrap().array).unwrap();
        let bits = |values: &[Complex64]| bytemuck::cast_slice::<_, u64>(values).to_vec();
        assert_eq!(bits(&found), bits(&written), "{name}");
    }
    let text = fs::read_to_string(folder.path().join("z.txt")).unwrap();
    assert_eq!(text, "1.5-2.0j -0.0-0.0j\n1e-300+1e300j 0.1+5e-324j\ninf-infj NaN+NaNj\n");
}

//! The QR factorisation and least squares, against Eigen, OpenBLAS and a textbook loop.

use anyhow::Result;
use lanesolve::internals::ops::{Dims, Op, Role};

use super::methods::target;
use crate::Real;
use crate::bench::Bench;
use crate::report::Table;
use crate::rivalry::Rivalry;

type Rivals = &'static [(&'static str, &'static str)];

macro_rules! rivals {
    ($work:literal) => {
        &[
            ("Eigen", concat!("eigen_", $work)),
            ("OpenBLAS", concat!("openblas_", $work)),
            ("Textbook loop", concat!("textbook_", $work)),
        ]
    };
}

pub fn tables<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    // `cpp/qr.cpp` has the same orders.
    let mut table = |title, op, rivals: Rivals, rows_per_column, orders: &[usize]| {
        let (rivals, entry) = (("qr", rivals), |_, _, _, random| random);
        let rivalry = Rivalry { op, is_complex: false, rivals, entry, compared: Role::X };
        bench.table("qr", title, orders.iter().copied(), |bench, n| {
            rivalry.row(bench, Dims { m: rows_per_column * n, ..Dims::square(n, 1) }, target(n))
        })
    };
    Ok(vec![
        table("Packed QR of n x n", Op::QrPacked, rivals!("factor"), 1, &[3, 8, 16, 32])?,
        table("Least squares of n x n", Op::LeastSquares, rivals!("square"), 1, &[3, 8, 16, 32])?,
        table("Least squares of 2 n x n", Op::LeastSquares, rivals!("tall"), 2, &[3, 8])?,
    ])
}

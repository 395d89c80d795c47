//! Solves by Cholesky's method and by complex LU, against Eigen, OpenBLAS and a textbook loop.

use anyhow::Result;
use lanesolve::internals::ops::{Dims, Op, Role};

use crate::Real;
use crate::bench::{Bench, Lead};
use crate::report::Table;
use crate::rivalry::Rivalry;

const RIVALS: &[(&str, &str)] =
    &[("Eigen", "eigen"), ("OpenBLAS", "openblas"), ("Textbook loop", "textbook")];

pub fn cholesky<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let rivalry = Rivalry {
        op: Op::CholeskySolve,
        is_complex: false,
        rivals: ("cholesky", RIVALS),
        entry: |role, dims, [i, j], random| {
            if role == Role::A && i == j { random + 1.0 + dims.n as f64 } else { random }
        },
        compared: Role::X,
    };
    let row = |bench: &mut Bench<T>, n| rivalry.row(bench, Dims::square(n, 1), target(n));
    Ok(vec![bench.table("cholesky", "Solve by Cholesky", [3, 4, 6, 8, 12, 16, 32], row)?])
}

pub fn complex<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let rivalry = Rivalry {
        op: Op::Solve,
        is_complex: true,
        rivals: ("complex", RIVALS),
        entry: |_, _, _, random| random,
        compared: Role::X,
    };
    let row = |bench: &mut Bench<T>, n| rivalry.row(bench, Dims::square(n, 1), target(n));
    Ok(vec![bench.table("complex", "Solve by complex LU", [3, 4, 8, 16, 32], row)?])
}

pub(super) fn target(n: usize) -> Lead {
    Lead { times: if n <= 8 { 4.0 } else { 3.0 }, passes: 1.3 }
}

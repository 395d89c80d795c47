//! Tridiagonal and band solves, against LAPACK in a loop and against Thomas's algorithm.

use anyhow::Result;
use lanesolve::internals::ops::{Dims, Op, Role};

use crate::Real;
use crate::bench::{Bench, Lead};
use crate::report::Table;
use crate::rivalry::Rivalry;

const ORDERS: [usize; 2] = [64, 512];

/// Its matrices are diagonally dominant. Thomas's algorithm needs that, and it suits LAPACK best.
const TRIDIAGONAL: Rivalry = Rivalry {
    op: Op::TridiagonalSolve,
    is_complex: false,
    rivals: ("band", &[("gtsv", "gtsv")]),
    entry: |role, _, _, random| if role == Role::A { random + 3.0 } else { random },
    compared: Role::X,
};

const THOMAS: Rivalry = Rivalry { rivals: ("band", &[("Thomas", "thomas")]), ..TRIDIAGONAL };

const BAND: Rivalry = Rivalry {
    op: Op::BandSolve,
    rivals: ("band", &[("gbsv", "gbsv")]),
    entry: |role, Dims { m, .. }, [i, _], random| {
        if role == Role::A && i == m / 2 { random + m as f64 } else { random }
    },
    ..TRIDIAGONAL
};

pub fn tables<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let (thrice, level) = (Lead { times: 3.0, passes: 1.3 }, Lead { times: 1.0, passes: 0.0 });
    let contests = [
        ("Tridiagonal, against gtsv", TRIDIAGONAL, 1, thrice),
        ("Tridiagonal, against Thomas's algorithm", THOMAS, 1, level),
        ("Bandwidths of 2", BAND, 2, thrice),
        ("Bandwidths of 8", BAND, 8, thrice),
        ("Bandwidths of 31", BAND, 31, thrice),
    ];
    let table = |(title, rivalry, width, target): (_, Rivalry, _, _)| {
        let size = |n| Dims { nrhs: 1, ..Dims::band(n, width, width) };
        bench.table("band", title, ORDERS, |bench, n| rivalry.row(bench, size(n), target))
    };
    contests.into_iter().map(table).collect()
}

//! Large batches out of cache, against the peers.

use anyhow::Result;

use crate::Real;
use crate::abi::{Operation, Peer};
use crate::bench::{Bench, Lead};
use crate::contestant::Contestant;
use crate::memory::Family;
use crate::orders::{OPERATION_ORDERS, SOLVE_ORDERS};
use crate::peers::SOLVERS;
use crate::report::Bound::AtMost;
use crate::report::{Check, Row, Table};

/// On random matrices, a time within this many memory passes meets any target against a peer.
const NEAR_MEMORY: f64 = 1.3;

pub const LARGE_ORDERS: [usize; 8] = [65, 80, 96, 128, 129, 160, 192, 256];

/// The operations besides the plain solve, each with its table's id and title.
pub const OPERATIONS: [(&str, &str, Operation); 4] = [
    ("factor", "Factor", Operation::Factor),
    ("substitute", "Substitute", Operation::Substitute),
    ("inverse", "Inverse", Operation::Inverse),
    ("six", "Solve for six right-hand sides", Operation::SolveSix),
];

pub fn solve<T: Real>(bench: &mut Bench<T>, family: Family) -> Result<Vec<Table>> {
    let (id, passes) = match family {
        Family::Random => ("solve", NEAR_MEMORY),
        Family::Dominant => ("dominant", 1.2),
    };
    let row = |bench: &mut Bench<T>, n| {
        let [double, single] = match (family, n) {
            (Family::Random, ..=6) => [4.5, 7.0],
            (Family::Random, 7..=15) => [4.0, 4.5],
            (Family::Random, 16) => [4.2, 4.5],
            (Family::Random, 17..=32) => [3.3, 3.3],
            (Family::Random, _) => [3.0, 3.0],
            (Family::Dominant, ..=16) => [5.5, 5.5],
            (Family::Dominant, _) => [4.0, 4.0],
        };
        let times = if T::NAME == "f64" { double } else { single };
        bench.memory.set_matrices(family, n);
        bench.against(&SOLVERS, Operation::Solve, n, Lead { times, passes })
    };
    Ok(vec![bench.table(id, &format!("Solve, {family}"), SOLVE_ORDERS, row)?])
}

pub fn large<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let level = Lead { times: 1.0, passes: NEAR_MEMORY };
    let row =
        |bench: &mut Bench<T>, n| bench.against(&[Peer::OpenBlas], Operation::Solve, n, level);
    Ok(vec![bench.table("large", "Large orders", LARGE_ORDERS, row)?])
}

pub fn operations<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let target = Lead { times: 2.5, passes: NEAR_MEMORY };
    let table = |(id, title, operation)| {
        let row = |bench: &mut Bench<T>, n| bench.against(&SOLVERS, operation, n, target);
        bench.table(id, title, OPERATION_ORDERS, row)
    };
    OPERATIONS.into_iter().map(table).collect()
}

pub fn cliffs<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let options = bench.options;
    let orders = Vec::from_iter((1..=65).filter(|&n| options.wants(n) || options.wants(n - 1)));
    let ours = |&n| Contestant::ours(&bench.device, Operation::Solve, n);
    let scores = bench.contest(&orders.iter().map(ours).collect::<Result<Vec<_>>>()?)?;
    let pairs = orders.into_iter().zip(scores.windows(2)).filter(|&(n, _)| options.wants(n));
    let rows = pairs.map(|(n, pair)| {
        let check = Check::new("Time over that of n + 1", pair[0].over(&pair[1]), AtMost(1.15));
        Row::new(n, &pair[..1], vec![check])
    });
    Ok(vec![Table::new("cliffs", "Each order against the next", T::NAME, rows.collect())])
}

//! Large batches against Intel MKL's batch and compact routines, where MKL is installed.

use anyhow::Result;

use crate::Real;
use crate::abi::Operation::Solve;
use crate::bench::Bench;
use crate::contestant::Contestant;
use crate::memory::Family;
use crate::peers::Peers;
use crate::report::Bound::AtLeast;
use crate::report::{Check, Row, Table};

const PACKAGE: &str = "mkl-dynamic-lp64-seq";
const ORDERS: [usize; 6] = [3, 4, 8, 16, 32, 64];

pub fn tables<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    if !Peers::has_package(PACKAGE) {
        println!("Skipped: MKL, since pkg-config does not know {PACKAGE}.\n");
        return Ok(Vec::new());
    }
    let library = bench.peers.cpp("mkl", &[PACKAGE])?;
    let row = |bench: &mut Bench<T>, family, n| {
        let rival = |name, export| {
            let routines = vec![(Solve, library.routine::<T>(export, Solve, n)?)];
            anyhow::Ok(Contestant::by_columns(name, routines, Solve, n))
        };
        let mut all =
            vec![Contestant::ours(&bench.device, Solve, n)?, rival("MKL batch", "batch_routine")?];
        // The compact routines do not pivot, so their answers for random matrices are wrong.
        if family == Family::Dominant {
            all.push(rival("MKL compact", "compact_routine")?);
        }
        bench.memory.set_matrices(family, n);
        let scores = bench.contest(&all)?;
        let check = Check::new("Speed-up", scores[0].lead(&scores[1..]), AtLeast(2.0));
        Ok(Row::new(n, &scores, vec![check]))
    };
    let table = |family| {
        bench.table("mkl", &format!("Against MKL, {family}"), ORDERS, |it, n| row(it, family, n))
    };
    Family::ALL.into_iter().map(table).collect()
}

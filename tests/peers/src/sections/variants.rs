//! Our calls against each other: in other layouts, on more threads, in other sizes, with options.

use anyhow::Result;

use crate::Real;
use crate::abi::{Operation, Peer};
use crate::bench::{Bench, LEVEL};
use crate::contestant::Contestant;
use crate::memory::{Memory, Storage};
use crate::orders::OPERATION_ORDERS;
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Check, Row, Table};

pub const THREAD_ORDERS: [usize; 3] = [16, 32, 64];

/// The batch sizes over which the time per system should be flat.
pub const BATCHES: [(&str, usize); 3] =
    [("10⁵ systems", 100_000), ("10⁶ systems", 1_000_000), ("10⁷ systems", 10_000_000)];

pub fn layout_orders() -> impl Iterator<Item = usize> {
    OPERATION_ORDERS.into_iter().chain([32, 64])
}

/// A batch for several threads. It is large, so that waking a thread counts for little.
pub fn threaded_batch<T>(memory: &Memory<T>, n: usize) -> usize {
    memory.bytes * 2 / 5 / (n * n * size_of::<T>())
}

/// Our solve on one thread, under another name and with what `change` alters.
fn variant<T: Real>(
    bench: &Bench<T>,
    name: &'static str,
    n: usize,
    change: impl FnOnce(&mut Contestant<T>),
) -> Result<Contestant<T>> {
    let mut contestant = Contestant::ours(&bench.device, Operation::Solve, n)?;
    contestant.name = name;
    change(&mut contestant);
    Ok(contestant)
}

pub fn layouts<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let row = |bench: &mut Bench<T>, n| {
        let scores = bench.contest(&[
            variant(bench, "Row-major", n, |_| ())?,
            variant(bench, "Column-major", n, |it| it.storage = Storage::ColumnMajor)?,
            variant(bench, "Struct of arrays", n, |it| it.storage = Storage::StructOfArrays)?,
        ])?;
        let checks = vec![
            Check::new("Columns over rows", scores[1].over(&scores[0]), AtMost(LEVEL)),
            Check::new("Arrays over rows", scores[2].over(&scores[0]), AtMost(1.3)),
        ];
        Ok(Row::new(n, &scores, checks))
    };
    Ok(vec![bench.table("layouts", "Layouts", layout_orders(), row)?])
}

pub fn threads<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let row = |bench: &mut Bench<T>, n| {
        let systems = Some(threaded_batch(&bench.memory, n));
        let mut two = Contestant::ours(&bench.device.with_threads(2)?, Operation::Solve, n)?;
        (two.name, two.systems) = ("Two threads", systems);
        // Arithmetic that shares nothing shows what the second core is worth at the time.
        let peak = |name, pool| {
            let mut peak = Contestant::peer(bench.peers, Peer::FmaPeak, Operation::Solve, n)?;
            (peak.name, peak.systems, peak.pool) = (name, systems, pool);
            anyhow::Ok(peak)
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
        let one = variant(bench, "One thread", n, |it| it.systems = systems)?;
        let all = [one, two, peak("FMA peak", None)?, peak("FMA peak on two", Some(pool))?];
        let scores = bench.contest(&all)?;
        let check = Check::new("Speed-up", scores[0].over(&scores[1]), AtLeast(1.8));
        Ok(Row::new(n, &scores, vec![check]))
    };
    Ok(vec![bench.table("threads", "Threads", THREAD_ORDERS, row)?])
}

pub fn flat<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let row = |bench: &mut Bench<T>, n| {
        let batch = |(name, systems)| variant(bench, name, n, |it| it.systems = Some(systems));
        let scores = bench.contest(&BATCHES.into_iter().map(batch).collect::<Result<Vec<_>>>()?)?;
        let ratios = scores.iter().flat_map(|one| scores.iter().map(|other| one.over(other)));
        let check = Check::new("Slowest over fastest", ratios.fold(1.0, f64::max), AtMost(1.1));
        Ok(Row::new(n, &scores, vec![check]))
    };
    Ok(vec![bench.table("flat", "Batch size", [3], row)?])
}

/// Our calls with each option, against the same calls without.
pub fn options<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let row = |bench: &mut Bench<T>, operation, n| {
        let plain = lanesolve::Options::new;
        let with = |name, options| Contestant::with_options(name, options, operation, n);
        let scores = bench.contest(&[
            with("Plain", plain())?,
            with("Checked", plain().check_pivots(true))?,
            with("Equilibrated", plain().equilibrate(true))?,
        ])?;
        let cost = Check::new("Checked over plain", scores[1].over(&scores[0]), AtMost(1.1));
        Ok(Row::new(n, &scores, vec![cost]))
    };
    let table = |(title, operation)| {
        let orders = layout_orders().chain([128, 256]);
        bench.table("options", title, orders, |bench, n| row(bench, operation, n))
    };
    let operations =
        [("Solve with options", Operation::Solve), ("Factor with options", Operation::Factor)];
    operations.into_iter().map(table).collect()
}

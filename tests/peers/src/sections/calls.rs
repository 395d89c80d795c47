//! Small calls, on operands that are in a cache, as they are when a simulation has just made them.

use anyhow::Result;

use crate::abi::Operation::Solve;
use crate::bench::Bench;
use crate::contestant::Contestant;
use crate::loaded::{Calls, Entry, Loaded};
use crate::memory::{Family, Memory, Storage};
use crate::peers::SOLVERS;
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Check, Row, Table};
use crate::{Real, allocations};

/// The memory that each operand cycles through. It fits in the last cache.
pub const CACHED_BYTES: usize = 2 << 20;

/// The calls on one system that a turn times.
pub const SINGLE_CALLS: usize = 4096;

pub const SMALL_ORDERS: [usize; 3] = [3, 7, 12];

/// The systems of a chunk that stays in a cache, and the quadrature points of one finite element.
pub const CHUNK: usize = 256;
pub const ELEMENT: usize = 8;

/// The systems that a turn of small calls solves.
pub fn small_turn<T>(n: usize) -> usize {
    CACHED_BYTES / 2 / (n * n * size_of::<T>()) / CHUNK * CHUNK
}

/// Ours, in calls of `per_call` systems each, which come to `systems` in a turn.
fn in_calls<T: Real>(
    (name, entry): (&'static str, Entry),
    n: usize,
    [per_call, systems]: [usize; 2],
) -> Result<Contestant<T>> {
    let calls = Calls::Small(entry, per_call);
    let mut it = Contestant::loaded(name, Loaded::linked()?, calls, Solve, n);
    it.systems = Some(systems);
    Ok(it)
}

/// A call for each system, through each entry.
pub fn single<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    bench.memory = Memory::new(CACHED_BYTES);
    let row = |bench: &mut Bench<T>, n| {
        let one = |name, entry| in_calls((name, entry), n, [1, SINGLE_CALLS]);
        let mut all = [
            one("Rust", Entry::Rust)?,
            one("C, arrays", Entry::Arrays)?,
            one("C, views by columns", Entry::Views)?,
            one("lanesolve_run", Entry::Run)?,
        ];
        // This is the call that Fortran makes.
        all[2].storage = Storage::ColumnMajor;
        let scores = bench.contest(&all)?;

        let (slots, before) =
            (all[0].slots(&mut bench.memory, SINGLE_CALLS), allocations::so_far());
        all.iter().try_for_each(|it| it.run(Solve, &mut bench.memory, &slots))?;
        let allocations = allocations::so_far() - before;

        let over_rust =
            |name, at: usize| Check::new(name, scores[at].over(&scores[0]), AtMost(1.2));
        let checks = vec![
            Check::new("Rust's nanoseconds", scores[0].nanoseconds(), AtMost(200.0)),
            over_rust("Arrays over Rust", 1),
            over_rust("Views over Rust", 2),
            over_rust("Run over Rust", 3),
            Check::new("Allocations", allocations as f64, AtMost(0.0)),
        ];
        Ok(Row::new(n, &scores, checks))
    };
    Ok(vec![bench.table("single", "One system in a call", [3], row)?])
}

/// Calls of `lanesolve_solve`, against peers that are inlined in one loop over all the systems.
pub fn small<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    bench.memory = Memory::new(CACHED_BYTES);
    let row = |bench: &mut Bench<T>, family, n| {
        bench.memory.set_matrices(family, n);
        let systems = small_turn::<T>(n);
        let mut all = vec![
            in_calls(("256 a call", Entry::Views), n, [CHUNK, systems])?,
            in_calls(("8 a call", Entry::Views), n, [ELEMENT, systems])?,
        ];
        for peer in SOLVERS {
            all.push(Contestant::peer(bench.peers, peer, Solve, n)?);
        }
        all.iter_mut().for_each(|it| it.systems = Some(systems));
        let scores = bench.contest(&all)?;
        let for_element = match n {
            ..=3 => 1.5,
            4..=7 => 3.0,
            _ => 3.6,
        };
        let checks = vec![
            Check::new("Speed-up, 256", scores[0].lead(&scores[2..]), AtLeast(5.0)),
            Check::new("Speed-up, 8", scores[1].lead(&scores[2..]), AtLeast(for_element)),
        ];
        Ok(Row::new(n, &scores, checks))
    };
    let table = |family| {
        let title = format!("Small calls from C, {family}");
        bench.table("calls", &title, SMALL_ORDERS, |bench, n| row(bench, family, n))
    };
    Family::ALL.into_iter().map(table).collect()
}

//! Factors that are used many times, as by an implicit integrator: each time step sweeps over all
//! the cells, and solves with each cell's matrix, which is renewed only now and then.

use std::time::Instant;

use anyhow::Result;
use lanesolve::{Layout, Solver, ViewMut};

use crate::abi::{Job, Operation, Peer, Routine};
use crate::bench::Bench;
use crate::contest::{Turn, take_turns};
use crate::contestant::Contestant;
use crate::memory::{Family, Operands, Storage};
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Check, Row, Table};
use crate::{Real, accuracy};

/// `cpp/reuse.cpp` has the same list.
const ORDERS: [usize; 3] = [10, 20, 32];
const CELLS: usize = 8192;
const FACTORISATIONS: usize = 2;
/// The time steps after each factorisation.
const STEPS: usize = 15;
/// A turn takes as long as some tens of the other sections' turns, so it has fewer rounds.
const FEWER_ROUNDS: usize = 8;

#[derive(Clone, Copy)]
enum Way {
    /// Our factors and pivots, in these layouts.
    Ours([Layout; 2]),
    /// Our inverse, which this routine multiplies with.
    Inverse(Routine),
    /// A peer's factorisation and substitution.
    Peer([Routine; 2]),
    Floor([Routine; 2]),
}

pub fn tables<T: Real>(bench: &mut Bench<T>) -> Result<Vec<Table>> {
    let table = |family| {
        let title = format!("Factor twice and substitute 30 times, {family}");
        bench.table("reuse", &title, ORDERS, |bench, n| row(bench, family, n))
    };
    Family::ALL.into_iter().map(table).collect()
}

fn row<T: Real>(bench: &mut Bench<T>, family: Family, n: usize) -> Result<Row> {
    let solver = Solver::<T>::with_device(n, &bench.device)?;
    let library = bench.peers.cpp("reuse", &["eigen3"])?;
    let eigen = |name, operation| library.routine::<T>(name, operation, n);
    let floor = |operation| bench.peers.routine::<T>(Peer::MemoryPass, operation, n);
    let (factor, substitute) = (Operation::Factor, Operation::Substitute);
    let ways = [
        ("Factor layout", Way::Ours(solver.factor_layouts(CELLS))),
        ("Row-major", Way::Ours([n, 1].map(|columns| Layout::new(CELLS, n, columns)))),
        ("Inverse and product", Way::Inverse(eigen("product_routine", substitute)?)),
        ("Eigen", Way::Peer([eigen("lu_routine", factor)?, eigen("lu_routine", substitute)?])),
        ("Memory pass", Way::Floor([floor(factor)?, floor(substitute)?])),
    ];

    bench.memory.set_matrices(family, n);
    let mut shape = Contestant::ours(&bench.device, substitute, n)?;
    let slots = shape.slots(&mut bench.memory, CELLS);
    let scores = take_turns(&ways, bench.rounds().div_ceil(FEWER_ROUNDS), |&way| {
        let mut operands = bench.memory.operands(&slots);
        let start = Instant::now();
        (0..FACTORISATIONS).try_for_each(|_| factor_and_step(way, &solver, &mut operands))?;
        let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / CELLS as f64;
        shape.storage =
            if let Way::Peer(_) = way { Storage::ColumnMajor } else { Storage::RowMajor };
        let is_floor = matches!(way, Way::Floor(_));
        let error = (!is_floor).then(|| accuracy::check(&shape, &operands)).transpose()?;
        Ok(Turn { nanoseconds, error })
    })?;

    let [ours, _, inverse, eigen, pass] = &scores[..] else { unreachable!("there are five ways") };
    let checks = vec![
        Check::new("Over Eigen", eigen.over(ours), AtLeast(2.0))
            .or_near_memory(ours.over(pass), 1.2),
        Check::new("Time over the inverse's", ours.over(inverse), AtMost(1.0)),
    ];
    Ok(Row::new(n, &scores, checks))
}

fn factor_and_step<T: Real>(
    way: Way,
    solver: &Solver<T>,
    operands: &mut Operands<T>,
) -> Result<()> {
    let Operands { a, b, lu, x, pivots, status } = operands;
    let call = |routine: Routine, a: &[T], x: &mut [T], pivots: &mut [i32]| {
        let (a, b, x) = (a.as_ptr().cast(), b.as_ptr().cast(), x.as_mut_ptr().cast());
        let job = Job { n: solver.n(), systems: CELLS, a, b, x, pivots: pivots.as_mut_ptr() };
        // SAFETY: the arrays hold that many systems, and pivots are read by the peer that wrote them.
        unsafe { routine(&job) };
    };
    match way {
        Way::Ours([of_lu, of_pivots]) => {
            let mut lu = ViewMut::new(&mut **lu, of_lu)?;
            let mut pivots = ViewMut::new(&mut **pivots, of_pivots)?;
            solver.factor(*a, &mut lu, &mut pivots, &mut **status)?;
            for _ in 0..STEPS {
                solver.substitute(&lu, &pivots, *b, &mut **x, &mut **status)?;
            }
        }
        Way::Inverse(multiply) => {
            solver.inverse(*a, &mut **lu, &mut **status)?;
            (0..STEPS).for_each(|_| call(multiply, lu, x, pivots));
        }
        Way::Peer([factor, substitute]) | Way::Floor([factor, substitute]) => {
            call(factor, a, lu, pivots);
            (0..STEPS).for_each(|_| call(substitute, lu, x, pivots));
        }
    }
    Ok(())
}

//! The two measurements that are not contests: the smallest call, and the whole command line.

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lanesolve::Solver;

use crate::abi::Operation;
use crate::contest::median;
use crate::contestant::{Contestant, OURS};
use crate::memory::Memory;
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Check, Row, Table, Time};
use crate::{Real, accuracy};

/// The calls on one system that a round times.
pub const SINGLE_CALLS: usize = 4096;

/// The memory that their operands cycle through, which fits in a cache.
pub const SINGLE_BYTES: usize = 1 << 20;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

/// A call for each system, on a solver with the default options. Such data would be in a cache.
pub fn single<T: Real>(n: usize, rounds: usize) -> Result<Row> {
    let solver = Solver::<T>::new(n)?;
    let shape = Contestant::ours(solver.device_for(1, 1)?, Operation::Solve, n)?;
    let mut memory = Memory::<T>::new(SINGLE_BYTES);
    let (mut times, mut allocations, mut error) = (Vec::with_capacity(rounds), 0, 0.0_f64);
    // The first round loads the kernel, and does not count.
    for round in 0..=rounds {
        let slots = shape.slots(&mut memory, SINGLE_CALLS);
        let operands = memory.operands(&slots);
        let inputs = operands.a.chunks_exact(n * n).zip(operands.b.chunks_exact(n));
        let outputs = operands.x.chunks_exact_mut(n).zip(operands.status.chunks_exact_mut(1));
        let (before, start) = (ALLOCATIONS.load(Relaxed), Instant::now());
        for ((a, b), (x, status)) in inputs.zip(outputs) {
            solver.solve(a, b, x, status)?;
        }
        if round > 0 {
            times.push(start.elapsed().as_secs_f64() * 1e9 / SINGLE_CALLS as f64);
            allocations += ALLOCATIONS.load(Relaxed) - before;
        }
        error = error.max(accuracy::check(&shape, &operands)?);
    }
    let nanoseconds = median(times);
    Ok(Row {
        n,
        times: vec![Time { name: OURS, nanoseconds, backward_error_eps: Some(error) }],
        checks: vec![
            Check::new("Nanoseconds", nanoseconds, AtMost(200.0)),
            Check::new("Allocations in all calls", allocations as f64, AtMost(0.0)),
        ],
    })
}

/// Builds the command line, and has `benches/files.py` time it against NumPy.
pub fn files() -> Result<Table> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let binary = std::env::current_exe()?.with_file_name("lanesolve");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--bin", "lanesolve"]).current_dir(&root);
    ensure!(cargo.status().context("cannot run cargo")?.success(), "cannot build lanesolve");

    let mut script = Command::new("python3");
    script.arg(root.join("benches/files.py")).arg("speed").arg(binary).stderr(Stdio::inherit());
    // It also fails when its target is missed, but then it has printed the ratio.
    let text = String::from_utf8(script.output().context("cannot run python3")?.stdout)?;
    let median = text.lines().find_map(|line| line.strip_prefix("median: ")?.split(' ').next());
    let ratio = median.context("benches/files.py failed; it needs NumPy")?.parse()?;
    let checks = vec![Check::new("Speed-up over NumPy", ratio, AtLeast(3.0))];
    let rows = vec![Row { n: 8, times: Vec::new(), checks }];
    Ok(Table::new("files", "Load, solve and save a 1 GB .npy file", "f64", rows))
}

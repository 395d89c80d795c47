//! Cases that sweep one thing at a time, on the kernels that a solver chooses.

use anyhow::{Result, ensure};
use lanesolve::internals::Task::{self, *};

use super::{Table, Verdict, passed};
use crate::check::arrangement::Arrangement;
use crate::check::batch::Draw;
use crate::check::call::Form;
use crate::check::matrices::Kind;
use crate::check::number::Real;
use crate::check::subject::Subject;

pub(super) fn cases<T: Real>() -> Table {
    vec![
        ("orders/to-64", small_orders::<T>),
        ("orders/to-256", large_orders::<T>),
        ("batch-sizes", batch_sizes::<T>),
        ("layouts", layouts::<T>),
        ("lapack-types", lapack_types::<T>),
    ]
}

fn solve_orders<T: Real>(subject: &Subject, orders: &[usize], systems: usize) -> Result<()> {
    orders.iter().try_for_each(|&n| {
        let draw = Draw::new(SolveOne, Kind::Random, n, systems);
        subject.check_draw::<T>(draw, Form::PACKED, None).map(drop)
    })
}

fn small_orders<T: Real>(subject: &Subject) -> Result<Verdict> {
    // A real GPU's driver takes about a second to compile each kernel.
    let is_reduced = !subject.full && !subject.device.is_host();
    let orders = if is_reduced { vec![1, 2, 3, 5, 9, 16, 17, 33] } else { (1..=64).collect() };
    solve_orders::<T>(subject, &orders, if subject.simulated { 2 } else { 11 })?;
    passed(is_reduced, format!("n = {orders:?}"))
}

fn large_orders<T: Real>(subject: &Subject) -> Result<Verdict> {
    let (orders, systems): (&[usize], _) = match (subject.simulated, subject.full) {
        (true, false) => {
            return Ok(Verdict::Skipped("too heavy to simulate without --full".into()));
        }
        (true, true) => (&[65, 129], 1),
        (false, false) => (&[65, 100, 129, 256], 1),
        (false, true) => (&[65, 66, 67, 96, 100, 127, 128, 129, 191, 200, 255, 256], 11),
    };
    solve_orders::<T>(subject, orders, systems)?;
    passed(systems == 1, format!("one system of each n = {orders:?}"))
}

/// A block is one vector on the CPU.
fn batch_sizes<T: Real>(subject: &Subject) -> Result<Verdict> {
    let calls = [(SolveOne, 3), (SolveOne, 9), (Factor, 3), (Substitute, 9), (Rcond, 5)];
    for (task, n) in calls.into_iter().take(if subject.is_frugal() { 2 } else { calls.len() }) {
        let block = subject.block_systems::<T>(task, n)?;
        // The last is enough for several threads.
        let sizes = [1, block - 1, block, block + 1, 2, 2 * block - 1, 3 * block + 1, 10_007];
        let count = if subject.simulated { 4 + 3 * usize::from(subject.full) } else { sizes.len() };
        for &systems in &sizes[..count] {
            subject.check_draw::<T>(
                Draw::new(task, Kind::Mixed, n, systems),
                Form::PACKED,
                None,
            )?;
        }
    }
    passed(subject.is_frugal(), "only solve, with up to one system more than a block")
}

/// Every operation in every layout, apart and in place, from the host and on the device.
fn layouts<T: Real>(subject: &Subject) -> Result<Verdict> {
    let orders: &[usize] = if subject.is_frugal() { &[3] } else { &[3, 9] };
    let systems = if subject.simulated { 5 } else { 37 };
    for (t, task) in Task::ALL.into_iter().enumerate() {
        for (l, arrangement) in Arrangement::ALL.into_iter().enumerate() {
            let ways = if subject.simulated { (t + l) % 4..(t + l) % 4 + 1 } else { 0..4 };
            for (way, &n) in ways.flat_map(|way| orders.iter().map(move |n| (way, n))) {
                let form =
                    Form { in_place: way & 1 > 0, resident: way & 2 > 0, ..Form::all(arrangement) };
                subject.check_draw::<T>(Draw::new(task, Kind::Mixed, n, systems), form, None)?;
            }
        }
    }
    passed(subject.simulated, format!("n = {orders:?}; in place and resident take turns"))
}

fn lapack_types<T: Real>(subject: &Subject) -> Result<Verdict> {
    let (orders, tasks): (&[usize], &[_]) = match (subject.simulated, subject.full) {
        (true, false) => (&[9], &[SolveOne]),
        (true, true) => (&[3, 9], &Task::ALL),
        (false, false) => (&[1, 2, 3, 9, 16], &Task::ALL),
        (false, true) => (&[1, 2, 3, 5, 9, 16, 31, 50, 70], &Task::ALL),
    };
    for kind in Kind::LAPACK {
        for (&n, &task) in orders.iter().flat_map(|n| tasks.iter().map(move |task| (n, task))) {
            let answer =
                subject.check_draw::<T>(Draw::new(task, kind, n, 2), Form::PACKED, None)?;
            let status = kind.zero_columns(n).next().map_or(0, |first| first as i32 + 1);
            ensure!(
                answer.status == [status; 2],
                "{kind:?}, {task:?}, n = {n}: {:?}",
                answer.status
            );
        }
    }
    let which = if subject.is_frugal() { "solve" } else { "every operation" };
    passed(subject.simulated || !subject.full, format!("{which} at n = {orders:?}"))
}

//! Cases that vary one thing at a time, on the kernels that a solver chooses.

use anyhow::Result;
use lanesolve_ops::{Extent, Flags, Role};

use crate::conformance::arrangement::Arrangement;
use crate::conformance::call::Form;
use crate::conformance::case::{Table, Verdict, passed, skipped};
use crate::conformance::draw::Draw;
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Real, expect_bits};
use crate::conformance::subject::Subject;
use crate::conformance::task::Task;

pub(super) fn cases<T: Real>() -> Table {
    vec![
        ("orders/to-64", small_orders::<T>),
        ("orders/to-256", large_orders::<T>),
        ("batch-sizes", batch_sizes::<T>),
        ("layouts", layouts::<T>),
        ("lapack-types", lapack_types::<T>),
        ("options", options::<T>),
        ("hard/empty", empty::<T>),
        ("hard/any-position", any_position::<T>),
    ]
}

/// The first operation of each method, at these orders.
fn at_orders<T: Real>(it: &Subject, orders: &[usize], systems: usize) -> Result<()> {
    sized(&it.tasks(false), orders).try_for_each(|(task, n)| {
        it.check_draw::<T>(Draw::new(task, Kind::Random, n, systems), Form::PACKED, None)
    })
}

fn small_orders<T: Real>(it: &Subject) -> Result<Verdict> {
    // A real GPU's driver takes about a second to compile each kernel.
    let is_reduced = !it.full && !it.device.is_host();
    let orders = if is_reduced { vec![1, 2, 3, 5, 9, 16, 17, 33] } else { (1..=64).collect() };
    at_orders::<T>(it, &orders, if it.simulated { 2 } else { 11 })?;
    passed(is_reduced, format!("n = {orders:?}"))
}

fn large_orders<T: Real>(it: &Subject) -> Result<Verdict> {
    let (orders, systems): (&[usize], _) = match (it.simulated, it.full) {
        (true, false) => return skipped("too heavy to simulate without --full"),
        (true, true) => (&[65, 129], 1),
        (false, false) => (&[65, 100, 129, 256], 1),
        (false, true) => (&[65, 66, 67, 96, 100, 127, 128, 129, 191, 200, 255, 256], 11),
    };
    at_orders::<T>(it, orders, systems)?;
    passed(systems == 1, format!("one system of each n = {orders:?}"))
}

/// Batches that end just before, at and just after the end of a block.
fn batch_sizes<T: Real>(it: &Subject) -> Result<Verdict> {
    for (task, n) in sized(&it.tasks(!it.is_quick_simulation()), &[3, 9]) {
        let block = it.block_systems::<T>(task, n)?;
        // The last is enough for several threads.
        let sizes = [1, block - 1, block, block + 1, 2, 2 * block - 1, 3 * block + 1, 10_007];
        let count = if it.simulated { 4 + 3 * usize::from(it.full) } else { sizes.len() };
        for &systems in &sizes[..count] {
            it.check_draw::<T>(Draw::new(task, Kind::Mixed, n, systems), Form::PACKED, None)?;
        }
    }
    passed(it.is_quick_simulation(), "each method's first operation, on at most two blocks")
}

/// Every operation in every layout, apart and in place, from the host and on the device.
fn layouts<T: Real>(it: &Subject) -> Result<Verdict> {
    let orders: &[usize] = if it.is_quick_simulation() { &[3] } else { &[3, 9] };
    let systems = if it.simulated { 5 } else { 37 };
    for (task, n) in sized(&it.tasks(true), orders) {
        for (turn, arrangement) in (task.op as usize..).zip(Arrangement::ALL) {
            for way in (turn..turn + 4).take(if it.simulated { 1 } else { 4 }) {
                let (in_place, on_device) = (way & 1 > 0, way & 2 > 0);
                let form = Form { in_place, on_device, ..Form::all(arrangement) };
                it.check_draw::<T>(Draw::new(task, Kind::Mixed, n, systems), form, None)?;
            }
        }
    }
    passed(it.simulated, format!("n = {orders:?}; in place and on the device take turns"))
}

fn lapack_types<T: Real>(it: &Subject) -> Result<Verdict> {
    let orders: &[usize] = match (it.simulated, it.full) {
        (true, false) => &[9],
        (true, true) => &[3, 9],
        (false, false) => &[1, 2, 3, 9, 16],
        (false, true) => &[1, 2, 3, 5, 9, 16, 31, 50, 70],
    };
    for (task, n) in sized(&it.tasks(!it.is_quick_simulation()), orders) {
        for kind in Kind::LAPACK {
            it.check_draw::<T>(Draw::new(task, kind, n, 2), Form::PACKED, None)?;
        }
    }
    let which = if it.is_quick_simulation() { "each method's first" } else { "every" };
    passed(it.simulated || !it.full, format!("{which} operation at n = {orders:?}"))
}

/// Every operation with each of its options, and with all of them. One that ignores them must still do so.
fn options<T: Real>(it: &Subject) -> Result<Verdict> {
    let orders: &[usize] = match (it.simulated, it.full) {
        (true, false) => &[3],
        (true, true) => &[3, 9],
        (false, false) => &[1, 2, 3, 8, 16],
        (false, true) => &[1, 2, 3, 5, 8, 16, 31, 50, 70],
    };
    for (task, n) in sized(&it.tasks(true), orders) {
        for flags in task.op.flags().iter().chain([Flags::all()]) {
            let draw = Draw::new(task, Kind::Mixed, n, if it.simulated { 11 } else { 37 });
            it.check_draw::<T>(draw.with(flags), Form::PACKED, None)?;
        }
    }
    passed(it.simulated || !it.full, format!("n = {orders:?}"))
}

/// No systems; and no right-hand sides, with which not even a singular system fails.
fn empty<T: Real>(it: &Subject) -> Result<Verdict> {
    for (task, on_device) in pairs(&it.tasks(true), &[false, true]) {
        let takes_any_number =
            task.op.operand(Role::B).is_some_and(|b| b.extents[1] == Extent::Nrhs);
        for systems in [0].into_iter().chain(takes_any_number.then_some(3)) {
            let batch = Draw { nrhs: 0, ..Draw::new(task, Kind::Mixed, 2, systems) }.batch::<T>();
            let answer = it.answer(&batch, Form { on_device, ..Form::PACKED }, None)?;
            expect_bits("status", answer.status(), "the case", &vec![0; systems])?;
        }
    }
    Ok(Verdict::Passed)
}

/// A system gives the same bits alone as at every place of a batch, in every layout.
fn any_position<T: Real>(it: &Subject) -> Result<Verdict> {
    let arrangements = [&Arrangement::ALL[..], &[Arrangement::Shared]].concat();
    for (task, arrangement) in pairs(&it.tasks(!it.simulated), &arrangements) {
        let systems = if it.simulated { 3 } else { it.block_systems::<T>(task, 5)? + 3 };
        let copies = Draw::new(task, Kind::Random, 5, 1).batch::<T>().select(0..systems);
        it.check(&copies, Form::all(arrangement))?;
    }
    Ok(Verdict::Passed)
}

/// Each task with each of the orders that its method takes.
pub(super) fn sized(tasks: &[Task], orders: &[usize]) -> impl Iterator<Item = (Task, usize)> {
    pairs(tasks, orders).filter(|&(task, n)| task.admits(n))
}

pub(super) fn pairs<A: Copy, B: Copy>(firsts: &[A], seconds: &[B]) -> impl Iterator<Item = (A, B)> {
    firsts.iter().flat_map(move |&first| seconds.iter().map(move |&second| (first, second)))
}

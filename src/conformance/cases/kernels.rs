//! Cases for each kernel of the device's images, whether or not a solver would choose it.

use anyhow::{Context, Result};
use lanesolve_ops::{Extent, Key, Limits, Method, Role, Scalar, list};
use lanesolve_runtime::abi::Kernel;

use super::{masks, summary};
use crate::catalogue::{image, key};
use crate::conformance::arrangement::Arrangement::{
    self, ColumnMajor, Packed, StructOfArrays, Tiles,
};
use crate::conformance::call::Form;
use crate::conformance::case::{Case, Verdict, passed, skipped};
use crate::conformance::draw::Draw;
use crate::conformance::masking::Masking;
use crate::conformance::matrices::Kind;
use crate::conformance::number::Real;
use crate::conformance::subject::Subject;
use crate::conformance::task::Task;

/// On a GPU, the quick suite runs only the kernels for this order.
const QUICK_ORDER: usize = 9;

/// Above this order one system takes a simulator seconds, and the oracle nearly as long.
const HEAVY_ORDER: usize = 32;

/// A simulator runs the occupancy cases up to this order, only to show that they work.
const SIMULATED_OCCUPANCY_ORDER: usize = 3;

/// More right-hand sides than a CPU holds at once, or a GPU beside its smallest or largest matrices.
const MANY: usize = 19;

pub(super) fn cases(it: &Subject) -> Vec<Case> {
    let cases = |kernel: &'static Kernel| match key(kernel) {
        Some(key @ Key { scalar: Scalar::F32 | Scalar::C32, .. }) => {
            cases_of::<f32>(it, kernel, key)
        }
        Some(key @ Key { scalar: Scalar::F64 | Scalar::C64, .. }) => {
            cases_of::<f64>(it, kernel, key)
        }
        None if kernel.name == list::KERNEL => {
            vec![Case::new(format!("kernels/{}", kernel.name), masks::listing)]
        }
        None => {
            vec![Case::new(format!("kernels/{}", kernel.name), |it| summary::run(it, kernel.name))]
        }
    };
    it.images.iter().flat_map(|(_, image)| image.kernels).flat_map(cases).collect()
}

fn cases_of<T: Real>(it: &Subject, kernel: &'static Kernel, key: Key) -> Vec<Case> {
    let case = |group: &str, body: fn(&Subject, &'static Kernel, Key) -> Result<Verdict>| {
        Case::new(format!("{group}/{}", kernel.name), move |it| {
            let task = Task::of_kernel(kernel, key)[0];
            let size = key.size_at(task.op.limits(), key.min_n as usize);
            let fitting = it.kernels::<T>(task, size);
            match fitting.iter().any(|(other, _)| other.name == kernel.name) {
                true => body(it, kernel, key),
                false => skipped("its blocks exceed the device's limits"),
            }
        })
    };
    let mut cases = vec![case("kernels", every_op::<T>)];
    let limits = Task::of_kernel(kernel, key)[0].op.limits();
    if matches!(limits, Limits::Rectangular { .. }) && key.min_m < key.max_m {
        cases.push(case("corners", corners::<T>));
    }
    if it.full && !it.device.is_host() {
        cases.push(case("occupancy", full_occupancy::<T>));
        cases.push(case("whole-blocks/packed", |it, kernel, key| {
            whole_blocks::<T>(it, kernel, key, Packed)
        }));
        cases.push(case("whole-blocks/column-major", |it, kernel, key| {
            whole_blocks::<T>(it, kernel, key, ColumnMajor)
        }));
        cases.push(case("whole-blocks/struct-of-arrays", |it, kernel, key| {
            whole_blocks::<T>(it, kernel, key, StructOfArrays)
        }));
    }
    cases
}

/// The least and the greatest order of a kernel. Those of bands have a case of their own, so theirs
/// gets two that are short and fill whole sectors.
fn orders_to_try(kernel: &Kernel, key: Key) -> (usize, usize) {
    match Task::of_kernel(kernel, key)[0].op.limits().is_band() {
        true => (8, HEAVY_ORDER),
        false => (key.min_n as usize, key.max_n as usize),
    }
}

/// Each operation at both ends of the kernel's orders, on more than a block of mixed systems. It
/// runs without options, and with all that the kernel has. A GPU's kernel also runs with a mask,
/// and a CPU's LU on matrices that need few exchanges.
fn every_op<T: Real>(it: &Subject, kernel: &'static Kernel, key: Key) -> Result<Verdict> {
    let (least, most) = orders_to_try(kernel, key);
    let is_quick_gpu = !it.full && !it.device.is_host();
    if is_quick_gpu && !(least..=most).contains(&QUICK_ORDER) {
        return skipped("on a GPU, --full runs every kernel");
    }
    let is_reduced = it.simulated || !it.full;
    let orders = |is_first: bool| match most {
        _ if is_quick_gpu => vec![QUICK_ORDER],
        _ if least == most => vec![most],
        _ if !is_reduced || most <= HEAVY_ORDER => vec![least, most],
        _ if is_first && most <= 2 * HEAVY_ORDER => vec![least, most],
        _ => vec![least],
    };
    let mut turns = least..;
    for (index, task) in Task::of_kernel(kernel, key).into_iter().enumerate() {
        let is_first = index == 0;
        for n in orders(is_first) {
            let systems = match key.systems as usize {
                _ if it.simulated && n > HEAVY_ORDER => 1 + usize::from(is_first),
                _ if it.simulated && !is_first => 4,
                // This reaches a second block, and a system of every kind.
                block => (block + 1).max(7),
            };
            let draw = Draw::for_kernel(key, task, Kind::Mixed, n, systems);
            let masked =
                Draw { systems: if it.simulated { systems.min(3) } else { systems }, ..draw };
            let is_wide = n <= QUICK_ORDER || (is_first && n == most);
            let draw = if is_wide { Draw { nrhs: MANY, ..draw } } else { draw };
            let mut draws = vec![draw; if is_reduced { 1 } else { Arrangement::ALL.len() }];
            let flags = key.flags & task.op.flags();
            if !flags.is_empty() && (is_first || !it.simulated || n == least) {
                // The options have little to do below order 3.
                draws.push(
                    Draw::for_kernel(key, task, Kind::Mixed, n.max(3).min(most), systems)
                        .with(flags),
                );
            }
            for (draw, turn) in draws.into_iter().zip(&mut turns) {
                let all = Form::all(Arrangement::ALL[turn % Arrangement::ALL.len()]);
                let form = Form { in_place: turn % 3 == 0, on_device: true, ..all };
                it.check_draw::<T>(draw, form, Some(kernel))?;
            }
            if it.device.is_host() && task.op.method() == Method::Lu && !task.is_complex {
                // A CPU has other code for such matrices, and reads factors in such tiles in place.
                let draw = Draw::for_kernel(key, task, Kind::FewExchanges, n, systems);
                it.check_draw::<T>(draw, Form::all(Tiles(key.systems as usize)), Some(kernel))?;
            }
            if !it.device.is_host() && (!it.simulated || is_first && n == orders(true)[0]) {
                let masking = Some(Masking::SCATTERED);
                let form = Form { on_device: true, masking, ..Form::PACKED };
                it.check_draw::<T>(masked, form, Some(kernel))?;
            }
        }
    }
    let [first, others] = [true, false].map(orders);
    let how =
        format!("the first operation at n = {first:?}, others at {others:?}; one layout each");
    passed(is_reduced, how)
}

/// The tallest and the widest matrices of a kernel for rectangles, from a single row or column to
/// as many as it takes. The reduced suite keeps the largest of them narrow.
fn corners<T: Real>(it: &Subject, kernel: &'static Kernel, key: Key) -> Result<Verdict> {
    if !it.full && !it.device.is_host() {
        return skipped("on a GPU, --full runs every kernel");
    }
    let [min_m, max_m, min_n, max_n] =
        [key.min_m, key.max_m, key.min_n, key.max_n].map(|it| it as usize);
    let mut is_reduced = false;
    for (index, task) in Task::of_kernel(kernel, key).into_iter().enumerate() {
        let limits = task.op.limits();
        let is_whole =
            it.full && !it.simulated || index == 0 && (!it.simulated || max_m <= HEAVY_ORDER);
        let beside =
            |other, most: usize| if is_whole { limits.most_beside(other) } else { 3 }.min(most);
        // A simulator takes long over each row of a complete Q.
        let max_m = if it.simulated && index > 0 { max_m.min(HEAVY_ORDER + 1) } else { max_m };
        let mut sizes = vec![[max_m, beside(max_m, max_n)], [beside(max_n, max_m), max_n]];
        sizes.extend([[max_m, min_n], [min_m, max_n]].into_iter().filter(|_| is_whole));
        is_reduced |= !is_whole;
        for (turn, [m, n]) in sizes.into_iter().enumerate() {
            let (m, n, systems) =
                (m.max(min_m), n.max(min_n), if max_m > HEAVY_ORDER { 1 } else { 3 });
            let draw = Draw { m, nrhs: 2, ..Draw::new(task, Kind::Mixed, n, systems) };
            let all = Form::all(Arrangement::ALL[(turn + index) % Arrangement::ALL.len()]);
            it.check_draw::<T>(draw, Form { on_device: true, ..all }, Some(kernel))?;
        }
    }
    passed(is_reduced, "some matrices have only 3 rows or columns")
}

/// Runs each operation on twice the blocks that the GPU can hold at once. A missing barrier may only
/// show when warps compete for a multiprocessor, or when a block inherits another's shared memory.
fn full_occupancy<T: Real>(it: &Subject, kernel: &'static Kernel, key: Key) -> Result<Verdict> {
    let ((least, most), tasks) = (orders_to_try(kernel, key), Task::of_kernel(kernel, key));
    if it.simulated && most > SIMULATED_OCCUPANCY_ORDER {
        return skipped("the simulator finds races without filling the device");
    }
    let image = image(&it.device, tasks[0].op.method())?.context("the kernel has no image")?;
    let resident = it.device.function(image, kernel)?.max_resident_blocks()? as usize;
    let blocks = if it.simulated { 1 } else { 2 * resident };
    for (index, task) in tasks.into_iter().enumerate() {
        let n = if index == 0 || most <= HEAVY_ORDER { most } else { least };
        let draw = Draw::for_kernel(key, task, Kind::Mixed, n, blocks * key.systems as usize + 1);
        for arrangement in [Packed, ColumnMajor] {
            let form = Form { on_device: true, ..Form::all(arrangement) };
            it.check_draw::<T>(draw, form, Some(kernel))?;
        }
    }
    passed(it.simulated, format!("2 blocks instead of {}", 2 * resident + 1))
}

/// Runs whole blocks that start on sector boundaries, so that a simulator counts the traffic that
/// a long batch would have. The test matrix holds those counts to their limits.
fn whole_blocks<T: Real>(
    it: &Subject,
    kernel: &'static Kernel,
    key: Key,
    arrangement: Arrangement,
) -> Result<Verdict> {
    let ((least, most), sector) = (orders_to_try(kernel, key), 32 / size_of::<T>());
    let mut sizes = (1..).map(|blocks| blocks * key.systems as usize);
    let systems = sizes.find(|systems| systems % sector == 0).expect("a multiple exists");
    let form = Form { on_device: true, ..Form::all(arrangement) };
    let has_two_ends = least < most && most <= 2 * HEAVY_ORDER;
    // A struct of arrays moves four columns at a time, and these leave one, two and three over.
    for (n, several) in [(least, 6), (most, 7)].into_iter().take(1 + usize::from(has_two_ends)) {
        for (index, task) in Task::of_kernel(kernel, key).into_iter().enumerate() {
            let result = task.op.operand(Role::X).expect("every operation has a result").extents;
            let widths: &[usize] = match (index, result) {
                (0, [_, Extent::Nrhs]) if n == most && n <= HEAVY_ORDER => {
                    &[1, several, 9, MANY.max(2 * n + 1)]
                }
                (0, [_, Extent::Nrhs]) if n == least => &[1, several],
                (0, _) => &[1],
                // A result of a few numbers cannot fill a sector.
                (_, [Extent::M | Extent::N | Extent::Filled, _]) if n <= HEAVY_ORDER => &[1],
                _ => &[],
            };
            for &nrhs in widths {
                let draw = Draw { nrhs, ..Draw::for_kernel(key, task, Kind::Random, n, systems) };
                it.check_draw::<T>(draw, form, Some(kernel))?;
            }
        }
    }
    Ok(Verdict::Passed)
}

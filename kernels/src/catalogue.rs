//! The catalogue: which kernels each target gets, and the one table of their schedules.
//!
//! An image lists, best first: kernels for one order, kernels for a class of orders, and kernels
//! for every task and order. Only the last are built whatever the sizes say.

use std::ops::RangeInclusive;

use lanesolve_llvm::{Arch, Kernel, Real, Target};

use crate::batch::{Recipe, summary_kernels};
use crate::schedule::{Blocking, Loops};
use crate::{Schedule, Sizes};
use lanesolve_ops::Method;
use lanesolve_ops::Op::{self, *};

/// A set of tasks that share a kernel, with its name.
type Tasks = (&'static str, &'static [Op]);

const FUSED: Tasks = ("solve", &[SolveOne]);
const SUBSTITUTE: Tasks = ("substitute", &[SubstituteOne]);
const COMMON: Tasks = ("lu", &[Solve, Factor, Substitute, Inverse]);
const EVERYTHING: Tasks = (
    "any",
    &[
        Solve,
        SolveTransposed,
        Factor,
        Substitute,
        SubstituteTransposed,
        Inverse,
        Determinant,
        LogDeterminant,
        Rcond,
    ],
);

/// Up to this order, the default catalogue has a fused solve for each.
const EXACT: u32 = 16;

/// The kernels that lanesolve ships for a target.
#[doc(hidden)]
pub fn catalogue(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    Method::ALL.into_iter().flat_map(|method| bundle(method, target, sizes)).collect()
}

/// The kernels of one method.
#[doc(hidden)]
pub fn bundle(Method::Lu: Method, target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    [kernels::<f64>(target, sizes), kernels::<f32>(target, sizes), summary_kernels()].concat()
}

fn kernels<T: Real>(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    let recipes = match target.arch {
        Arch::Cpu { machine: "x86_64", features: [], .. } => without_fma(),
        Arch::Cpu { vector_bytes, .. } => cpu::<T>(vector_bytes, sizes),
        // RDNA has too few registers for a row of 64.
        Arch::Amdgcn { wave: 32, .. } => gpu::<T>(sizes, &[16, 20, 24, 32]),
        Arch::Nvptx { .. } | Arch::Amdgcn { .. } => gpu::<T>(sizes, &[16, 20, 24, 32, 64]),
    };
    recipes.into_iter().map(|recipe| recipe.kernel::<T>(target)).collect()
}

fn recipe(
    (stem, tasks): Tasks,
    sizes: RangeInclusive<u32>,
    schedule: impl Fn(u32) -> Schedule,
) -> Recipe {
    let schedule = Schedule { least: sizes.start().cast_signed(), ..schedule(*sizes.end()) };
    Recipe { stem, tasks, schedule, sizes }
}

/// The orders up to `limit` that get a kernel of their own, if by default those to `default` do.
fn exact(sizes: &Sizes, default: u32, limit: u32) -> impl Iterator<Item = RangeInclusive<u32>> {
    (1..=limit)
        .filter(move |n| sizes.listed.contains(n) || (sizes.has_defaults && *n <= default))
        .map(|n| n..=n)
}

/// The classes between these bounds.
fn classes(bounds: &[u32]) -> impl Iterator<Item = RangeInclusive<u32>> {
    bounds.windows(2).map(|pair| pair[0] + 1..=pair[1])
}

/// Such a CPU spends its time in the C library's `fma`, whatever the schedule.
fn without_fma() -> Vec<Recipe> {
    classes(&[0, 256])
        .map(|sizes| recipe(EVERYTHING, sizes, |n| Schedule::in_memory(n, n)))
        .collect()
}

fn cpu<T>(vector_bytes: u32, sizes: &Sizes) -> Vec<Recipe> {
    // An exchange in memory costs a store for each lane, so more lanes stay longer in registers.
    let has_many_lanes = vector_bytes as usize > 4 * size_of::<T>();
    let in_registers = |n| Schedule::in_registers(n, n);
    let schedule = |n: u32| {
        let slab = match n {
            ..=4 => return Schedule { abreast: 3, ..in_registers(n) },
            5 | 6 => return Schedule { abreast: 2, ..in_registers(n) },
            7 | 8 if has_many_lanes => return in_registers(n),
            7..=32 => None,
            33..=64 => Some(8),
            _ => Some(16),
        };
        // AVX2 has 16 vector registers, and the others 32.
        let strip = if vector_bytes == 32 { 3 } else { 4 };
        let blocking = Some(Blocking { panel: 4, strip, tail: 5, slab });
        Schedule { blocking, selects: Loops(4), abreast: 3, ..Schedule::in_memory(n, n) }
    };
    let mut recipes = Vec::new();
    recipes.extend(exact(sizes, EXACT, 64).map(|n| recipe(FUSED, n, schedule)));
    recipes.extend(exact(sizes, EXACT, EXACT).map(|n| recipe(SUBSTITUTE, n, in_registers)));
    recipes.extend(exact(sizes, EXACT, 64).map(|n| recipe(COMMON, n, schedule)));
    recipes.extend(classes(&[16, 32, 64, 128, 256]).map(|class| recipe(FUSED, class, schedule)));
    recipes.extend(classes(&[0, 32, 256]).map(|class| recipe(EVERYTHING, class, schedule)));
    recipes
}

/// `fused_bounds` are those of the classes of the fused solve.
fn gpu<T: Real>(sizes: &Sizes, fused_bounds: &'static [u32]) -> Vec<Recipe> {
    // More rows to a lane mean fewer instructions per system. These are the most that leave an
    // sm_90 lane below 200 registers, and fill two thirds of a warp.
    let group = |n: u32| {
        let rows_per_lane = match (n, size_of::<T>()) {
            (..=8, _) => 2,
            (9..=12, _) => 3,
            (13..=24, _) | (25..=32, 4) => 2,
            _ => 1,
        };
        Schedule::in_registers(n, rows_per_lane)
    };
    // Above 32, keeping the factors would cost many registers and save few instructions.
    let keeping = |n| Schedule { keeps_factors: n <= 32, ..group(n) };
    let alone_up_to =
        |most| move |n| if n <= most { Schedule::in_registers(n, n) } else { keeping(n) };
    let in_memory = |n: u32| {
        let columns = match n {
            // Shared memory has no more room beside a sector's worth of matrices.
            ..=32 => 7,
            33..=64 => 9,
            // With more, AMD's shared memory would hold three blocks in f32 instead of four.
            _ => 5,
        };
        Schedule { columns, ..Schedule::in_memory(n, 1) }
    };
    let classes_if_default = |bounds| classes(bounds).filter(|_| sizes.has_defaults);
    let mut recipes = Vec::new();
    recipes.extend(exact(sizes, EXACT, 32).map(|n| recipe(FUSED, n, alone_up_to(8))));
    recipes.extend(exact(sizes, 6, 32).map(|n| recipe(COMMON, n, alone_up_to(6))));
    recipes.extend(classes_if_default(fused_bounds).map(|class| recipe(FUSED, class, keeping)));
    recipes.extend(
        classes_if_default(&[6, 8, 12, 16, 24, 32]).map(|class| recipe(COMMON, class, keeping)),
    );
    // In memory, the exchanges of so many small groups would meet in the same banks.
    recipes.push(recipe(EVERYTHING, 1..=8, group));
    recipes.extend(classes(&[8, 32, 64, 256]).map(|class| recipe(EVERYTHING, class, in_memory)));
    recipes
}

//! Which LU kernels each target gets, and their schedules. All of LU's tuning is here.
//!
//! A kernel for one order is fastest. A kernel for a *class* of orders takes n at run time. The
//! kernels that do every operation at every order come last, and are built whatever the sizes say.

use std::ops::RangeInclusive;

use lanesolve_llvm::{Arch, Kernel, Real, Target};
use lanesolve_ops::Flags;
use lanesolve_ops::Op::*;

use super::kernel::{fused, general};
use super::state::Lu;
use crate::batch::{Family, Spec};
use crate::schedule::{Blocking, Kind};
use crate::sizes::{Sizes, classes};

const COMMON: Family = Family {
    name: "lu",
    ops: &[Solve, Factor, Substitute, Inverse],
    flags: Flags::CHECK_PIVOTS,
    is_fused: false,
    is_transposed: false,
    scratch_per_row: Lu::<f64>::SCRATCH_PER_ROW,
};
const FUSED: Family = Family { name: "solve", ops: &[SolveOne], is_fused: true, ..COMMON };
const SUBSTITUTE: Family =
    Family { name: "substitute", ops: &[SubstituteOne], flags: Flags::empty(), ..COMMON };
const EVERYTHING: Family = Family {
    name: "any",
    ops: &[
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
    flags: Flags::all(),
    is_transposed: true,
    ..COMMON
};

/// Up to this order, the default catalogue has a fused solve for each.
const EXACT: u32 = 16;

/// LU's kernels for a target, best first.
pub(crate) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    [kernels_in::<f64>(target, sizes), kernels_in::<f32>(target, sizes)].concat()
}

fn kernels_in<T: Real>(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    let specs = match target.arch {
        // Without FMA instructions the time goes to the C library's `fma`, whatever the schedule.
        Arch::Cpu { machine: "x86_64", features: [], .. } => {
            specs(EVERYTHING, classes(&[0, 256]), |rows_per_lane| Kind::Memory { rows_per_lane })
        }
        Arch::Cpu { vector_bytes, .. } => cpu::<T>(vector_bytes, sizes),
        // RDNA has too few registers for a row of 64.
        Arch::Amdgcn { wave: 32, .. } => gpu::<T>(sizes, &[16, 20, 24, 32]),
        Arch::Nvptx { .. } | Arch::Amdgcn { .. } => gpu::<T>(sizes, &[16, 20, 24, 32, 64]),
    };
    let kernel =
        |spec: Spec| spec.kernel::<T>(target, if spec.family.is_fused { fused } else { general });
    specs.into_iter().map(kernel).collect()
}

/// A kernel of `family` for each range of orders, with the schedule for the greatest of them.
fn specs(
    family: Family,
    orders: impl Iterator<Item = RangeInclusive<u32>>,
    kind: impl Fn(i32) -> Kind,
) -> Vec<Spec> {
    orders.map(|orders| Spec::new(family, orders, &kind)).collect()
}

fn cpu<T>(vector_bytes: u32, sizes: &Sizes) -> Vec<Spec> {
    // An exchange in memory costs a store for each lane, so more lanes stay longer in registers.
    let has_many_lanes = vector_bytes as usize > 4 * size_of::<T>();
    // AVX2 has 16 vector registers, and the others 32.
    let strip = if vector_bytes == 32 { 3 } else { 4 };
    let panels =
        |slab| Kind::LanePanels(Blocking { panel: 4, strip, slab, tail: 5, interleave: 3 });
    let kind = |n| match n {
        ..=4 => Kind::LaneRegisters { interleave: 3 },
        5 | 6 => Kind::LaneRegisters { interleave: 2 },
        7 | 8 if has_many_lanes => Kind::LaneRegisters { interleave: 1 },
        7..=32 => panels(None),
        33..=64 => panels(Some(8)),
        _ => panels(Some(16)),
    };
    [
        specs(FUSED, sizes.exact(EXACT, 64), kind),
        specs(SUBSTITUTE, sizes.exact(EXACT, EXACT), |_| Kind::LaneRegisters { interleave: 1 }),
        specs(COMMON, sizes.exact(EXACT, 64), kind),
        specs(FUSED, classes(&[16, 32, 64, 128, 256]), kind),
        specs(EVERYTHING, classes(&[0, 32, 256]), kind),
    ]
    .concat()
}

/// `fused_bounds` are the bounds of the fused solve's classes.
fn gpu<T: Real>(sizes: &Sizes, fused_bounds: &'static [u32]) -> Vec<Spec> {
    // More rows in a lane mean fewer instructions for each system. These are the most that leave an
    // sm_90 lane below 200 registers, and that fill two thirds of a warp.
    let rows_per_lane = |n| match (n, size_of::<T>()) {
        (..=8, _) => 2,
        (9..=12, _) => 3,
        (13..=24, _) | (25..=32, 4) => 2,
        _ => 1,
    };
    let group =
        |n, holds_factors| Kind::GroupRegisters { rows_per_lane: rows_per_lane(n), holds_factors };
    // Above 32, holding the factors would cost many registers and save few instructions.
    let holding = |n| group(n, n <= 32);
    let one_lane_up_to =
        |most| move |n| if n <= most { Kind::LaneRegisters { interleave: 1 } } else { holding(n) };
    let default_classes = |bounds| classes(bounds).filter(|_| sizes.has_defaults);
    [
        specs(FUSED, sizes.exact(EXACT, 32), one_lane_up_to(8)),
        specs(COMMON, sizes.exact(6, 32), one_lane_up_to(6)),
        specs(FUSED, default_classes(fused_bounds), holding),
        specs(COMMON, default_classes(&[6, 8, 12, 16, 24, 32]), holding),
        // In memory, the exchanges of so many small groups would meet in the same banks.
        specs(EVERYTHING, classes(&[0, 8]), |n| group(n, false)),
        specs(EVERYTHING, classes(&[8, 32, 64, 256]), |_| Kind::Memory { rows_per_lane: 1 }),
    ]
    .concat()
}

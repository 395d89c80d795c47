//! Which LU kernels each target gets, and their schedules. All of LU's tuning is here.
//!
//! A kernel for one order is fastest. A kernel for a *class* of orders takes n at run time. The
//! kernels that do every operation at every order come last, and are built whatever the sizes say.

use std::ops::RangeInclusive;

use lanesolve_llvm::{Arch, Kernel, Real, Target};
use lanesolve_ops::Flags;
use lanesolve_ops::Op::{self, *};

use super::state::Lu;
use super::{complex, kernel};
use crate::batch::{Family, Spec};
use crate::schedule::PivotRow::{Selected, Stored};
use crate::schedule::{Blocking, Kind, Schedule};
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
pub(super) const EVERY_OP: &[Op] = &[
    Solve,
    SolveTransposed,
    Factor,
    Substitute,
    SubstituteTransposed,
    Inverse,
    Determinant,
    LogDeterminant,
    Rcond,
    SolveAdjoint,
    SubstituteAdjoint,
];
const EVERYTHING: Family =
    Family { name: "any", ops: EVERY_OP, flags: Flags::SAFEGUARDS, is_transposed: true, ..COMMON };

/// Up to this order, the default catalogue has a fused solve for each.
const EXACT: u32 = 16;

/// LU's kernels for a target, best first.
pub(crate) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    [
        kernels_in::<f64>(target, sizes),
        kernels_in::<f32>(target, sizes),
        complex::kernels(target, sizes),
    ]
    .concat()
}

fn kernels_in<T: Real>(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    let specs = match target.arch {
        // Without FMA instructions the time goes to the C library's `fma`, whatever the schedule.
        Arch::Cpu { machine: "x86_64", features: [], .. } => {
            specs(EVERYTHING, classes(&[0, 256]), |rows_per_lane| Kind::Memory { rows_per_lane })
        }
        Arch::Cpu { vector_bytes, .. } => cpu::<T>(vector_bytes, sizes),
        Arch::Nvptx { .. } => {
            let small = gpu::<T>(sizes, |n| n <= EXACT || n == 32, &[16, 24, 32, 48, 64]);
            [small, gpu_large(32, &[32, 48, 64, 128, 256])].concat()
        }
        // One PTX serves every NVIDIA chip, but each AMD kernel is compiled five times. So AMD has
        // classes from n = 9. RDNA has too few registers for a row of 64.
        Arch::Amdgcn { wave, .. } => {
            let bounds: &[u32] =
                if wave == 32 { &[8, 12, 16, 24, 32] } else { &[8, 12, 16, 24, 32, 64] };
            let small = gpu::<T>(sizes, |n| n <= 8, bounds);
            [small, gpu_large(wave.cast_signed(), &[32, 64, 256])].concat()
        }
    };
    let kernel = |spec: Spec| {
        let body = match spec.family.ops {
            [SolveOne] => kernel::fused,
            [SubstituteOne] if target.warp_lanes().is_none() => kernel::substitute_one,
            _ => kernel::general,
        };
        spec.kernel::<T>(target, body)
    };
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
    // An exchange in memory costs a store for each lane. So with many lanes, registers win to a larger n.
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
    // The fused solve exchanges no multipliers, so its selects win for one more order.
    let fused = |n| if n == 7 { Kind::LaneRegisters { interleave: 1 } } else { kind(n) };
    [
        specs(FUSED, sizes.exact(|n| n <= EXACT, 64), fused),
        specs(SUBSTITUTE, sizes.exact(|n| n <= EXACT, EXACT), |_| Kind::LaneRegisters {
            interleave: 1,
        }),
        specs(COMMON, sizes.exact(|n| n <= EXACT, 64), kind),
        specs(FUSED, classes(&[16, 32, 64, 128, 256]), kind),
        specs(SUBSTITUTE, classes(&[16, 64, 256]), kind),
        specs(EVERYTHING, classes(&[0, 32, 256]), kind),
    ]
    .concat()
}

/// By default, the fused solve has a kernel for each order that `is_exact`, and then classes between
/// the `fused_bounds`.
fn gpu<T: Real>(
    sizes: &Sizes,
    is_exact: fn(u32) -> bool,
    fused_bounds: &'static [u32],
) -> Vec<Spec> {
    // More rows in a lane mean fewer instructions for each system, and more registers. As the lanes
    // are a power of two, the groups of a warp run in step, which makes their barriers cheap.
    let shape = |n| match (n, size_of::<T>()) {
        (..=8, _) => (4, 2),
        (9..=12, _) => (4, 3),
        (13..=16, _) => (8, 2),
        (17..=24, _) | (_, 4) => (16, 2),
        _ => (32, 1),
    };
    let group = |n, holds_factors, pivot_row| {
        let (lanes, rows_per_lane) = shape(n);
        Kind::GroupRegisters { lanes, rows_per_lane, holds_factors, pivot_row }
    };
    let sliding =
        |lanes, rows_per_lane, pivot_row| Kind::GroupSliding { lanes, rows_per_lane, pivot_row };
    let fused = |n| match (n, size_of::<T>()) {
        (..=8, _) => Kind::LaneRegisters { interleave: 1 },
        (9..=16, _) => group(n, true, Selected),
        (17..=24, _) => sliding(8, 3, Selected),
        (25..=32, _) => sliding(16, 2, Selected),
        // A group that has a warp to itself branches around the stores of its other rows.
        (33..=48, _) | (_, 4) => sliding(32, 2, Stored),
        _ => sliding(64, 1, Stored),
    };
    let common =
        |n| if n <= 6 { Kind::LaneRegisters { interleave: 1 } } else { group(n, true, Stored) };
    let default_classes = |bounds| classes(bounds).filter(|_| sizes.has_defaults);
    let usual = [
        specs(FUSED, sizes.exact(is_exact, 32), fused),
        specs(COMMON, sizes.exact(|n| n <= 6, 32), common),
        specs(FUSED, default_classes(fused_bounds), fused),
        // A substitution reads each entry once, so it gains nothing from registers.
        specs(SUBSTITUTE, default_classes(&[6, 8, 16, 32]), |_| Kind::Memory { rows_per_lane: 2 }),
        specs(COMMON, default_classes(&[6, 8, 12, 16, 24, 32]), common),
        // In memory, the exchanges of so many small groups would meet in the same banks.
        specs(EVERYTHING, classes(&[0, 8]), |n| group(n, false, Stored)),
        specs(EVERYTHING, classes(&[8, 32]), |_| Kind::Memory { rows_per_lane: 1 }),
    ]
    .concat();
    // Calls would choose a rival if no usual fused solve came before it.
    let is_behind = |rival: &Spec| {
        let serves = |it: Schedule| (it.least..=it.capacity).contains(&rival.schedule.capacity);
        usual.iter().any(|it| it.family.is_fused && serves(it.schedule))
    };
    let rivals = gpu_rivals().into_iter().filter(|it| sizes.has_rivals && is_behind(it)).collect();
    [usual, rivals].concat()
}

/// The kernels for the classes between `bounds`, in which a whole block works on one system.
fn gpu_large(warp: i32, bounds: &'static [u32]) -> Vec<Spec> {
    specs(EVERYTHING, classes(bounds), |n| {
        // Two rows share each load of a pivot row.
        let lanes = (n / 2).max(warp);
        let rows_per_lane = (n + lanes - 1) / lanes;
        // Each band reads the solved rows again. A taller one repays its code if they are off chip.
        let band = if n > 64 { 16 } else { 8 };
        Kind::GroupPanels { lanes, rows_per_lane, panel: 16, strip: 8, band }
    })
}

/// Schedules of the fused solve that the counts do not rule out, for a real GPU to decide between.
fn gpu_rivals() -> Vec<Spec> {
    let unrolled = |lanes, rows_per_lane, pivot_row| Kind::GroupRegisters {
        lanes,
        rows_per_lane,
        holds_factors: true,
        pivot_row,
    };
    let sliding =
        |lanes, rows_per_lane, pivot_row| Kind::GroupSliding { lanes, rows_per_lane, pivot_row };
    let rivals = [
        (6, unrolled(2, 3, Stored)),
        (8, unrolled(2, 4, Stored)),
        (8, unrolled(4, 2, Selected)),
        (12, unrolled(4, 3, Stored)),
        (12, unrolled(8, 2, Selected)),
        (16, unrolled(4, 4, Selected)),
        (16, unrolled(8, 2, Stored)),
        (16, unrolled(16, 1, Stored)),
        (16, sliding(8, 2, Selected)),
        (24, unrolled(8, 3, Stored)),
        (24, sliding(8, 3, Stored)),
        (24, sliding(16, 2, Selected)),
        (32, unrolled(16, 2, Selected)),
        (32, unrolled(32, 1, Stored)),
        (32, sliding(16, 2, Stored)),
        (32, sliding(32, 1, Stored)),
    ];
    rivals.map(|(n, kind)| Spec { is_rival: true, ..Spec::new(FUSED, n..=n, |_| kind) }).to_vec()
}

#[cfg(test)]
mod tests {
    use lanesolve_ops::{Dims, Key, Scalar};

    use super::*;

    #[test]
    fn no_call_chooses_a_rival() {
        for (list, rivals) in [("3,rivals", 0), ("16,rivals", 4), ("default,rivals", 16)] {
            let kernels =
                kernels_in::<f64>(Target::named("sm_80").unwrap(), &list.parse().unwrap());
            let is_rival = |kernel: &&Kernel| kernel.name().contains("_rival");
            assert_eq!(kernels.iter().filter(is_rival).count(), rivals, "{list}");
            for n in 1..=32 {
                let solves = |kernel: &&Kernel| {
                    let tag =
                        |name: &str| kernel.tags().iter().find(|it| it.0 == name).map(|it| it.1);
                    let key = tag(SolveOne.name()).and(Key::from_tags(tag));
                    key.is_some_and(|key| key.serves(Scalar::F64, Dims::square(n, 1)))
                };
                assert!(
                    !kernels.iter().find(solves).is_some_and(|it| is_rival(&it)),
                    "{list}: {n}"
                );
            }
        }
    }
}

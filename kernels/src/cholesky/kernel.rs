//! Cholesky's batch kernels: which of them each target gets, and their body.

use lanesolve_llvm::{Arch, Kernel, Real, Target};
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::{Flags, Role, Scalar};

use super::factor::Cholesky;
use crate::batch::{Frame, Plan, Program, Room, Side};
use crate::sizes::Sizes;

const GENERAL: Program = Program {
    name: "cholesky",
    ops: &[
        CholeskySolve,
        CholeskyFactor,
        CholeskySubstitute,
        CholeskyInverse,
        CholeskyLogDeterminant,
    ],
    rooms: &[
        Room::new(Side::Rows, Side::Columns),
        Room::new(Side::Rows, Side::Panel),
        Room::new(Side::Rows, Side::Fixed(1)).real().internal(),
    ],
};

/// A kernel for one order takes only one right-hand side.
const EXACT: Program = Program {
    ops: &[
        CholeskySolveOne,
        CholeskyFactor,
        CholeskySubstituteOne,
        CholeskyInverse,
        CholeskyLogDeterminant,
    ],
    ..GENERAL
};

/// The kernels for a target, best first.
pub(crate) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    let plans = |scalar: Scalar| {
        let most = match target.arch {
            Arch::Cpu { features: [], machine: "x86_64", .. } | Arch::Amdgcn { .. } => 0,
            Arch::Cpu { .. } if scalar.is_complex() => 3,
            Arch::Cpu { .. } => 8,
            Arch::Nvptx { .. } => match scalar {
                Scalar::C64 => 6,
                Scalar::C32 => 8,
                _ => 16,
            },
        };
        let orders = sizes.exact(|n| n > 1, most).map(|orders| *orders.end());
        // Beyond order 8 the triangle outgrows a lane's registers.
        let exact =
            orders.map(move |n| Plan::exact(EXACT, scalar, [n, n], if n <= 8 { 1 } else { 4 }));
        exact.chain(Plan::classes(GENERAL, scalar, target, sizes))
    };
    sizes.scalars().flat_map(plans).map(|plan| plan.kernel(target, body, body)).collect()
}

fn body<T: Real>(frame: &Frame<'_, T>) {
    let (team, launch, k) = (&frame.team, &frame.launch, frame.team.k);
    let ([a, b, reciprocals], n) = (frame.rooms(), launch.n);
    let (status, is_finite, is_noisy) = (k.var(0), k.var(true), k.var(false));
    let cholesky = Cholesky { team, n, a: *a, reciprocals: reciprocals.re.column(0), status };
    let matrix = |role| a.operand(role, [n, n]).adjoint_if(launch.has(Flags::UPPER));
    let sides = [Role::B, Role::X].map(|role| b.operand(role, [n, k.constant(1)]));

    frame.load_system(matrix(Role::A), sides[0]);
    k.either(
        launch.is_any(Op::reads_factors),
        || cholesky.adopt(),
        || {
            cholesky.factor();
            k.when(launch.has(Flags::CHECK_PIVOTS), || is_noisy.set(cholesky.has_noisy_pivot()));
        },
    );

    k.when(launch.is_any(|op| op.reads(Role::B)), || {
        frame.each_side(sides, |b, _| is_finite.set(cholesky.substitute(b) & is_finite.get()));
    });
    k.when(launch.is(CholeskyLogDeterminant), || {
        frame.store_numbers(Role::X, k.constant(0), &[cholesky.log_determinant().into()]);
    });
    k.when(launch.is(CholeskyFactor) | launch.is(CholeskyInverse), || {
        k.either(
            launch.is(CholeskyFactor),
            || cholesky.complete(),
            || is_finite.set(cholesky.invert()),
        );
        frame.store(matrix(Role::X));
    });

    let otherwise = is_finite.get().select(is_noisy.get().select(n + 1, 0), -1);
    let has_bad_pivot = status.get().ne(0);
    frame.finish(has_bad_pivot.select(status.get(), otherwise), has_bad_pivot | !is_finite.get());
}

//! The batch kernels of complex LU: which of them each target gets, and their body.

use lanesolve_llvm::{Arch, Kernel, Real, Target};
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::{Flags, Role, Scalar};

use super::factor::Lu;
use crate::batch::{Frame, Plan, Program, Room, Side};
use crate::lu::catalogue::EVERY_OP;
use crate::lu::condition::Norm;
use crate::lu::kernel::is_transposed;
use crate::sizes::Sizes;

const COLUMN: Room = Room::new(Side::Rows, Side::Fixed(1)).internal();

const GENERAL: Program = Program {
    name: "any",
    ops: EVERY_OP,
    rooms: &[
        Room::new(Side::Rows, Side::Columns),
        Room::new(Side::Rows, Side::Panel),
        COLUMN,
        COLUMN.real(),
        COLUMN.real(),
    ],
};

const EXACT: Program = Program { name: "solve", ops: &[SolveOne], ..GENERAL };

/// The kernels for a target, best first.
pub(in crate::lu) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    let plans = |scalar: Scalar| {
        // Beyond what a lane's registers hold, unrolling gains too little.
        let most = match target.arch {
            Arch::Cpu { features: [], machine: "x86_64", .. } | Arch::Amdgcn { .. } => 0,
            Arch::Nvptx { .. } if scalar == Scalar::C32 => 8,
            Arch::Cpu { .. } | Arch::Nvptx { .. } => 5,
        };
        let orders = sizes.exact(|n| n > 1, most).map(|orders| *orders.end());
        let exact = orders.map(move |n| Plan::exact(EXACT, scalar, [n, n], 1));
        exact.chain(Plan::classes(GENERAL, scalar, target, sizes))
    };
    let scalars = sizes.scalars().filter(|it| it.is_complex());
    scalars.flat_map(plans).map(|plan| plan.kernel(target, body, body)).collect()
}

fn body<T: Real>(frame: &Frame<'_, T>) {
    let (team, launch, k) = (&frame.team, &frame.launch, frame.team.k);
    let ([a, b, reciprocals, scales, sizes], swaps, n) =
        (frame.rooms(), frame.integers(), launch.n);
    let (status, is_finite, is_noisy) = (k.var(0), k.var(true), k.var(false));
    let (reciprocals, scales) = (*reciprocals, scales.re.column(0));
    let lu = Lu { team, n, a: *a, swaps: swaps.column(), reciprocals, scales, status };
    let sides = [Role::B, Role::X].map(|role| b.operand(role, [n, k.constant(1)]));
    let [scale, norm] = [(); 2].map(|()| k.var(k.real::<T>(1.0)));

    frame.load_system(a.operand(Role::A, [n, n]), sides[0]);
    k.when(launch.is(Rcond), || {
        let found = lu.norm();
        scale.set(found.scale);
        norm.set(found.value);
    });
    k.either(
        launch.is_any(Op::reads_factors),
        || {
            frame.load_integers(swaps);
            lu.adopt();
        },
        || {
            k.when_rare(launch.has(Flags::EQUILIBRATE), || lu.scale_rows(*sizes));
            lu.eliminate();
            k.when(launch.has(Flags::CHECK_PIVOTS), || is_noisy.set(lu.has_noisy_pivot()));
            k.when_rare(launch.has(Flags::EQUILIBRATE), || lu.unscale_factors(*sizes));
        },
    );

    k.when(launch.is(Factor), || {
        frame.store(a.operand(Role::X, [n, n]));
        frame.store_integers(swaps);
    });
    let store = |numbers: &[_]| frame.store_numbers(Role::X, k.constant(0), numbers);
    k.when(launch.is(Determinant) | launch.is(LogDeterminant), || {
        let product = lu.product();
        k.either(
            launch.is(Determinant),
            || store(&[lu.determinant(product)]),
            || store(&lu.log_determinant(product)),
        );
    });
    k.when(launch.is(Rcond), || {
        store(&[lu.rcond(Norm { scale: scale.get(), value: norm.get() }, *b).into()]);
    });
    let has_solution = launch.is_any(|op| op.reads(Role::B) || op == Inverse);
    k.when(has_solution, || {
        frame.each_side(sides, |b, j| {
            let record = |is_it| is_finite.set(is_finite.get() & is_it);
            let is_adjoint = launch.is(SolveAdjoint) | launch.is(SubstituteAdjoint);
            k.when(launch.is(Inverse), || lu.set_unit(b, j.cast(), k.real(1.0)));
            k.either(
                launch.is_any(is_transposed),
                || record(lu.substitute_transposed(b, is_adjoint)),
                || record(lu.substitute(b)),
            );
        });
    });

    lu.fail(is_finite.get().select(0, -1));
    let has_failed = has_solution & status.get().ne(0);
    lu.fail(is_noisy.get().select(n + 1, 0));
    frame.finish(status.get(), has_failed);
}

//! The batch kernels of the QR factorisation: which of them each target gets, and their body.
//! `householder` has the mathematics, and docs/qr.md states the arithmetic.

use lanesolve_llvm::{Arch, Kernel, Real, Target, Value};
use lanesolve_ops::Op::*;
use lanesolve_ops::{Role, Scalar};

use crate::batch::{Frame, Plan, Program, Room, Side};
use crate::householder::Householder;
use crate::matrix::Index;
use crate::sizes::Sizes;

const QR: Program = Program {
    name: "qr",
    ops: &[Qr, QrComplete, QrTriangle, QrPacked],
    rooms: &[
        Room::new(Side::Rows, Side::Columns).shares_columns(),
        // A complete Q passes through this in pieces, so it needs no room of 256 x 256.
        Room::new(Side::Rows, Side::Shorter).shares_columns(),
        Room::new(Side::Shorter, Side::Fixed(1)),
    ],
};

/// Up to this order, the default catalogue has an unrolled factorisation for each.
pub(crate) fn most_unrolled(target: &Target, scalar: Scalar) -> u32 {
    match target.arch {
        Arch::Cpu { features: [], machine: "x86_64", .. } | Arch::Amdgcn { .. } => 0,
        _ if scalar.is_complex() => 0,
        Arch::Cpu { .. } => 8,
        Arch::Nvptx { .. } => 6,
    }
}

/// The kernels for a target, best first.
pub(crate) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    let plans = |scalar: Scalar| {
        let most = most_unrolled(target, scalar);
        let orders = sizes.exact(|n| n > 1, most).map(|orders| *orders.end());
        let exact = orders.map(move |n| Plan::exact(QR, scalar, [n, n], 1));
        exact.chain(Plan::classes(QR, scalar, target, sizes))
    };
    sizes.scalars().flat_map(plans).map(|plan| plan.kernel(target, body, body)).collect()
}

fn body<T: Real>(frame: &Frame<'_, T>) {
    let (team, launch, k) = (&frame.team, &frame.launch, frame.team.k);
    let ([a, q, taus], m, n) = (frame.rooms(), launch.m, launch.n);
    let (qr, steps) = (Householder { team, a: *a, size: [m, n], taus: *taus }, m.min(n));

    frame.load(&[a.operand(Role::A, [m, n])]);
    qr.factor(steps);
    let has_failed = !is_finite(&qr, steps);

    k.when(launch.is_any(|op| op.writes(Role::Z)), || {
        let columns = (m.gt(n) & launch.is(QrComplete)).select(m, steps);
        k.repeat(0, columns, steps, |first| {
            let count = steps.min(columns - first);
            qr.form_q(steps, *q, [first, count]);
            frame.store(q.operand(Role::Z, [m, steps]).columns(first.cast(), count));
        });
    });
    k.either(
        launch.is(QrPacked),
        || frame.store(taus.operand(Role::Y, [steps, k.constant(1)])),
        || {
            team.sync();
            team.share(team.range(0, steps), |j| {
                team.each(j + 1..m, |i| a.set(i, j, k.real::<T>(0.0)));
            });
        },
    );
    let rows = (m.gt(n) & (launch.is(QrComplete) | launch.is(QrPacked))).select(m, steps);
    frame.store(a.operand(Role::X, [rows, n]));
    frame.finish(has_failed.select(-1, 0), has_failed);
}

/// Whether R is finite. An infinity or a NaN anywhere in A ends up in it.
fn is_finite<'k, T: Real>(qr: &Householder<'_, 'k, T>, steps: Index<'k>) -> Value<'k, bool> {
    let (Householder { team, a, size: [_, n], .. }, zero) = (*qr, qr.team.k.real::<T>(0.0));
    let all = team.k.var(true);
    team.share(team.range(0, n), |j| {
        // Only an infinity or a NaN has a product with zero that is not zero.
        let sum = team.k.var(zero);
        team.each(team.range(0, steps.min(j + 1)), |i| {
            sum.set(a.get(i, j).parts().fold(sum.get(), |sum, part| part.fma(zero, sum)));
        });
        all.set(all.get() & sum.get().eq(zero));
    });
    !team.any(!all.get())
}

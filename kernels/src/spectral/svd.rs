//! The batch kernels for the singular value decomposition, and for what is built on it.
//!
//! On chip a matrix is never wide: a wide one is loaded as its adjoint, so U and V change places.

use lanesolve_llvm::{Kernel, Real, Target, Value};
use lanesolve_ops::Op::{Pinv, Polar, Svd, SvdFull, Svdvals};
use lanesolve_ops::{Flags, Role};

use super::basis::Basis;
use super::diagonals::Diagonals;
use super::products::{PANEL, Products};
use super::reflectors::Reflectors;
use super::scaling::{Scaling, times};
use super::{bidiagonal, choose, plans, status};
use crate::batch::{Frame, Program, Room, Side};
use crate::sizes::Sizes;

const PROGRAM: Program = Program {
    name: "svd",
    ops: &[Svd, SvdFull, Svdvals, Pinv, Polar],
    rooms: &[
        Room::new(Side::Longer, Side::Longer),
        Room::new(Side::Shorter, Side::Shorter).result(),
        Room::new(Side::Shorter, Side::Fixed(1)).real(),
        Room::new(Side::Shorter, Side::Fixed(1)).real().internal(),
        Room::new(Side::Shorter, Side::Fixed(2)).internal().in_memory(),
        Room::new(Side::Longer, Side::Fixed(PANEL)).result().in_memory(),
    ],
};

/// The kernels for a target, best first.
pub(crate) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    plans(PROGRAM, target, sizes).into_iter().map(|it| it.kernel(target, body, body)).collect()
}

fn body<T: Real>(frame: &Frame<'_, T>) {
    let (team, launch, k) = (&frame.team, &frame.launch, frame.team.k);
    let [a, v, values, couplings, work, panel] = frame.rooms();
    let [m, n] = [Side::Longer, Side::Shorter].map(|side| frame.side(side));
    let (is_wide, is_wanted) = (launch.is_wide, !launch.is(Svdvals));
    let u_columns = choose(launch.is(SvdFull), m, n);
    let left = Reflectors { team, vectors: *a, rows: m, offset: 0, gammas: *work };
    let right =
        Reflectors { team, vectors: a.adjoint(), rows: n, offset: 1, gammas: work.corner(0, 1) };
    let diagonals = Diagonals { team, n, d: values.re.column(0), e: couplings.re.column(0) };
    let bases = [(*a, m), (*v, n)].map(|(vectors, rows)| Basis { team, vectors, rows, is_wanted });

    frame.load(&[a.operand(Role::A, [m, n]).adjoint_if(is_wide)]);
    let scaling = Scaling::general(team, *a, [m, n]);
    bidiagonal::reduce([left, right], diagonals);
    k.when(is_wanted, || {
        right.multiply_out(n - 1, *v, n);
        left.multiply_out(n, *a, u_columns);
    });
    let has_converged = bidiagonal::diagonalise(diagonals, bases, scaling.is_finite);
    diagonals.sort(|value| -value.abs(), &bases);

    let is_mirrored = k.var(false);
    k.when(k.constant(!a.is_complex()) & launch.has(Flags::PROPER), || {
        is_mirrored.set(has_negative_determinant([left, right], diagonals));
        team.sync();
    });
    settle_signs(diagonals, bases, is_mirrored.get());

    let overflows = k.var(false);
    k.either(
        launch.is(Pinv) | launch.is(Polar),
        || {
            let (u, v, values, work) = (*a, *v, diagonals.d, *work);
            overflows.set(Products { frame, u, v, values, work, panel, scaling }.store());
        },
        || {
            team.share(team.range(0, n), |j| {
                let value = times(values.get(j, 0), scaling.back);
                overflows.set(overflows.get() | !value.is_finite());
                values.set(j, 0, value);
            });
            frame.store(values.operand(Role::X, [n, k.constant(1)]));
            k.when(is_wanted, || {
                let u = a.operand(Role::Y, [m, u_columns]).role_if(is_wide, Role::Z);
                let v = v.operand(Role::Z, [n, n]).role_if(is_wide, Role::Y);
                frame.store(u.adjoint_if(is_wide));
                frame.store(v.adjoint_if(!is_wide));
            });
        },
    );
    let status = status(scaling.is_finite & !team.any(overflows.get()), has_converged);
    frame.finish(status, status.ne(0));
}

/// Whether U Vᵀ will be a reflection, once the values are positive. Rotations do not change that,
/// and neither does what happens to U and V alike.
fn has_negative_determinant<'k, T: Real>(
    [left, right]: [Reflectors<'_, 'k, T>; 2],
    Diagonals { team, n, d, .. }: Diagonals<'_, 'k, T>,
) -> Value<'k, bool> {
    let is_odd = team.k.var(left.is_odd(n) ^ right.is_odd(n - 1));
    team.each(team.range(0, n), |j| is_odd.set(is_odd.get() ^ d.get(j).lt(team.k.real::<T>(0.0))));
    is_odd.get()
}

/// Gives V's columns the signs of the contract, and U's those that make the values positive. If the
/// system `is_mirrored`, its last value is made negative instead. It ends with a sync.
fn settle_signs<'k, T: Real>(
    Diagonals { team, n, d, .. }: Diagonals<'_, 'k, T>,
    [u, v]: [Basis<'_, 'k, T>; 2],
    is_mirrored: Value<'k, bool>,
) {
    let [zero, one] = [0.0, 1.0].map(|it| team.k.real::<T>(it));
    team.share(team.range(0, n), |j| {
        let sign = (d.get(j).lt(zero) ^ (is_mirrored & j.eq(n - 1))).select(-one, one);
        d.set(j, d.get(j) * sign);
        team.k.when(v.is_wanted, || u.multiply(j, v.normalise(j) * sign));
    });
    team.sync();
}

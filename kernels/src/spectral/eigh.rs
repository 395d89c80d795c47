//! The batch kernels for the eigenvalues and eigenvectors of a Hermitian matrix.

use lanesolve_llvm::{Kernel, Real, Target};
use lanesolve_ops::Op::{Eigh, Eigvalsh};
use lanesolve_ops::{Flags, Role};

use super::basis::Basis;
use super::diagonals::Diagonals;
use super::reflectors::Reflectors;
use super::scaling::{Scaling, times};
use super::{plans, status, tridiagonal};
use crate::batch::{Frame, Program, Room, Side};
use crate::sizes::Sizes;

const PROGRAM: Program = Program {
    name: "eigh",
    ops: &[Eigh, Eigvalsh],
    rooms: &[
        Room::new(Side::Rows, Side::Columns),
        Room::new(Side::Rows, Side::Fixed(1)).real(),
        Room::new(Side::Rows, Side::Fixed(1)).real().internal(),
        Room::new(Side::Rows, Side::Fixed(2)).internal(),
    ],
};

/// The kernels for a target, best first.
pub(crate) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    plans(PROGRAM, target, sizes).into_iter().map(|it| it.kernel(target, body, body)).collect()
}

fn body<T: Real>(frame: &Frame<'_, T>) {
    let (team, launch, k) = (&frame.team, &frame.launch, frame.team.k);
    let ([a, values, couplings, work], n) = (frame.rooms(), launch.n);
    let reflectors = Reflectors { team, vectors: *a, rows: n, offset: 1, gammas: *work };
    let diagonals = Diagonals { team, n, d: values.re.column(0), e: couplings.re.column(0) };
    let basis = Basis { team, vectors: *a, rows: n, is_wanted: launch.is(Eigh) };

    frame.load(&[a.operand(Role::A, [n, n]).adjoint_if(launch.has(Flags::UPPER))]);
    let scaling = Scaling::hermitian(team, *a, n);
    tridiagonal::reduce(reflectors, work.corner(0, 1), diagonals);
    k.when(basis.is_wanted, || reflectors.multiply_out(n - 1, *a, n));
    let has_converged = tridiagonal::diagonalise(diagonals, basis, scaling.is_finite);
    diagonals.sort(|value| value, &[basis]);

    let overflows = k.var(false);
    team.share(team.range(0, n), |j| {
        let value = times(values.get(j, 0), scaling.back);
        overflows.set(overflows.get() | !value.is_finite());
        values.set(j, 0, value);
    });
    frame.store(values.operand(Role::X, [n, k.constant(1)]));
    k.when(basis.is_wanted, || {
        team.share(team.range(0, n), |j| _ = basis.normalise(j));
        frame.store(a.operand(Role::Y, [n, n]));
    });
    let status = status(scaling.is_finite & !team.any(overflows.get()), has_converged);
    frame.finish(status, status.ne(0));
}

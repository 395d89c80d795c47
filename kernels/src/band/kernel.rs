//! The batch kernel of band systems. Each scalar has one, for every operation and size.

use lanesolve_llvm::{Kernel, Real, Target};
use lanesolve_ops::Op::{self, *};
use lanesolve_ops::{Flags, Role};

use super::state::Band;
use super::tridiagonal::{LOWER, MAIN, Tridiagonal, UPPER};
use crate::batch::{Frame, Plan, Program, Room, Side};
use crate::matrix::Matrix;
use crate::sizes::Sizes;

const PROGRAM: Program = Program {
    name: "band",
    ops: &[BandSolve, BandFactor, BandSubstitute, TridiagonalSolve, TridiagonalFactor],
    // The band lies by columns, so that a step works on adjacent memory.
    rooms: &[Room::new(Side::Columns, Side::Filled), Room::new(Side::Columns, Side::Panel)],
};

pub(crate) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    let plans = sizes.scalars().flat_map(|scalar| Plan::classes(PROGRAM, scalar, target, sizes));
    plans.map(|plan| plan.kernel(target, body, body)).collect()
}

fn body<T: Real>(frame: &Frame<'_, T>) {
    let (team, launch, k) = (&frame.team, &frame.launch, frame.team.k);
    let ([by_columns, b], swaps) = (frame.rooms(), frame.integers());
    let (stored, filled) = (by_columns.rearranged(Matrix::transposed), frame.side(Side::Filled));
    let (m, n, lower, one) = (launch.m, launch.n, launch.lower, k.constant(1));
    let (status, is_finite, is_noisy) = (k.var(0), k.var(true), k.var(false));
    let band = Band {
        team,
        n,
        lower,
        above: m - 1,
        stored: *stored,
        swaps: swaps.column(),
        status,
        is_finite,
    };
    let (tridiagonal, is_tridiagonal) = (Tridiagonal(band), m.eq(3) & lower.eq(1));
    let (has_factors, has_b) =
        (launch.is_any(Op::reads_factors), launch.is_any(|op| op.reads(Role::B)));

    k.either(
        launch.is_any(|op| op.reads(Role::Y)),
        || {
            // Row i of the matrix is (dl[i], d[i], du[i]), so two diagonals move by one column.
            let diagonal = |role, (row, column), len| {
                let place = by_columns.rearranged(|it| it.corner(column, row));
                place.operand(role, [len, one])
            };
            let dl = diagonal(Role::Y, (LOWER, 0), n - 1).after_rows(one);
            frame.load(&[
                dl,
                diagonal(Role::A, (MAIN, 0), n),
                diagonal(Role::Z, (UPPER, 1), n - 1),
            ]);
        },
        || {
            // A matrix has none of the rows that exchanges fill, or has them unset.
            let first = has_factors.select(0, lower);
            let part =
                stored.rearranged(|it| it.corner(first, 0)).operand(Role::A, [filled - first, n]);
            frame.load(&[part.after_rows(launch.is(BandFactor).select(lower, 0))]);
        },
    );
    band.clear_corners();

    // A single right-hand side is eliminated along with the matrix.
    let carries = has_b & !has_factors & launch.nrhs.eq(1);
    frame.each_panel(has_b.select(launch.nrhs, 1), |first, count| {
        let sides = |role| b.operand(role, [n, one]).columns(first, count);
        k.when(has_b, || frame.load(&[sides(Role::B)]));
        k.when(first.eq(0), || {
            k.when(has_factors, || {
                frame.load_integers(swaps);
                band.adopt();
            });
            k.when(!has_factors, || {
                k.either(
                    is_tridiagonal,
                    || tridiagonal.eliminate(carries, *b),
                    || band.eliminate(carries, *b),
                );
                k.when(launch.has(Flags::CHECK_PIVOTS), || is_noisy.set(band.has_noisy_pivot()));
            });
        });
        k.when(has_b, || {
            team.each(team.range(0, count), |j| {
                let b = b.corner(0, j);
                k.when(!carries, || {
                    k.either(
                        is_tridiagonal,
                        || tridiagonal.sweep_forwards(b),
                        || band.sweep_forwards(b),
                    );
                });
                k.either(
                    is_tridiagonal,
                    || tridiagonal.sweep_backwards(b),
                    || band.sweep_backwards(b),
                );
            });
            frame.store(sides(Role::X));
        });
    });
    k.when(!has_b, || {
        frame.store(stored.operand(Role::X, [filled, n]));
        frame.store_integers(swaps);
    });

    let otherwise = is_finite.get().select(is_noisy.get().select(n + 1, 0), -1);
    let has_bad_pivot = status.get().ne(0);
    frame.finish(has_bad_pivot.select(status.get(), otherwise), has_bad_pivot | !is_finite.get());
}

//! The batch kernels of least squares: which of them each target gets, and their body.

use lanesolve_llvm::{Kernel, Real, Target, Value};
use lanesolve_ops::Op::*;
use lanesolve_ops::{Role, Scalar};

use super::deficient::{Decomposition, SPARE};
use super::scaling::{normalise, times_power};
use super::triangle::{Factor, NOTES};
use crate::arithmetic::power_of_two;
use crate::batch::{Frame, Plan, Program, Room, Side};
use crate::entry::Entries;
use crate::householder::Householder;
use crate::matrix::Index;
use crate::qr;
use crate::sizes::Sizes;
use crate::team::Team;

/// Up to this order, the first proof of full rank fails so seldom that the second is not tried.
const ONE_PROOF: i32 = 8;

/// Fits of lines, planes and gradients have up to this many columns.
const TALL_COLUMNS: u32 = 4;

const GENERAL: Program = Program {
    name: "lstsq",
    ops: &[LeastSquares],
    rooms: &[
        Room::new(Side::Longer, Side::Shorter).shares_columns(),
        Room::new(Side::Longer, Side::Panel),
        Room::new(Side::Shorter, Side::Fixed(1)).internal(),
        Room::new(Side::Shorter, Side::Fixed(NOTES)).real().internal(),
        Room::new(Side::Shorter, Side::Shorter).shares_columns().internal().in_memory(),
        Room::new(Side::Shorter, Side::Shorter).shares_columns().internal().in_memory(),
        Room::new(Side::Shorter, Side::Fixed(SPARE)).internal().in_memory(),
    ],
};

/// A kernel for one number of columns takes only one right-hand side.
const EXACT: Program = Program { ops: &[LeastSquaresOne], ..GENERAL };

/// The kernels for a target, best first.
pub(crate) fn kernels(target: &'static Target, sizes: &Sizes) -> Vec<Kernel> {
    let plans = |scalar: Scalar| {
        let most = qr::most_unrolled(target, scalar);
        let orders = sizes.exact(|n| n > 1, most).map(|orders| *orders.end());
        let exact = orders.map(move |n| Plan::exact(EXACT, scalar, [n, n], 1));
        // On a GPU, each further row takes shared memory from every system.
        let rows = if target.warp_lanes().is_none() { 256 } else { 16 };
        let columns = sizes.exact(|n| n > 1, most.min(TALL_COLUMNS)).map(|columns| *columns.end());
        let tall = columns.map(move |n| Plan::tall(EXACT, scalar, [rows, n]));
        exact.chain(tall).chain(Plan::classes(GENERAL, scalar, target, sizes))
    };
    sizes.scalars().flat_map(plans).map(|plan| plan.kernel(target, body, body)).collect()
}

fn body<T: Real>(frame: &Frame<'_, T>) {
    let (team, launch, k) = (&frame.team, &frame.launch, frame.team.k);
    let ([a, b, taus, notes, w, v, spare], m, n) = (frame.rooms(), launch.m, launch.n);
    let size @ [longer, order] = [Side::Longer, Side::Shorter].map(|side| frame.side(side));
    let (is_wide, zero, one) = (launch.is_wide, k.real::<T>(0.0), k.constant(1));
    let qr = Householder { team, a: *a, size, taus: *taus };
    let factor = Factor { team, r: *a, order, is_wide, notes: notes.re };
    let decomposition = Decomposition::new(factor, [*w, *v, *spare]);
    let sides = [b.operand(Role::B, [m, one]), b.operand(Role::X, [n, one])];

    frame.load_system(a.operand(Role::A, size).adjoint_if(is_wide), sides[0]);
    let of_a = normalise(team, *a, size);
    qr.factor(order);

    let usual = longer.cast::<T>() * power_of_two(k, -T::FRACTION_BITS.cast_signed());
    let tolerance = launch.tolerance.eq(0.0).select(usual, launch.tolerance.cast());
    let [size, bound] = factor.measure();
    // The bound is a little below 1, to allow for the rounding of a proof.
    let proves =
        |inverse_size| (tolerance * tolerance * (size * inverse_size)).lt(k.real::<T>(0.75));
    let is_doubtful = k.var(size.is_finite() & !proves(bound));
    let (rank, status) = (k.var(order), k.var(size.is_finite().select(0, -1)));
    k.when(order.gt(ONE_PROOF), || {
        k.when_rare(team.vote(is_doubtful.get()), || {
            is_doubtful.set(is_doubtful.get() & !proves(factor.inverse_size(*w)));
        });
    });
    let (is_doubtful, has_doubt) = (is_doubtful.get(), team.vote(is_doubtful.get()));
    k.when_rare(has_doubt, || {
        let (found, has_converged) = decomposition.compute(is_doubtful, size, tolerance);
        rank.set(is_doubtful.select(found, order));
        status.set(has_converged.select(status.get(), 1));
    });

    frame.each_side(sides, |b, column| {
        let (of_b, residual) = (normalise(team, b, [m, one]), k.var(zero));
        k.when(!is_wide, || {
            qr.apply_adjoint(order, b);
            team.each(order..m, |i| residual.set(b.get(i, 0).square_added_to(residual.get())));
        });
        k.when_rare(has_doubt, || {
            residual.set(residual.get() + is_doubtful.select(decomposition.project(b), zero));
        });
        factor.substitute(b);
        k.when_rare(has_doubt, || decomposition.combine(is_doubtful, b));
        k.when(is_wide, || {
            team.share(order..n, |i| b.set(i, 0, zero));
            team.sync();
            qr.apply(order, b);
        });
        k.when_rare(of_a.ne(0) | of_b.ne(0), || {
            team.share(team.range(0, n), |i| b.set(i, 0, times_power(b.get(i, 0), of_b - of_a)));
            residual.set(times_power(residual.get().into(), of_b * 2).re);
        });
        status.set(is_finite(team, b, n).select(status.get(), -1));
        frame.store_numbers(Role::Y, column, &[residual.get().into()]);
    });

    let status = status.get();
    frame.store_integer(status.eq(0).select(rank.get(), 0));
    frame.finish(status, status.ne(0));
}

/// Each lane looks at the entries that it is dealt.
fn is_finite<'k, T: Real>(team: &Team<'k>, x: Entries<'k, T>, len: Index<'k>) -> Value<'k, bool> {
    let all = team.k.var(true);
    team.share(team.range(0, len), |i| all.set(all.get() & x.get(i, 0).is_finite()));
    !team.any(!all.get())
}

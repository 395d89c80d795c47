//! The solution of least norm for a triangle M whose rank may not be full (Golub and Van Loan,
//! section 5.5).
//!
//! Jacobi's rotations give Mᴴ V = W, where V is unitary, and the columns of W are orthogonal and
//! have the singular values as their lengths. So M = V Wᴴ, and the solution of M x = c is the sum of
//! w_j (v_jᴴ c) / σ_j² over the singular values that count.

use lanesolve_llvm::{Real, Value};

use super::scaling::times_power;
use super::triangle::Factor;
use crate::arithmetic::power_of_two;
use crate::entry::Entries;
use crate::jacobi::Jacobi;
use crate::loops::Loops;
use crate::matrix::Index;
use crate::scientific::Scientific;
use crate::team::Team;

/// The columns of [`Decomposition::spare`].
pub(super) const SPARE: u32 = 2;
/// 1 / σ_j², or 0 for a singular value that does not count.
const WEIGHT: i32 = 0;
/// At first σ_j², and then v_jᴴ c.
const COEFFICIENT: i32 = 1;

pub(super) struct Decomposition<'a, 'k, T> {
    factor: Factor<'a, 'k, T>,
    /// The factor's team, with loops that do not unroll, since this code seldom runs.
    team: Team<'k>,
    w: Entries<'k, T>,
    v: Entries<'k, T>,
    spare: Entries<'k, T>,
}

impl<'a, 'k, T: Real> Decomposition<'a, 'k, T> {
    /// The matrices `w` and `v` are square, and `spare` has [`SPARE`] columns.
    pub(super) fn new(factor: Factor<'a, 'k, T>, [w, v, spare]: [Entries<'k, T>; 3]) -> Self {
        Self { factor, team: factor.team.with_loops(Loops::ROLLED), w, v, spare }
    }

    /// Decomposes the triangle of a system that `is_active`, given ‖R‖² as its `size`. Returns its
    /// rank, and whether the rotations converged.
    pub(super) fn compute(
        &self,
        is_active: Value<'k, bool>,
        size: Value<'k, T>,
        tolerance: Value<'k, T>,
    ) -> (Index<'k>, Value<'k, bool>) {
        let (&Self { factor, w, v, spare, .. }, team) = (self, &self.team);
        let (k, order, all) = (team.k, factor.order, || team.range(0, factor.order));
        let [zero, one] = [0.0, 1.0].map(|it| k.real::<T>(it));
        let scale = times_power(one.into(), -(Scientific::new(size).exponent >> 1)).re;

        team.sync();
        team.share(all(), |i| {
            team.each(all(), |j| {
                w.set(i, j, zero);
                v.set(i, j, i.eq(j).cast::<T>());
            });
        });
        team.sync();
        factor.team.share(all(), |j| {
            factor.team.each(team.range(0, j + 1), |i| {
                let entry = factor.r.get(i, j) * scale;
                k.either(factor.is_wide, || w.set(i, j, entry), || w.set(j, i, entry.conj()));
            });
        });
        let negligible = power_of_two(k, -3 * T::FRACTION_BITS.cast_signed());
        let jacobi =
            Jacobi { team, a: w, size: [order; 2], follower: Some((v, order)), negligible };
        let has_converged = jacobi.orthogonalise(is_active);

        team.share(all(), |j| {
            let square = k.var(zero);
            team.each(all(), |i| square.set(w.get(i, j).square_added_to(square.get())));
            spare.re.set(j, COEFFICIENT, square.get());
        });
        team.sync();
        let (largest, rank) = (k.var(zero), k.var(0));
        team.each(all(), |j| largest.set(largest.get().max(spare.re.get(j, COEFFICIENT))));
        let bound = negligible.max(tolerance * tolerance * largest.get());
        team.each(all(), |j| {
            let square = spare.re.get(j, COEFFICIENT);
            rank.set(rank.get() + square.gt(bound).cast::<i32>());
            team.once(|| spare.re.set(j, WEIGHT, square.gt(bound).select(scale / square, zero)));
        });
        team.sync();
        (rank.get(), has_converged)
    }

    /// Resolves the column c along V. Returns the squared length of the part that no x can reach.
    pub(super) fn project(&self, c: Entries<'k, T>) -> Value<'k, T> {
        let (&Self { factor, v, spare, .. }, team) = (self, &self.team);
        let (k, zero, all) = (team.k, team.k.real::<T>(0.0), || team.range(0, factor.order));
        team.share(all(), |j| {
            let sum = spare.zero().var();
            factor.team.each(all(), |i| {
                sum.set(sum.get().plus_product(v.get(i, j).conj(), c.get(i, 0)));
            });
            spare.set(j, COEFFICIENT, sum.get());
        });
        team.sync();
        let lost = k.var(zero);
        team.each(all(), |j| {
            let more = spare.get(j, COEFFICIENT).square_added_to(lost.get());
            lost.set(spare.re.get(j, WEIGHT).eq(zero).select(more, lost.get()));
        });
        lost.get()
    }

    /// If the system `is_active`, replaces `x` by the solution for the column that was projected.
    /// It ends with a sync.
    pub(super) fn combine(&self, is_active: Value<'k, bool>, x: Entries<'k, T>) {
        let (&Self { factor, w, spare, .. }, team) = (self, &self.team);
        factor.team.share(team.range(0, factor.order), |i| {
            let sum = spare.zero().var();
            team.each(team.range(0, factor.order), |j| {
                let weighted = w.get(i, j) * spare.re.get(j, WEIGHT);
                sum.set(sum.get().plus_product(weighted, spare.get(j, COEFFICIENT)));
            });
            team.k.when(is_active, || x.set(i, 0, sum.get()));
        });
        team.sync();
    }
}

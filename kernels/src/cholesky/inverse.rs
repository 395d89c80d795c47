//! A⁻¹ = Wᴴ W with W = L⁻¹, in the place of L, as LAPACK's `potri` computes it.

use lanesolve_llvm::{Real, Value};

use super::factor::Cholesky;

impl<'k, T: Real> Cholesky<'_, 'k, T> {
    /// Replaces the factor by both triangles of A⁻¹, and says whether that is finite.
    pub(super) fn invert(&self) -> Value<'k, bool> {
        let Self { team, n, a, reciprocals, .. } = *self;
        self.invert_factor();

        // Column i of the product goes above the diagonal, where W has nothing, and its last entry
        // replaces a reciprocal.
        team.each(team.range(0, n), |i| {
            team.sums(
                [team.range(0, i + 1), i + 1..n],
                |j| a.get(i, j).conj() * a.re.get(i, i),
                |sum, j, p| sum.plus_product(a.get(p, j).conj(), a.get(p, i)),
                |j, sum| team.k.either(j.eq(i), || reciprocals.set(i, sum.re), || a.set(j, i, sum)),
            );
        });
        team.sync();

        let is_finite = team.k.var(true);
        team.share(team.range(0, n), |i| {
            a.set(i, i, reciprocals.get(i));
            is_finite.set(is_finite.get() & reciprocals.get(i).is_finite());
            team.each(team.range(0, i), |j| {
                a.set(i, j, a.get(j, i).conj());
                is_finite.set(is_finite.get() & a.get(j, i).is_finite());
            });
        });
        !team.any(!is_finite.get())
    }

    /// Eliminates below each diagonal entry of L in turn, and keeps what that does to the identity.
    fn invert_factor(&self) {
        let Self { team, n, a, reciprocals, .. } = *self;
        team.sync();
        team.each(team.range(0, n - 1), |p| {
            team.share(p + 1..n, |i| {
                let multiplier = a.get(i, p) * reciprocals.get(p);
                team.each(team.range(0, p), |j| {
                    a.set(i, j, a.get(i, j).minus_product(multiplier, a.get(p, j)));
                });
                a.set(i, p, -multiplier);
            });
            team.sync();
        });
        team.share(team.range(0, n), |i| {
            team.each(team.range(0, i), |j| a.set(i, j, a.get(i, j) * reciprocals.get(i)));
            a.set(i, i, reciprocals.get(i));
        });
        team.sync();
    }
}

//! Row equilibration, as in `lu::equilibrate`. A row's size follows from its largest part.

use lanesolve_llvm::Real;

use super::factor::Lu;
use crate::arithmetic::{magnitude, power_of_two};
use crate::division::normaliser;
use crate::entry::Entries;

impl<'k, T: Real> Lu<'_, 'k, T> {
    /// Divides each row by its size, which goes in the column `sizes`.
    pub(super) fn scale_rows(&self, sizes: Entries<'k, T>) {
        let (Self { team, n, a, .. }, builder) = (*self, self.team.k);
        // The two bounds keep both the size and its reciprocal normal.
        let [least, most] = [1 - T::MAX_EXPONENT, T::MAX_EXPONENT - 1]
            .map(|exponent| magnitude(power_of_two::<T>(builder, exponent)));
        team.share(team.range(0, n), |i| {
            let largest = builder.var(least);
            team.each(team.range(0, n), |j| {
                a.get(i, j).parts().for_each(|it| largest.set(largest.get().max(magnitude(it))));
            });
            let scale = normaliser(largest.get().min(most).bit_cast::<T>());
            team.each(team.range(0, n), |j| a.set(i, j, a.get(i, j) * scale));
            sizes.set(i, 0, normaliser(scale));
        });
        team.sync();
    }

    /// Turns the factors of the scaled matrix into those of A. The status is -1 if these cannot be
    /// represented.
    pub(super) fn unscale_factors(&self, sizes: Entries<'k, T>) {
        let (Self { team, n, a, .. }, builder) = (*self, self.team.k);
        team.each(team.range(0, n), |k| self.swap(sizes, k));
        team.sync();
        let (is_lost, size) = (builder.var(false), |i| sizes.re.get(i, 0));
        team.share(team.range(0, n), |i| {
            team.each(team.range(0, n), |j| {
                let (entry, factor) = (a.get(i, j), j.lt(i).select(size(i) / size(j), size(i)));
                let is_zero = entry.sum_of_parts().eq(builder.real::<T>(0.0));
                let unscaled = (entry * factor).or(is_zero, entry);
                let underflows =
                    !is_zero & factor.lt(power_of_two::<T>(builder, 1 - T::MAX_EXPONENT));
                is_lost.set(is_lost.get() | underflows | !unscaled.is_finite());
                a.set(i, j, unscaled);
            });
        });
        self.fail(team.any(is_lost.get()).select(-1, 0));
        team.sync();
        team.each(team.range(0, n), |k| _ = self.accept_pivot(k));
        team.sync();
    }
}

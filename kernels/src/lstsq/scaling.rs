//! Scaling by a power of two, for the rare matrix whose squares would leave the range of its type.

use lanesolve_llvm::Real;

use crate::arithmetic::power_of_two;
use crate::entry::{Entries, Entry};
use crate::matrix::Index;
use crate::scientific::Scientific;
use crate::team::Team;

/// Divides a matrix by 2^e and returns e. It is 0 unless the largest entry is outside the middle
/// quarter of the exponents, and then brings that entry near 1.
pub(super) fn normalise<'k, T: Real>(
    team: &Team<'k>,
    matrix: Entries<'k, T>,
    [rows, columns]: [Index<'k>; 2],
) -> Index<'k> {
    let (k, zero) = (team.k, team.k.real::<T>(0.0));
    let [small, large] = [-1, 1].map(|it| power_of_two(k, it * (T::MAX_EXPONENT + 1) / 4));
    let (largest, exponent) = (k.var(zero), k.var(0));
    let take_in_row = |i| {
        let in_row = k.var(zero);
        team.each(team.range(0, columns), |j| {
            in_row.set(in_row.get().max(matrix.get(i, j).larger_part()));
        });
        largest.set(largest.get().max(in_row.get()));
    };
    team.share(team.range(0, rows), take_in_row);
    let is_extreme = team.any(largest.get().gt(large)) | !team.any(largest.get().ge(small));
    k.when_rare(team.vote(is_extreme), || {
        if !team.is_alone() {
            team.each(team.range(0, rows), take_in_row);
        }
        let own = Scientific::new(largest.get()).exponent.min(T::MAX_EXPONENT - 1);
        exponent.set(is_extreme.select(own, 0));
        let factor = times_power(k.real::<T>(1.0).into(), -exponent.get()).re;
        team.sync();
        team.share(team.range(0, rows), |i| {
            team.each(team.range(0, columns), |j| matrix.set(i, j, matrix.get(i, j) * factor));
        });
        team.sync();
    });
    exponent.get()
}

/// `value * 2^exponent`.
pub(super) fn times_power<'k, T: Real>(value: Entry<'k, T>, exponent: Index<'k>) -> Entry<'k, T> {
    value.map(|significand| Scientific { significand, exponent }.round())
}

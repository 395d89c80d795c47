//! Scales a matrix by a power of two, so that the rest may square and cube its entries freely.

use lanesolve_llvm::{Real, Value};

use crate::arithmetic::{magnitude, power_of_two};
use crate::entry::{Entries, Entry};
use crate::matrix::Index;
use crate::team::Team;

/// The exponent of a scaled matrix's largest part. In `f32`, the sixth powers of both its norm and
/// its rounding errors are then normal numbers.
const EXPONENT: i32 = 12;
/// A tiny matrix is first multiplied by 2 to this power, since no single factor reaches far enough.
const BOOST: i32 = 64;

#[derive(Clone, Copy)]
pub(super) struct Scaling<'k, T> {
    /// Whether the matrix is finite. If it is not, the factors mean nothing.
    pub(super) is_finite: Value<'k, bool>,
    /// The matrix is multiplied by these in turn.
    pub(super) forth: [Value<'k, T>; 2],
    /// These undo that.
    pub(super) back: [Value<'k, T>; 2],
}

impl<'k, T: Real> Scaling<'k, T> {
    /// Scales all of a matrix.
    pub(super) fn general(
        team: &Team<'k>,
        a: Entries<'k, T>,
        [rows, columns]: [Index<'k>; 2],
    ) -> Self {
        let scaling = Self::of(team, rows, |i, take| {
            team.each(team.range(0, columns), |j| take(a.get(i, j)));
        });
        team.share(team.range(0, rows), |i| {
            team.each(team.range(0, columns), |j| a.set(i, j, times(a.get(i, j), scaling.forth)));
        });
        team.sync();
        scaling
    }

    /// Scales the Hermitian matrix that is in the lower triangle, and writes both triangles.
    pub(super) fn hermitian(team: &Team<'k>, a: Entries<'k, T>, n: Index<'k>) -> Self {
        let scaling = Self::of(team, n, |i, take| {
            team.each(team.range(0, i), |j| take(a.get(i, j)));
            take(a.re.get(i, i).into());
        });
        team.share(team.range(0, n), |i| {
            team.each(team.range(0, i), |j| {
                let entry = times(a.get(i, j), scaling.forth);
                a.set(i, j, entry);
                a.set(j, i, entry.conj());
            });
            a.set(i, i, times(a.re.get(i, i).into(), scaling.forth));
        });
        team.sync();
        scaling
    }

    /// The scaling for the entries that `each_of_row` hands over.
    fn of(
        team: &Team<'k>,
        rows: Index<'k>,
        each_of_row: impl Fn(Index<'k>, &dyn Fn(Entry<'k, T>)),
    ) -> Self {
        let (k, power) = (team.k, |exponent| power_of_two::<T>(team.k, exponent));
        // The least subnormal number stands in for the largest entry of a matrix of zeros.
        let largest = k.var(k.int::<T::Int>(1));
        team.share(team.range(0, rows), |i| {
            each_of_row(i, &|entry| {
                entry.parts().for_each(|part| largest.set(largest.get().max(magnitude(part))));
            });
        });
        let largest = team.max(largest.get()).bit_cast::<T>();
        let is_tiny = largest.lt(power(-BOOST));
        let [boost, unboost] = [BOOST, -BOOST].map(|it| is_tiny.select(power(it), power(0)));

        let field = |exponent: i32| k.int::<T::Int>(i64::from(exponent) << T::FRACTION_BITS);
        let biased = (largest * boost).bit_cast::<T::Int>() & field(2 * T::MAX_EXPONENT + 1);
        let excess = biased - field(T::MAX_EXPONENT + EXPONENT);
        let one = field(T::MAX_EXPONENT);
        Self {
            is_finite: largest.is_finite(),
            forth: [boost, (one - excess).bit_cast()],
            back: [(one + excess).bit_cast(), unboost],
        }
    }
}

/// Multiplies by both factors. A zero comes out positive.
pub(super) fn times<'k, T: Real>(
    entry: Entry<'k, T>,
    [first, second]: [Value<'k, T>; 2],
) -> Entry<'k, T> {
    entry.map(|part| (part * first).fma(second, part.builder().real::<T>(0.0)))
}

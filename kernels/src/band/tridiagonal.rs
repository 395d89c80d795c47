//! The case of one diagonal on each side, as in LAPACK's `gttrf`. Each step waits for the one before,
//! so the time is the length of that chain, and nothing on it passes through memory.

use lanesolve_llvm::{Real, Value};

use super::state::Band;
use crate::arithmetic::magnitude;
use crate::entry::{Entries, Entry, EntryVar};
use crate::matrix::Index;

/// The rows of the storage: the diagonal that exchanges fill, and then the matrix's three.
const FILL: i32 = 0;
pub(super) const UPPER: i32 = 1;
pub(super) const MAIN: i32 = 2;
pub(super) const LOWER: i32 = 3;

/// Each method stands in for that of the same name in [`Band`].
pub(super) struct Tridiagonal<'a, 'k, T>(pub(super) Band<'a, 'k, T>);

impl<'k, T: Real> Tridiagonal<'_, 'k, T> {
    pub(super) fn eliminate(&self, carries: Value<'k, bool>, b: Entries<'k, T>) {
        let Band { team, n, stored, swaps, .. } = self.0;
        let (builder, last) = (team.k, n - 1);
        // Past the last column this reads an entry that is never used.
        let upper = |j: Index<'k>| stored.get(UPPER, j.min(last));
        // What remains of row k, in the columns k and k + 1, and of its right-hand side.
        let [diagonal, beside] = [stored.get(MAIN, 0), upper(builder.constant(1))].map(Entry::var);
        let (zero, y) = (stored.zero(), stored.zero().var());
        builder.when(carries, || y.set(b.get(0, 0)));

        team.band_steps(team.range(0, last), |k| {
            let own = [diagonal.get(), beside.get(), zero];
            let next = [stored.get(LOWER, k), stored.get(MAIN, k + 1), upper(k + 2)];
            let size = |row: [Entry<'k, T>; 3]| magnitude(row[0].sum_of_parts());
            let exchanges = size(next).gt(size(own));
            let [u, other] = [[own, next], [next, own]]
                .map(|[kept, taken]| [0, 1, 2].map(|j| kept[j].or(exchanges, taken[j])));
            let multiplier = self.0.accept_pivot(k, u[0]).divide(other[0]);
            diagonal.set(other[1].minus_product(multiplier, u[1]));
            beside.set(next[2].or(exchanges, zero.minus_product(multiplier, u[2])));

            swaps.set(k, exchanges.select(k + 2, k + 1));
            stored.set(LOWER, k, multiplier);
            stored.set(MAIN, k, u[0]);
            stored.set(UPPER, k + 1, u[1]);
            builder.when((k + 2).lt(n), || stored.set(FILL, k + 2, u[2]));
            builder.when(carries, || step_forwards(k, (exchanges, multiplier), y, b));
        });
        self.0.accept_pivot(last, diagonal.get());
        stored.set(MAIN, last, diagonal.get());
        swaps.set(last, n);
        builder.when(carries, || b.set(last, 0, y.get()));
    }

    pub(super) fn sweep_forwards(&self, b: Entries<'k, T>) {
        let Band { team, n, stored, swaps, .. } = self.0;
        let y = b.get(0, 0).var();
        team.each(team.range(0, n - 1), |k| {
            step_forwards(k, (swaps.get(k).ne(k + 1), stored.get(LOWER, k)), y, b);
        });
        b.set(n - 1, 0, y.get());
    }

    pub(super) fn sweep_backwards(&self, y: Entries<'k, T>) {
        let Band { team, n, stored, .. } = self.0;
        // Before the first row this reads an entry that is never used.
        let entry = |i: Index<'k>| y.get(i.max(0), 0);
        let [own, before] = [entry(n - 1), entry(n - 2)].map(Entry::var);
        team.each_descending(team.range(0, n), |k| {
            let earlier = entry(k - 2);
            let x = self.0.solve_row(k, own.get(), y);
            own.set(before.get().minus_product(stored.get(UPPER, k), x));
            before.set(earlier.minus_product(stored.get(FILL, k), x));
        });
    }
}

/// Step k on the column `b`, of whose entry k there remains `y`.
fn step_forwards<'k, T: Real>(
    k: Index<'k>,
    (exchanges, multiplier): (Value<'k, bool>, Entry<'k, T>),
    y: EntryVar<'k, T>,
    b: Entries<'k, T>,
) {
    let (own, next) = (y.get(), b.get(k + 1, 0));
    let top = own.or(exchanges, next);
    b.set(k, 0, top);
    y.set(next.or(exchanges, own).minus_product(multiplier, top));
}

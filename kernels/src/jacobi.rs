//! One-sided Jacobi on a [`Team`] (Golub and Van Loan, section 8.6.3): plane rotations from the right
//! make the columns of a matrix orthogonal. Their lengths are then its singular values.
//!
//! A sweep is a round-robin tournament of the columns. The pairs of a round are disjoint, so the
//! team's lanes share them out, and no sum is split.

use lanesolve_llvm::{Real, Value};

use crate::arithmetic::power_of_two;
use crate::entry::{Entries, Entry};
use crate::matrix::Index;
use crate::team::Team;

/// LAPACK's `gesvj` gives up after as many. A random matrix of order 64 takes about 10.
const SWEEPS: i32 = 30;

#[derive(Clone, Copy)]
pub(crate) struct Jacobi<'a, 'k, T> {
    pub(crate) team: &'a Team<'k>,
    /// It is finite, and scaled so that its largest entry is near 1.
    pub(crate) a: Entries<'k, T>,
    /// Its rows and columns.
    pub(crate) size: [Index<'k>; 2],
    /// A matrix that gets the same rotations, and the number of its rows.
    pub(crate) follower: Option<(Entries<'k, T>, Index<'k>)>,
    /// A column whose squared length is at most this counts as zero, and is left alone. It should be
    /// at least ε³, so that no square underflows.
    pub(crate) negligible: Value<'k, T>,
}

impl<'k, T: Real> Jacobi<'_, 'k, T> {
    /// Rotates the columns of a system that `is_active`, and says whether they became orthogonal.
    /// Any other system keeps its bits, and counts as converged. It starts and ends with a sync.
    pub(crate) fn orthogonalise(&self, is_active: Value<'k, bool>) -> Value<'k, bool> {
        let (Self { team, size: [_, columns], .. }, k) = (*self, self.team.k);
        // An odd number of columns take turns to sit out.
        let rounds = (columns - 1) | 1;
        let (is_moving, sweeps) = (k.var(is_active), k.uniform_var(0));
        team.sync();
        team.repeat_while_any(
            || is_moving.get() & sweeps.get().lt(SWEEPS),
            || {
                let has_rotated = k.var(false);
                team.each(team.range(0, rounds), |round| {
                    team.share(team.range(columns & 1, (rounds + 1) >> 1), |table| {
                        let wrapped = |i: Index<'k>| i.ge(rounds).select(i - rounds, i);
                        let p = wrapped(round + table);
                        let q = table.eq(0).select(rounds, wrapped(round + rounds - table));
                        has_rotated.set(self.rotate([p, q], is_moving.get()) | has_rotated.get());
                    });
                    team.sync();
                });
                is_moving.set(team.any(has_rotated.get()));
                sweeps.set(sweeps.get() + 1);
            },
        );
        !is_moving.get()
    }

    /// Makes two columns orthogonal, and says whether they were not.
    fn rotate(&self, [p, q]: [Index<'k>; 2], is_active: Value<'k, bool>) -> Value<'k, bool> {
        let (Self { team, a, size: [rows, _], follower, negligible }, k) = (*self, self.team.k);
        let [zero, half, one] = [0.0, 0.5, 1.0].map(|it| k.real::<T>(it));
        let [of_p, of_q] = [k.var(zero), k.var(zero)];
        let product = Entry { re: zero, im: a.is_complex().then_some(zero) }.var();
        team.each(team.range(0, rows), |i| {
            let (x, y) = (a.get(i, p), a.get(i, q));
            of_p.set(x.square_added_to(of_p.get()));
            of_q.set(y.square_added_to(of_q.get()));
            product.set(product.get().plus_product(x.conj(), y));
        });
        let (of_p, of_q) = (of_p.get(), of_q.get());
        let reciprocal = one / (of_p.sqrt() * of_q.sqrt());
        let cosine = product.get() * reciprocal;
        let square = cosine.square_added_to(zero);
        let noise = (rows + 4).cast::<T>() * power_of_two(k, -2 * T::FRACTION_BITS.cast_signed());
        let is_due = is_active & of_p.min(of_q).gt(negligible) & square.gt(noise);
        k.when(is_due, || {
            let gap = (of_q - of_p) * half * reciprocal;
            let root = gap.fma(gap, square).sqrt();
            let tangent = cosine * (one / (gap + gap.lt(zero).select(-root, root)));
            let c = one / tangent.square_added_to(one).sqrt();
            let s = tangent * c;
            for (matrix, rows) in [(a, rows)].into_iter().chain(follower) {
                team.each(team.range(0, rows), |i| {
                    let (x, y) = (matrix.get(i, p), matrix.get(i, q));
                    matrix.set(i, p, (x * c).minus_product(s.conj(), y));
                    matrix.set(i, q, (y * c).plus_product(s, x));
                });
            }
        });
        is_due
    }
}

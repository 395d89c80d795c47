//! Householder reflections on a [`Team`], and the QR factorisation that they give (Golub and Van
//! Loan, Algorithms 5.1.1 and 5.2.1). Signs and storage are those of LAPACK's `larfg` and `geqr2`.
//!
//! A reflection is H = I - τ v vᴴ, where the first entry of v is 1 and is not stored.

use std::ops::Range;

use lanesolve_llvm::{Real, Value};

use crate::arithmetic::power_of_two;
use crate::entry::{Entries, Entry};
use crate::matrix::Index;
use crate::team::Team;

/// How many columns a single lane reflects together, to hide the latency of each multiply-add.
const INTERLEAVE: i32 = 4;

/// The H for which Hᴴ x is a real multiple of the first unit vector.
#[derive(Clone, Copy)]
pub(crate) struct Reflection<'k, T> {
    /// The first entry of Hᴴ x.
    pub(crate) beta: Value<'k, T>,
    /// It is 0 if x is such a multiple already.
    pub(crate) tau: Entry<'k, T>,
    /// A power of two that brings ‖x‖² into range. It is seldom other than 1.
    scale: Value<'k, T>,
    /// 1 / ((x_0 - β) scale).
    reciprocal: Entry<'k, T>,
}

impl<'k, T: Real> Reflection<'k, T> {
    /// That of the first `len` entries of the column `x`. Every lane computes it, and none writes.
    pub(crate) fn new(team: &Team<'k>, x: Entries<'k, T>, len: Index<'k>) -> Self {
        let (k, first) = (team.k, x.get(0, 0));
        let [zero, one] = [0.0, 1.0].map(|it| k.real::<T>(it));
        // Between these, the squares that underflow do not matter, and no sum overflows.
        let [small, large] = [-3, 3].map(|it| power_of_two(k, it * (T::MAX_EXPONENT + 1) / 4));
        let each_later = |body: &dyn Fn(Entry<'k, T>)| {
            team.each(team.range(1, len), |i| body(x.get(i, 0)));
        };

        let sum = k.var(zero);
        each_later(&|it| sum.set(it.square_added_to(sum.get())));
        let (later, total) = (sum.get(), first.square_added_to(sum.get()));
        let (scale, unscale, is_identity) = (k.var(one), k.var(one), k.var(false));
        sum.set(total);
        k.when_rare(later.lt(small) | total.gt(large), || {
            let choose = |up, down| total.lt(small).select(up, total.gt(large).select(down, one));
            scale.set(choose(large, small));
            unscale.set(choose(small, large));
            is_identity.set(first.im.map_or(k.constant(true), |im| im.eq(zero)));
            sum.set(zero);
            each_later(&|it| {
                sum.set((it * scale.get()).square_added_to(sum.get()));
                is_identity.set(it.parts().fold(is_identity.get(), |all, it| all & it.eq(zero)));
            });
            sum.set((first * scale.get()).square_added_to(sum.get()));
        });

        let (scale, is_identity, norm) = (scale.get(), is_identity.get(), sum.get().sqrt());
        let beta = first.re.bit_cast::<T::Int>().lt(k.int::<T::Int>(0)).select(norm, -norm);
        let gap = first * scale - beta.into();
        let reciprocal = match gap.im {
            None => (one / gap.re).into(),
            Some(_) => gap.conj() * (one / gap.square_added_to(zero)),
        };
        Self {
            beta: is_identity.select(first.re, beta * unscale.get()),
            tau: gap.map(|part| is_identity.select(zero, -part / beta)),
            scale,
            reciprocal: reciprocal.map(|part| is_identity.select(zero, part)),
        }
    }

    /// The entry of v for an entry of x other than the first.
    pub(crate) fn direction(self, x: Entry<'k, T>) -> Entry<'k, T> {
        x * self.scale * self.reciprocal
    }
}

/// One system's matrix, and then its factors A = H_0 H_1 ⋯ R.
#[derive(Clone, Copy)]
pub(crate) struct Householder<'a, 'k, T> {
    pub(crate) team: &'a Team<'k>,
    /// R replaces its upper triangle, and the v of step j the rest of column j.
    pub(crate) a: Entries<'k, T>,
    /// Its rows and columns.
    pub(crate) size: [Index<'k>; 2],
    /// A column with the τ of each step.
    pub(crate) taus: Entries<'k, T>,
}

impl<'k, T: Real> Householder<'_, 'k, T> {
    /// It takes a step for each row or column, whichever are fewer, and ends with a sync.
    pub(crate) fn factor(&self, steps: Index<'k>) {
        let Self { team, a, size: [m, n], taus } = *self;
        team.steps(steps, |step| {
            let eliminate = || {
                let reflection = Reflection::new(team, a.corner(step, step), m - step);
                team.sync();
                team.share(step + 1..m, |i| a.set(i, step, reflection.direction(a.get(i, step))));
                team.once(|| {
                    a.set(step, step, reflection.beta);
                    taus.set(step, 0, reflection.tau);
                });
                team.sync();
                self.reflect_columns(step, reflection.tau.conj(), a, step + 1..n);
            };
            let skip = || team.once(|| taus.set(step, 0, team.k.real::<T>(0.0)));
            team.k.either(self.reflects(step), eliminate, skip);
            team.sync();
        });
    }

    /// Makes `q` so many columns of Q, from `first` on. It ends with a sync.
    pub(crate) fn form_q(
        &self,
        steps: Index<'k>,
        q: Entries<'k, T>,
        [first, count]: [Index<'k>; 2],
    ) {
        let Self { team, size: [m, _], taus, .. } = *self;
        team.each(team.range(0, m), |i| {
            team.share(team.range(0, count), |j| q.set(i, j, i.eq(first + j).cast::<T>()));
        });
        team.sync();
        team.each_descending(team.range(0, steps), |step| {
            team.k.when(self.reflects(step), || {
                // The columns to the left are still zero from this row down.
                self.reflect_columns(step, taus.get(step, 0), q, (step - first).max(0)..count);
                team.sync();
            });
        });
    }

    /// Replaces the column b by Qᴴ b. It ends with a sync.
    pub(crate) fn apply_adjoint(&self, steps: Index<'k>, b: Entries<'k, T>) {
        let Self { team, taus, .. } = *self;
        team.each(team.range(0, steps), |step| self.reflect(step, taus.get(step, 0).conj(), b));
    }

    /// Replaces the column b by Q b. It ends with a sync.
    pub(crate) fn apply(&self, steps: Index<'k>, b: Entries<'k, T>) {
        let Self { team, taus, .. } = *self;
        team.each_descending(team.range(0, steps), |step| self.reflect(step, taus.get(step, 0), b));
    }

    /// False for a step in the last row of a real matrix, which has nothing to do.
    fn reflects(&self, step: Index<'k>) -> Value<'k, bool> {
        self.team.k.constant(self.a.is_complex()) | (step + 1).lt(self.size[0])
    }

    /// Multiplies the column b by I - τ v vᴴ. The lanes share its rows.
    fn reflect(&self, step: Index<'k>, tau: Entry<'k, T>, b: Entries<'k, T>) {
        let Self { team, a, size: [m, _], .. } = *self;
        team.k.when(self.reflects(step), || {
            let weight = self.weights(step, tau, b, &[team.k.constant(0)])[0];
            team.sync();
            team.once(|| b.set(step, 0, b.get(step, 0) - weight));
            team.share(step + 1..m, |i| {
                b.set(i, 0, b.get(i, 0).minus_product(a.get(i, step), weight));
            });
            team.sync();
        });
    }

    /// Multiplies some columns of `c` by I - τ v vᴴ. The lanes share the columns.
    fn reflect_columns(
        &self,
        step: Index<'k>,
        tau: Entry<'k, T>,
        c: Entries<'k, T>,
        columns: Range<Index<'k>>,
    ) {
        let Self { team, a, size: [m, _], .. } = *self;
        let together = |columns: &[Index<'k>]| {
            let weights = self.weights(step, tau, c, columns);
            // A column may be named twice, so a row is read before any of it is written.
            let update = |i, new: &dyn Fn(Entry<'k, T>, Entry<'k, T>) -> Entry<'k, T>| {
                let row = columns.iter().zip(&weights).map(|(&j, &it)| (j, new(c.get(i, j), it)));
                Vec::from_iter(row).into_iter().for_each(|(j, entry)| c.set(i, j, entry));
            };
            update(step, &|entry, weight| entry - weight);
            team.each(step + 1..m, |i| {
                let v = a.get(i, step);
                update(i, &|entry, weight| entry.minus_product(v, weight));
            });
        };
        match team.loops.unrolls(&columns, 1) {
            _ if !team.is_alone() => team.share(columns, |j| together(&[j])),
            Some(known) => {
                let all = Vec::from_iter(known.map(|j| team.k.constant(j)));
                all.chunks(INTERLEAVE as usize).for_each(together);
            }
            None => team.k.repeat(columns.start, columns.end, INTERLEAVE, |j| {
                together(&Vec::from_iter((0..INTERLEAVE).map(|it| (j + it).min(columns.end - 1))));
            }),
        }
    }

    /// τ vᴴ c for each of these columns of `c`.
    fn weights(
        &self,
        step: Index<'k>,
        tau: Entry<'k, T>,
        c: Entries<'k, T>,
        columns: &[Index<'k>],
    ) -> Vec<Entry<'k, T>> {
        let sums = Vec::from_iter(columns.iter().map(|&j| (j, c.get(step, j).var())));
        self.team.each(step + 1..self.size[0], |i| {
            let v = self.a.get(i, step).conj();
            sums.iter().for_each(|&(j, sum)| sum.set(sum.get().plus_product(v, c.get(i, j))));
        });
        sums.iter().map(|(_, sum)| tau * sum.get()).collect()
    }
}

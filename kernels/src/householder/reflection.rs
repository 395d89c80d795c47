//! Finds one reflection, as LAPACK's `larfg` does (Golub and Van Loan, Algorithm 5.1.1).

use lanesolve_llvm::{Real, Value};

use crate::arithmetic::power_of_two;
use crate::entry::{Entries, Entry};
use crate::matrix::Index;
use crate::team::Team;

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

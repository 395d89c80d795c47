//! The QR factorisation by Householder reflections, on a [`Team`] (Golub and Van Loan, Algorithm
//! 5.2.1). Signs and storage are those of LAPACK's `geqr2`.
//!
//! A reflection is H = I - τ v vᴴ, where the first entry of v is 1 and is not stored. `reflection`
//! finds one, and `apply` multiplies by them.

mod apply;
mod reflection;

use lanesolve_llvm::{Real, Value};
pub(crate) use reflection::Reflection;

use self::apply::{PANEL, panel};
use crate::entry::Entries;
use crate::loops::Loops;
use crate::matrix::Index;
use crate::team::Team;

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
        let (Self { team, a, size: [m, n], .. }, k) = (*self, self.team.k);
        if !team.is_alone() || team.loops != Loops::ROLLED {
            return team.steps(steps, |step| self.eliminate(step, n));
        }
        // A single lane leaves a panel alone until its turn, and then reflects it with half as many
        // passes. Each entry sees the same operations as it does above.
        let reflections = if a.is_complex() { steps } else { steps.min(m - 1) };
        k.repeat(0, n, PANEL, |first| {
            let end = n.min(first + PANEL);
            self.catch_up(first.min(reflections), &panel(first..end));
            team.each(first..end.min(steps), |step| {
                (team.prefetch)();
                self.eliminate(step, end);
            });
        });
    }

    /// Finds the reflection of a step, and applies it to the later columns before `end`.
    fn eliminate(&self, step: Index<'k>, end: Index<'k>) {
        let Self { team, a, size: [m, _], taus } = *self;
        let reflect = || {
            let reflection = Reflection::new(team, a.corner(step, step), m - step);
            team.sync();
            team.share(step + 1..m, |i| a.set(i, step, reflection.direction(a.get(i, step))));
            team.once(|| {
                a.set(step, step, reflection.beta);
                taus.set(step, 0, reflection.tau);
            });
            team.sync();
            self.reflect_columns(step, reflection.tau.conj(), a, step + 1..end);
        };
        let skip = || team.once(|| taus.set(step, 0, team.k.real::<T>(0.0)));
        team.k.either(self.reflects(step), reflect, skip);
        team.sync();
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
}

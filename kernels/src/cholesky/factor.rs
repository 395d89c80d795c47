//! The factorisation, one column at a time (Golub and Van Loan, Algorithm 4.2.1).
//!
//! The *pivot* of step j is what remains of a_jj, and l_jj is its square root. The square root of
//! any positive number has a normal reciprocal, so no division here needs scaling.

use lanesolve_llvm::{Real, Value, Var};

use crate::arithmetic::power_of_two;
use crate::entry::Entries;
use crate::matrix::{Index, Vector};
use crate::scientific::Scientific;
use crate::team::Team;
use crate::triangular::{self, Triangle};

/// One system's matrix, and then its factor.
#[derive(Clone, Copy)]
pub(super) struct Cholesky<'a, 'k, T> {
    pub(super) team: &'a Team<'k>,
    pub(super) n: Index<'k>,
    /// Only its lower triangle is read, and of the diagonal only the real parts.
    pub(super) a: Entries<'k, T>,
    /// 1 / l_jj.
    pub(super) reciprocals: Vector<'k, T>,
    /// The first step whose pivot is not positive and finite, counted from 1, or else 0.
    pub(super) status: Var<'k, i32>,
}

impl<'k, T: Real> Cholesky<'_, 'k, T> {
    /// Replaces A below the diagonal by L, and the diagonal by the pivots.
    pub(super) fn factor(&self) {
        let Self { team, n, a, .. } = *self;
        team.steps(n, |j| {
            let pivot = a.re.get(j, j);
            let reciprocal = self.accept(j, pivot, pivot.sqrt());
            team.sums(
                [j + 1..n, team.range(0, j)],
                |i| a.get(i, j),
                |sum, i, p| sum.minus_product(a.get(i, p), a.get(j, p).conj()),
                |i, sum| {
                    let l = sum * reciprocal;
                    a.set(i, j, l);
                    // The next step can then start on its square root at once.
                    a.re.set(i, i, -l.square_added_to(-a.re.get(i, i)));
                },
            );
            team.sync();
        });
    }

    /// Takes the matrix as a factor that was stored.
    pub(super) fn adopt(&self) {
        self.team.steps(self.n, |j| {
            let root = self.a.re.get(j, j);
            self.accept(j, root, root);
        });
        self.team.sync();
    }

    /// Checks the `pivot` of step j, and keeps and returns the reciprocal of l_jj.
    fn accept(&self, j: Index<'k>, pivot: Value<'k, T>, root: Value<'k, T>) -> Value<'k, T> {
        let (k, status) = (self.team.k, self.status.get());
        let is_bad = !(pivot.gt(k.real::<T>(0.0)) & pivot.is_finite());
        self.status.set((is_bad & status.eq(0)).select(j + 1, status));
        let reciprocal = k.real::<T>(1.0) / root;
        self.team.once(|| self.reciprocals.set(j, reciprocal));
        reciprocal
    }

    /// Whether some pivot is at most 8 n ε times what was subtracted to get it, as in LU's test.
    pub(super) fn has_noisy_pivot(&self) -> Value<'k, bool> {
        let (Self { team, n, a, .. }, k) = (*self, self.team.k);
        let tolerance = n.cast::<T>() * power_of_two(k, 3 - T::FRACTION_BITS.cast_signed());
        let found = k.var(false);
        team.share(team.range(1, n), |i| {
            let subtracted = k.var(k.real::<T>(0.0));
            team.each(team.range(0, i), |p| {
                subtracted.set(a.get(i, p).square_added_to(subtracted.get()));
            });
            found.set(found.get() | a.re.get(i, i).le(tolerance * subtracted.get()));
        });
        team.any(found.get())
    }

    /// Makes the matrix L itself, with zeros above the diagonal.
    pub(super) fn complete(&self) {
        let Self { team, n, a, .. } = *self;
        team.sync();
        team.share(team.range(0, n), |i| {
            a.set(i, i, a.re.get(i, i).sqrt());
            team.each(i + 1..n, |j| a.set(i, j, team.k.real::<T>(0.0)));
        });
    }

    /// Replaces the column b by A⁻¹ b, and says whether that is finite.
    pub(super) fn substitute(&self, b: Entries<'k, T>) -> Value<'k, bool> {
        let Self { team, n, a, reciprocals, .. } = *self;
        let divide = |value, k| value * reciprocals.get(k);
        triangular::solve(team, (a, Triangle::Lower, n), divide, b);
        triangular::solve(team, (a.adjoint(), Triangle::Upper, n), divide, b);
        // Every other entry takes part in the first, so no infinity or NaN can miss it.
        b.get(0, 0).is_finite()
    }

    /// ln det A, which is -2 ln ∏ 1 / l_jj.
    pub(super) fn log_determinant(&self) -> Value<'k, T> {
        let (team, k) = (self.team, self.team.k);
        let (significand, exponent) = (k.var(k.real::<T>(1.0)), k.var(0));
        team.each(team.range(0, self.n), |j| {
            let product = Scientific::new(significand.get() * self.reciprocals.get(j));
            significand.set(product.significand);
            exponent.set(exponent.get() + product.exponent);
        });
        let product = Scientific { significand: significand.get(), exponent: exponent.get() };
        k.real::<T>(-2.0).fma(product.ln(), k.real::<T>(0.0))
    }
}

//! A tall or square matrix's way to its singular values: the reduction to a real upper bidiagonal
//! matrix (Golub and Van Loan, Algorithm 5.4.2), and Golub and Kahan's iteration (Algorithm 8.6.1).

use lanesolve_llvm::{Real, Value};

use super::basis::Basis;
use super::cubic::outlying_eigenvalue;
use super::diagonals::Diagonals;
use super::reflectors::Reflectors;
use super::rotation::Rotation;
use crate::matrix::Index;

/// Reduces the matrix of `left`. That of `right` is its adjoint.
pub(super) fn reduce<'k, T: Real>(
    [left, right]: [Reflectors<'_, 'k, T>; 2],
    Diagonals { team, n, d, e }: Diagonals<'_, 'k, T>,
) {
    team.once(|| e.set(0, team.k.real::<T>(0.0)));
    team.steps(n, |j| {
        let beta = left.eliminate(j, n);
        team.once(|| d.set(j, beta));
        team.k.when((j + 1).lt(n), || {
            let beta = right.eliminate(j, left.rows);
            team.once(|| e.set(j + 1, beta));
        });
    });
    team.sync();
}

/// Leaves the singular values on the diagonal, in any order and with any signs, and says whether
/// they converged.
pub(super) fn diagonalise<'k, T: Real>(
    diagonals: Diagonals<'_, 'k, T>,
    [u, v]: [Basis<'_, 'k, T>; 2],
    is_finite: Value<'k, bool>,
) -> Value<'k, bool> {
    let (noise, k) = (diagonals.noise(is_finite), diagonals.team.k);
    // Between equal values, a sweep's own rounding errors leave a coupling of about the noise.
    let [negligible, floor] = [2.0, 0.25].map(|factor| noise * k.real::<T>(factor));
    let it = Iteration { diagonals, u, v, negligible, floor };
    diagonals.deflate(
        negligible,
        |last, is_first_of_three, is_active| {
            let [root, less] = [(); 2].map(|()| k.var(k.real::<T>(0.0)));
            k.either(
                is_first_of_three,
                || less.set(-it.outlying_square()),
                || {
                    let shift = it.wilkinson_shift(last);
                    root.set(shift.root);
                    less.set(shift.less);
                },
            );
            it.sweep(last, Shift { root: root.get(), less: less.get() }, is_active);
        },
        |is_active| it.finish(is_active),
    )
}

struct Iteration<'a, 'k, T> {
    diagonals: Diagonals<'a, 'k, T>,
    u: Basis<'a, 'k, T>,
    v: Basis<'a, 'k, T>,
    negligible: Value<'k, T>,
    /// A sweep cannot pass a zero on the diagonal. The textbook clears that row by a sweep of another
    /// kind, which all the systems of a vector would wait for. Here the entry is raised to this
    /// instead, which is less than a rounding error.
    floor: Value<'k, T>,
}

/// The number `root`² - `less`. In this form it can be subtracted from a near square accurately.
#[derive(Clone, Copy)]
struct Shift<'k, T> {
    root: Value<'k, T>,
    less: Value<'k, T>,
}

impl<'k, T: Real> Iteration<'_, 'k, T> {
    fn raised(&self, entry: Value<'k, T>, condition: Value<'k, bool>) -> Value<'k, T> {
        (condition & entry.abs().lt(self.floor)).select(self.floor, entry)
    }

    /// The [`outlying_eigenvalue`] of Bᵀ B, for the first three rows.
    fn outlying_square(&self) -> Value<'k, T> {
        let Diagonals { d, e, .. } = self.diagonals;
        let diagonal = [0, 1, 2].map(|i| d.get(i).fma(d.get(i), e.get(i) * e.get(i)));
        outlying_eigenvalue(diagonal, [1, 2].map(|i| d.get(i - 1) * e.get(i)))
    }

    /// Wilkinson's shift for the 2 x 2 block of B Bᵀ that ends at `last`.
    fn wilkinson_shift(&self, last: Index<'k>) -> Shift<'k, T> {
        let (Diagonals { d, e, .. }, k) = (self.diagonals, last.builder());
        let (above, coupling) = (d.get(last - 1), e.get(last));
        let root = self.raised(d.get(last), k.constant(true));
        let half_gap = (above - root).fma(above + root, coupling * coupling) * k.real::<T>(0.5);
        let square = (root * coupling) * (root * coupling);
        let radius = half_gap.fma(half_gap, square).sqrt();
        let radius = half_gap.lt(k.real::<T>(0.0)).select(-radius, radius);
        Shift { root, less: square / (half_gap + radius) }
    }

    /// Chases a bulge down to row `last`. At a negligible coupling the chase ends, and a new one starts
    /// below it with the same shift.
    fn sweep(&self, last: Index<'k>, shift: Shift<'k, T>, is_active: Value<'k, bool>) {
        let (Diagonals { team, d, e, .. }, k) = (self.diagonals, last.builder());
        // d_i and e_i as they stand, and the last rotation from the left.
        let (top, is_chasing) = (k.var(d.get(0)), k.var(false));
        let [above, c, s] = [0.0, 1.0, 0.0].map(|it| k.var(k.real::<T>(it)));
        team.each(team.range(0, last), |i| {
            let (coupling, goes_on) = (e.get(i + 1), is_chasing.get());
            let turns = is_active & coupling.abs().gt(self.negligible);
            let (here, below) =
                (self.raised(top.get(), turns & !goes_on), self.raised(d.get(i + 1), turns));
            let shifted = (here - shift.root).fma(here + shift.root, shift.less);
            let pair =
                [goes_on.select(above.get(), shifted), goes_on.select(s.get(), here) * coupling];
            let right = Rotation::clearing(pair, turns);
            let [here, beside] = right.apply_to_reals([here, c.get() * coupling]);
            let left = Rotation::clearing([here, right.s * below], turns);
            let [beside, below] = left.apply_to_reals([beside, right.c * below]);
            self.diagonals.write(i, left.length, goes_on.select(right.length, above.get()));
            self.v.rotate(i, right);
            self.u.rotate(i, left);
            top.set(below);
            above.set(beside);
            is_chasing.set(turns);
            c.set(left.c);
            s.set(left.s);
        });
        self.diagonals.write(last, top.get(), above.get());
        team.sync();
    }

    /// The SVD of the first two rows. The right vector of the larger value is an eigenvector of Bᵀ B,
    /// and B times it is the left one, which no cancellation can spoil.
    fn finish(&self, is_active: Value<'k, bool>) {
        let (Diagonals { team, d, e, .. }, k) = (self.diagonals, self.diagonals.team.k);
        let ([first, second], zero) = ([0, 1].map(|i| k.constant(i)), k.real::<T>(0.0));
        let (f, g, h) = (d.get(0), e.get(1), d.get(1));
        let (half_gap, product) = ((f - h).fma(f + h, -(g * g)) * k.real::<T>(0.5), f * g);
        let major = half_gap.abs() + half_gap.fma(half_gap, product * product).sqrt();
        let is_swapped = half_gap.lt(zero);
        let [x, y] = [is_swapped.select(product, major), is_swapped.select(major, product)];
        let right = Rotation::clearing([x, y], is_active);
        let left = Rotation::clearing([f.fma(x, g * y), h * y], is_active);
        let larger = left.length * right.reciprocal;
        let smaller = f * h * right.length * left.reciprocal;
        self.diagonals.write(first, is_active.select(larger, f), zero);
        self.diagonals.write(second, is_active.select(smaller, h), zero);
        self.v.rotate(first, right);
        self.u.rotate(first, left);
        team.sync();
    }
}

//! A Hermitian matrix's way to its eigenvalues: the reduction to a real tridiagonal matrix (Golub
//! and Van Loan, Algorithm 8.3.1), and the QR iteration with explicit shifts (section 8.3.3).

use lanesolve_llvm::{Real, Value};

use super::basis::Basis;
use super::cubic::outlying_eigenvalue;
use super::diagonals::Diagonals;
use super::reflectors::Reflectors;
use super::rotation::Rotation;
use crate::entry::{Entries, Entry};
use crate::matrix::Index;

/// Reduces the matrix of `reflectors`, of which both triangles are there. `w` is room for a column.
pub(super) fn reduce<'k, T: Real>(
    reflectors: Reflectors<'_, 'k, T>,
    w: Entries<'k, T>,
    Diagonals { team, n, d, e }: Diagonals<'_, 'k, T>,
) {
    let (a, k) = (reflectors.vectors, team.k);
    let reflect_both_sides = |j, gamma: Entry<'k, T>| {
        let (rest, v) = (reflectors.span(j), |i| a.get(i, j));
        team.sums(
            [rest.clone(), rest.clone()],
            |_| a.zero(),
            |sum, i, c| sum.plus_product(a.get(i, c), v(c)),
            |i, sum| w.set(i, 0, sum * gamma),
        );
        team.sync();
        let along = a.zero().var();
        team.each(rest.clone(), |i| along.set(along.get().plus_product(w.get(i, 0).conj(), v(i))));
        let half = (along.get() * gamma).re * k.real::<T>(0.5);
        team.sync();
        team.share(rest.clone(), |i| w.set(i, 0, w.get(i, 0).minus_product(half.into(), v(i))));
        team.sync();
        team.share(rest.clone(), |i| {
            let (v_i, w_i) = (v(i), w.get(i, 0));
            team.each(rest.clone(), |c| {
                let entry = a.get(i, c).minus_product(v_i, w.get(c, 0).conj());
                a.set(i, c, entry.minus_product(w_i, v(c).conj()));
            });
        });
        team.sync();
    };
    team.once(|| e.set(0, k.real::<T>(0.0)));
    team.steps(n, |j| {
        team.once(|| d.set(j, a.re.get(j, j)));
        k.when((j + 1).lt(n), || {
            let (beta, gamma) = reflectors.make(j);
            team.once(|| e.set(j + 1, beta));
            k.when(reflectors.may_act(j), || reflect_both_sides(j, gamma));
        });
    });
    team.sync();
}

/// Leaves the eigenvalues on the diagonal, in any order, and says whether they converged.
pub(super) fn diagonalise<'k, T: Real>(
    diagonals: Diagonals<'_, 'k, T>,
    basis: Basis<'_, 'k, T>,
    is_finite: Value<'k, bool>,
) -> Value<'k, bool> {
    let (Diagonals { d, e, .. }, k) = (diagonals, diagonals.team.k);
    let it = Iteration { diagonals, basis, negligible: diagonals.noise(is_finite) };
    diagonals.deflate(
        it.negligible,
        |last, is_first_of_three, is_active| {
            let shift = k.var(k.real::<T>(0.0));
            k.either(
                is_first_of_three,
                || {
                    shift
                        .set(outlying_eigenvalue([0, 1, 2].map(|i| d.get(i)), [e.get(1), e.get(2)]))
                },
                || shift.set(it.wilkinson_shift(last)),
            );
            it.sweep(last, shift.get(), is_active);
        },
        |is_active| it.finish(is_active),
    )
}

struct Iteration<'a, 'k, T> {
    diagonals: Diagonals<'a, 'k, T>,
    basis: Basis<'a, 'k, T>,
    negligible: Value<'k, T>,
}

impl<'k, T: Real> Iteration<'_, 'k, T> {
    /// The eigenvalue of the 2 x 2 block that ends at `last` which is nearer to d_last.
    fn wilkinson_shift(&self, last: Index<'k>) -> Value<'k, T> {
        let (half_gap, radius) = self.block(last);
        self.diagonals.d.get(last) + half_gap - radius
    }

    /// Half the difference of that block's diagonal, and half that of its eigenvalues with the same sign.
    fn block(&self, last: Index<'k>) -> (Value<'k, T>, Value<'k, T>) {
        let (Diagonals { d, e, .. }, k) = (self.diagonals, last.builder());
        let half_gap = (d.get(last - 1) - d.get(last)) * k.real::<T>(0.5);
        let radius = half_gap.fma(half_gap, e.get(last) * e.get(last)).sqrt();
        (half_gap, half_gap.lt(k.real::<T>(0.0)).select(-radius, radius))
    }

    /// Factors T - shift = Q R, and replaces T by R Q + shift. At a negligible coupling the rotation
    /// is the identity, so a matrix that has split needs no other care.
    fn sweep(&self, last: Index<'k>, shift: Value<'k, T>, is_active: Value<'k, bool>) {
        let (Diagonals { team, d, e, .. }, k) = (self.diagonals, last.builder());
        // The diagonal entries of R and of the new T, as far as they are known, and the last rotation.
        let (pivot, top) = (k.var(d.get(0) - shift), k.var(d.get(0)));
        let [c, s, old] = [1.0, 0.0, 0.0].map(|it| k.var(k.real::<T>(it)));
        let new_coupling = |length| is_active.select(s.get() * length, old.get());
        team.each(team.range(0, last), |i| {
            let (below, coupling) = (d.get(i + 1), e.get(i + 1));
            let turns = is_active & coupling.abs().gt(self.negligible);
            let rotation = Rotation::clearing([pivot.get(), coupling], turns);
            let [beside, next] = rotation.apply_to_reals([c.get() * coupling, below - shift]);
            let moved = rotation.s * beside;
            self.diagonals.write(i, top.get() + moved, new_coupling(rotation.length));
            self.basis.rotate(i, rotation);
            pivot.set(next);
            top.set(below - moved);
            old.set(coupling);
            c.set(rotation.c);
            s.set(rotation.s);
        });
        self.diagonals.write(last, top.get(), new_coupling(pivot.get()));
        team.sync();
    }

    /// Jacobi's rotation of the first two rows (section 8.5.2).
    fn finish(&self, is_active: Value<'k, bool>) {
        let (Diagonals { team, d, e, .. }, k) = (self.diagonals, self.diagonals.team.k);
        let ([first, second], zero) = ([0, 1].map(|i| k.constant(i)), k.real::<T>(0.0));
        let ((half_gap, radius), coupling) = (self.block(second), e.get(1));
        let rotation = Rotation::clearing([half_gap + radius, coupling], is_active);
        let moved = is_active.select(coupling * coupling / (half_gap + radius), zero);
        let values = [d.get(0) + moved, d.get(1) - moved];
        self.diagonals.write(first, values[0], zero);
        self.diagonals.write(second, values[1], zero);
        self.basis.rotate(first, rotation);
        team.sync();
    }
}

//! Householder's reflectors H = I - γ v vᴴ, which clear the columns of a scaled matrix (Golub and
//! Van Loan, section 5.1). Each v stays in the column that it clears, and is not normalised.
//!
//! Those of the QR factorisation keep to LAPACK's storage, and to any range of numbers. These need
//! neither, which saves a division and a pass over the column, and they ignore the sign of a zero.

use std::ops::Range;

use lanesolve_llvm::{Real, Value};

use crate::arithmetic::power_of_two;
use crate::entry::{Entries, Entry};
use crate::matrix::Index;
use crate::team::Team;

/// A sequence of reflectors. That of column j acts on the rows from j + `offset` on.
#[derive(Clone, Copy)]
pub(super) struct Reflectors<'a, 'k, T> {
    pub(super) team: &'a Team<'k>,
    pub(super) vectors: Entries<'k, T>,
    pub(super) rows: Index<'k>,
    /// 0 or 1.
    pub(super) offset: i32,
    /// A column with each γ.
    pub(super) gammas: Entries<'k, T>,
}

impl<'k, T: Real> Reflectors<'_, 'k, T> {
    /// The rows that reflector j acts on.
    pub(super) fn span(&self, j: Index<'k>) -> Range<Index<'k>> {
        j + self.offset..self.rows
    }

    /// False if reflector j is sure to be the identity. A complex one of one row still turns its
    /// entry onto the real axis.
    pub(super) fn may_act(&self, j: Index<'k>) -> Value<'k, bool> {
        self.team.k.constant(self.vectors.is_complex()) | (self.span(j).start + 1).lt(self.rows)
    }

    /// Replaces column j by the reflector whose adjoint leaves only a real number β at its top.
    /// Returns β and γ, after a sync.
    pub(super) fn make(&self, j: Index<'k>) -> (Value<'k, T>, Entry<'k, T>) {
        let (Self { team, vectors, gammas, .. }, k) = (*self, self.team.k);
        let (Range { start, end }, zero, one) = (self.span(j), k.real(0.0), k.real::<T>(1.0));
        let head = vectors.get(start, j);
        let rest = k.var(head.im.map_or(zero, |im| im * im));
        team.each(start + 1..end, |i| rest.set(vectors.get(i, j).square_added_to(rest.get())));
        // Less than this is far below the matrix's rounding errors, and γ could overflow.
        let least = power_of_two(k, 2 * T::FRACTION_BITS.cast_signed() - T::MAX_EXPONENT);
        let acts = self.may_act(j) & rest.get().gt(least);

        let length = head.re.fma(head.re, rest.get()).sqrt();
        let beta = head.re.lt(zero).select(length, -length);
        let top = Entry { re: head.re - beta, ..head };
        let gamma = match top.im {
            None => (-one / (beta * top.re)).into(),
            Some(_) => top * (one / top.square_added_to(zero)) * (-one / beta),
        };
        let gamma = gamma.map(|part| acts.select(part, zero));
        team.sync();
        team.once(|| {
            vectors.set(start, j, top);
            gammas.set(j, 0, gamma);
        });
        team.sync();
        (acts.select(beta, head.re), gamma)
    }

    /// [Makes](Self::make) reflector j, applies its adjoint to the later of the matrix's `columns`,
    /// and returns β after a sync.
    pub(super) fn eliminate(&self, j: Index<'k>, columns: Index<'k>) -> Value<'k, T> {
        let (beta, gamma) = self.make(j);
        self.reflect(j, gamma.conj(), self.vectors, j + 1..columns);
        beta
    }

    /// Writes the first `columns` of the product of the first `count` reflectors to `q`, which may
    /// be the matrix that holds them (backward accumulation, section 5.1.6). It ends with a sync.
    pub(super) fn multiply_out(&self, count: Index<'k>, q: Entries<'k, T>, columns: Index<'k>) {
        let (Self { team, vectors, rows, offset, gammas }, k) = (*self, self.team.k);
        let identity = |i: Index<'k>, j| i.eq(j).select(k.real::<T>(1.0), k.real::<T>(0.0));
        team.share(count + offset..rows, |i| {
            team.each(count + offset..columns, |j| q.set(i, j, identity(i, j)));
        });
        team.each_descending(team.range(0, count), |j| {
            let (first, gamma) = (j + offset, gammas.get(j, 0));
            let weight = gamma * vectors.get(first, j).conj();
            team.share(first + 1..columns, |c| q.set(first, c, vectors.zero()));
            team.sync();
            self.reflect(j, gamma, q, first + 1..columns);
            team.share(self.span(j), |i| {
                let unit = Entry::from(identity(i, first));
                q.set(i, first, unit.minus_product(vectors.get(i, j), weight));
            });
            team.sync();
        });
        if offset == 1 {
            team.share(team.range(0, rows), |i| {
                q.set(i, 0, identity(i, k.constant(0)));
                q.set(0, i, identity(i, k.constant(0)));
            });
            team.sync();
        }
    }

    /// Whether an odd number of the first `count` real reflectors have the determinant -1.
    pub(super) fn is_odd(&self, count: Index<'k>) -> Value<'k, bool> {
        let (team, is_odd) = (self.team, self.team.k.var(false));
        team.each(team.range(0, count), |j| {
            let acts = self.gammas.re.get(j, 0).ne(team.k.real::<T>(0.0));
            is_odd.set(acts.select(!is_odd.get(), is_odd.get()));
        });
        is_odd.get()
    }

    /// Multiplies some columns of `target` by I - `gamma` v vᴴ, and syncs.
    fn reflect(
        &self,
        j: Index<'k>,
        gamma: Entry<'k, T>,
        target: Entries<'k, T>,
        columns: Range<Index<'k>>,
    ) {
        let Self { team, vectors, .. } = *self;
        team.sums(
            [columns, self.span(j)],
            |_| vectors.zero(),
            |sum, c, i| sum.plus_product(vectors.get(i, j).conj(), target.get(i, c)),
            |c, sum| {
                let weight = gamma * sum;
                team.each(self.span(j), |i| {
                    target.set(i, c, target.get(i, c).minus_product(vectors.get(i, j), weight));
                });
            },
        );
        team.sync();
    }
}

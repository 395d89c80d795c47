//! Substitution: P A = L U, so A x = b is L y = P b and U x = y, and the transposed system is
//! Uᵀ y = b, Lᵀ z = y and x = Pᵀ z. All four triangular solves are one sweep.

use lanesolve_llvm::{Real, Value};

use super::rows::displace;
use super::sweep::Direction;
use super::{Lu, Phase};
use crate::schedule::Loops;
use crate::{Index, Vector};

/// A system whose matrix holds its factors.
#[derive(Clone, Copy)]
pub struct Factors<'a, 'k, T: Real> {
    pub(super) lu: &'a Lu<'k, T>,
}

impl<'k, T: Real> Lu<'k, T> {
    /// Takes a [`matrix`](Self::matrix) that already holds LAPACK's factors, and their 1-based
    /// swaps. That of step k is from k to n; any other gives the status -1.
    pub fn adopt(&self, swaps: Vector<'k, i32>) -> Factors<'_, 'k, T> {
        self.adopt_pivots(swaps);
        self.sequenced()
    }

    /// Adopts factors, without preparing for substitution.
    pub(crate) fn adopt_pivots(&self, swaps: Vector<'k, i32>) {
        self.group.sync();
        self.status.set(0);
        let all_valid = self.builder().var(true);
        self.ascending(self.sweep_loops(), self.n, |k| {
            let swap = swaps.get(k);
            let is_valid = swap.gt(k) & swap.le(self.n);
            all_valid.set(all_valid.get() & is_valid);
            self.lead(|| self.pivots.set(k, (is_valid.select(swap, k + 1) - 1).cast::<T::Int>()));
            self.accept_pivot(k, self.matrix.get(k, k), |_| {});
            (self.interlude)(Phase::Factoring);
        });
        self.status.set(all_valid.get().select(self.status.get(), -1));
        self.group.sync();
    }

    /// The factors, for what needs no substitution.
    pub(crate) fn factors(&self) -> Factors<'_, 'k, T> {
        Factors { lu: self }
    }

    /// The factors, with the swaps turned into the order of the rows, so that each right-hand side
    /// is permuted in one pass. Registers cannot be indexed, and repeat the swaps instead.
    pub(crate) fn sequenced(&self) -> Factors<'_, 'k, T> {
        if let Some(lanes @ 2..) = self.group.lanes().known() {
            self.trace_rows(lanes);
        } else if !self.schedule.is_one_lane_in_registers() {
            self.each_row(|i| self.order.set(i, i.cast::<T::Int>()));
            self.group.sync();
            // In so short a column, a vector's lanes would keep waiting for each other's stores.
            let loops =
                if self.schedule.blocking.is_some() { self.sweep_loops() } else { Loops::ROLLED };
            self.lead(|| {
                loops.each(self.all(), |k| {
                    let selects =
                        if loops == Loops::UNROLLED { loops } else { self.schedule.selects };
                    self.order.set(
                        k,
                        displace(selects, &[self.order], k, self.pivots.get(k), k + 1..self.n)[0],
                    );
                    (self.interlude)(Phase::Factoring);
                });
            });
        }
        self.keep_factors();
        self.factors()
    }

    /// Solves U X = Y, spoiling Y, and returns the system's status.
    pub(super) fn back_substitute(&self, y: &[Vector<'k, T>], x: &[Vector<'k, T>]) -> Index<'k> {
        self.sweep(self.matrix, Direction::Up, y, Some(x));
        self.status_with(x)
    }

    /// The status, given solutions whose first component was computed last. Every other one has
    /// been multiplied into it, so it is finite only if they all are.
    fn status_with(&self, xs: &[Vector<'k, T>]) -> Index<'k> {
        let status = self.status.get();
        let is_finite =
            xs.iter().fold(self.builder().constant(true), |all, x| all & x.get(0).is_finite());
        (status.ne(0) | is_finite).select(status, -1)
    }

    /// Repeats the swap of step `k` on these columns.
    fn swap(&self, columns: &[Vector<'k, T>], k: Index<'k>) {
        self.exchange(columns, k, self.pivots.get(k).pinned_in_lane(), k + 1..self.n);
    }
}

impl<'k, T: Real> Factors<'_, 'k, T> {
    /// 0; or k if the first bad pivot, that of step k from 1, is zero; or -1 if it is not finite.
    pub fn status(self) -> Value<'k, i32> {
        self.lu.status.get()
    }

    /// Writes LAPACK's 1-based swaps, which the whole group sees afterwards.
    pub fn store_swaps(self, swaps: Vector<'k, i32>) {
        let lu = self.lu;
        lu.share(lu.sweep_loops(), lu.all(), |k| swaps.set(k, lu.pivots.get(k).cast::<i32>() + 1));
        lu.group.sync();
    }

    /// Replaces `b`, which the group shares, by the solution of A x = b. Returns
    /// [`status`](Self::status), or -1 if that is 0 and the solution is not finite. Unless it
    /// returns 0, `b` holds nothing of use.
    pub fn substitute(self, b: Vector<'k, T>) -> Value<'k, i32> {
        let k = self.lu.builder();
        self.substitute_abreast(&[b], (k.constant(false), k.constant(0)))
    }

    /// [`substitute`](Self::substitute) for Aᵀ x = b.
    pub fn substitute_transposed(self, b: Vector<'k, T>) -> Value<'k, i32> {
        let (lu, y) = (self.lu, self.lu.work.column(0));
        assert!(lu.kept.is_none(), "a lane keeps rows of the factors, not columns");
        lu.sweep(lu.matrix.transposed(), Direction::Down, &[b], Some(&[y]));
        lu.sweep(lu.matrix.transposed(), Direction::Up, &[y], None);
        let status = lu.status_with(&[y]);
        if lu.schedule.is_one_lane_in_registers() {
            lu.descending(Loops::UNROLLED, lu.n, |k| lu.swap(&[y], k));
            lu.each_row(|i| b.set(i, y.get(i)));
        } else {
            lu.each_row(|i| lu.with_origin(i, |origin| b.at(origin).store(y.get(i))));
        }
        lu.group.sync();
        status
    }

    /// [`substitute`](Self::substitute) for as many right-hand sides as the schedule solves abreast.
    /// If `is_identity`, they are not read: they are the columns of the identity from `first` on.
    pub(crate) fn substitute_abreast(
        self,
        bs: &[Vector<'k, T>],
        (is_identity, first): (Value<'k, bool>, Index<'k>),
    ) -> Value<'k, i32> {
        let (lu, k, ys) = (self.lu, self.lu.builder(), self.lu.work.columns(0..bs.len() as i32));
        let unit = |i, origin: Value<'k, T::Int>| {
            for (j, y) in (0..).zip(&ys) {
                y.set(
                    i,
                    origin.eq((first + j).cast::<T::Int>()).select(k.real(1.0), k.real::<T>(0.0)),
                );
            }
        };
        let copy = |i, origin: Value<'k, T::Int>| {
            ys.iter().zip(bs).for_each(|(y, b)| y.set(i, b.at(origin).load()));
        };
        lu.group.sync();
        if lu.schedule.is_one_lane_in_registers() {
            let each_row = |fill: &dyn Fn(_, _)| lu.each_row(|i| fill(i, i.cast()));
            k.either(is_identity, || each_row(&unit), || each_row(&copy));
            lu.ascending(Loops::UNROLLED, lu.n, |k| lu.swap(&ys, k));
        } else {
            let loops = if bs.len() == 1 { lu.sweep_loops() } else { Loops::ROLLED };
            k.either(
                is_identity,
                || lu.share(Loops::ROLLED, lu.all(), |i| unit(i, lu.order.get(i))),
                || lu.share(loops, lu.all(), |i| lu.with_origin(i, |origin| copy(i, origin))),
            );
        }
        lu.sweep(lu.matrix, Direction::Down, &ys, None);
        let status = lu.back_substitute(&ys, bs);
        lu.group.sync();
        status
    }
}

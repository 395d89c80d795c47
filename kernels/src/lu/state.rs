//! One system, with the arrays and the status that its factorisation fills.

use std::rc::Rc;

use lanesolve_llvm::{Builder, LaneGroup, Operand, Ptr, Real, Value, Var};

use crate::arithmetic::{Divisor, Pivot};
use crate::matrix::{Index, Matrix, Vector};
use crate::schedule::Schedule;
use crate::tile::{Permutation, Tile};

/// The LU factorisation of one n x n system by a lane group.
///
/// Every member must make the same calls. Factoring and substituting start and end with the
/// group's barrier, so any member may write the inputs and read the results. The
/// calls of a supplied barrier depend on n and the schedule, never on the data.
pub struct Lu<'k, T: Real> {
    pub(super) tile: Rc<Tile<'k, T>>,
    pub(super) permutation: Permutation<'k, T>,
    /// Row k holds the scale and the reciprocal of pivot k.
    divisors: Matrix<'k, T>,
    /// A column of n elements for each right-hand side that is interleaved.
    pub(super) work: Matrix<'k, T>,
    /// See [`Factors::status`].
    pub(super) status: Var<'k, i32>,
    /// Whether [`solve`](Self::solve) may use the column after the matrix.
    pub(super) has_extra_column: bool,
}

/// A system whose matrix holds its factors.
#[derive(Clone, Copy)]
pub struct Factors<'a, 'k, T: Real> {
    pub(super) lu: &'a Lu<'k, T>,
}

impl<'k, T: Real> Lu<'k, T> {
    /// The elements of scratch for each row: two of `divisors`, two of `permutation` and one of `work`.
    pub(crate) const SCRATCH_PER_ROW: u32 = 5;

    /// The elements of scratch that [`shared`](Self::shared) needs for orders up to `n`.
    pub const fn scratch_len(n: u32) -> u32 {
        n * Self::SCRATCH_PER_ROW
    }

    /// A system that this lane solves alone, in a private matrix.
    ///
    /// # Panics
    ///
    /// If the schedule needs several lanes or does not hold a known `n`, or if the target's private
    /// memory does not hold the matrix.
    #[track_caller]
    pub fn alone(k: &'k Builder, schedule: Schedule, n: impl Operand<'k, i32>) -> Self {
        let lu = Self::with_private_arrays(Tile::private(schedule, n.value(k)));
        Self { has_extra_column: schedule.is_lane_registers(), ..lu }
    }

    /// A system whose `matrix` and `scratch` the lanes of `group` share. A run-time `n` must be
    /// from 1 to the schedule's capacity, and a group of run-time size must hold n rows. The rows
    /// of a schedule in registers must have room for its capacity.
    ///
    /// # Panics
    ///
    /// If the group is too small for the schedule, or the schedule does not hold a known `n`.
    #[track_caller]
    pub fn shared(
        group: LaneGroup<'k>,
        schedule: Schedule,
        n: impl Operand<'k, i32>,
        matrix: Matrix<'k, T>,
        mut scratch: Ptr<'k, T>,
    ) -> Self {
        let n = n.value(scratch.builder());
        Self::new(Rc::new(Tile::new(group, schedule, n, matrix)), |per_row| {
            let rest = scratch.at(n * per_row.cast_signed());
            std::mem::replace(&mut scratch, rest)
        })
    }

    /// `array(m)` must give the group an array of m elements for each row.
    pub(super) fn new(tile: Rc<Tile<'k, T>>, mut array: impl FnMut(u32) -> Ptr<'k, T>) -> Self {
        let divisors = Matrix::new(array(2), 2, 1);
        let [swaps, sources] = [(); 2].map(|()| Vector::new(array(1).cast(), 1));
        let interleave = tile.schedule.interleave();
        let work = Matrix::new(array(interleave.cast_unsigned()), interleave, 1);
        let (permutation, status) = (Permutation { swaps, sources }, tile.builder().var(0));
        Self { tile, permutation, divisors, work, status, has_extra_column: false }
    }

    /// Each lane has arrays of its own. A group can factor with those, but cannot substitute.
    pub(super) fn with_private_arrays(tile: Tile<'k, T>) -> Self {
        let (builder, capacity) = (tile.builder(), tile.schedule.capacity.cast_unsigned());
        Self::new(Rc::new(tile), |per_row| builder.private(per_row * capacity))
    }

    /// A before it is factored, and then L and U, packed as in LAPACK.
    pub fn matrix(&self) -> Matrix<'k, T> {
        self.tile.matrix
    }

    /// The lanes that solve the system.
    pub fn group(&self) -> &LaneGroup<'k> {
        &self.tile.group
    }

    /// Passes each row's number to one member: t, t + lanes, and so on to lane t. It has no barrier.
    pub fn each_row(&self, body: impl Fn(Value<'k, i32>)) {
        self.tile.each_row(body);
    }

    /// Records a status, unless an earlier one has been recorded.
    pub(super) fn fail(&self, status: Index<'k>) {
        self.status.set(self.status.get().eq(0).select(status, self.status.get()));
    }

    /// [Tests](Self::test_pivot) the pivot of step `k`, which every lane has, and stores its divisor.
    pub(super) fn accept_pivot(
        &self,
        k: Index<'k>,
        pivot: impl Into<Pivot<'k, T>>,
    ) -> Divisor<'k, T> {
        let divisor = self.test_pivot(k, pivot.into());
        self.tile.in_leader(|| self.store_divisor(k, divisor));
        divisor
    }

    /// Prepares the pivot of step `k` for division, and fails the system if it is zero or not finite.
    pub(super) fn test_pivot(&self, k: Index<'k>, pivot: Pivot<'k, T>) -> Divisor<'k, T> {
        Divisor::new(pivot, || {
            let is_zero = pivot.value.eq(self.tile.builder().real(0.0));
            self.fail(is_zero.select(k + 1, pivot.value.is_finite().select(0, -1)));
        })
    }

    pub(super) fn store_divisor(&self, k: Index<'k>, divisor: Divisor<'k, T>) {
        self.divisors.set(k, 0, divisor.scale);
        self.divisors.set(k, 1, divisor.reciprocal);
    }

    /// The pivot of step `k`, once it has been accepted.
    pub(super) fn divisor(&self, k: Index<'k>) -> Divisor<'k, T> {
        Divisor::from_parts(self.divisors.get(k, 0), self.divisors.get(k, 1))
    }

    /// `value` for a regular system, `singular` for a singular one, and otherwise NaN.
    pub(super) fn or_failed(&self, value: Value<'k, T>, singular: f64) -> Value<'k, T> {
        let (builder, status) = (self.tile.builder(), self.status.get());
        status
            .eq(0)
            .select(value, status.gt(0).select(builder.real(singular), builder.real(f64::NAN)))
    }

    /// Prepares a matrix that holds its factors for substitution.
    pub(super) fn prepare_factors(&self) -> Factors<'_, 'k, T> {
        self.permutation.prepare(&self.tile);
        self.tile.hold_factors();
        Factors { lu: self }
    }
}

impl<'k, T: Real> Factors<'_, 'k, T> {
    /// 0 if every pivot is finite and not zero. Otherwise the first bad pivot decides: if it is
    /// zero, the number of its step, from 1; and if it is not finite, -1.
    pub fn status(self) -> Value<'k, i32> {
        self.lu.status.get()
    }

    /// Writes LAPACK's 1-based swaps, which the whole group sees afterwards.
    pub fn store_swaps(self, swaps: Vector<'k, i32>) {
        let lu = self.lu;
        lu.each_row(|k| swaps.set(k, lu.permutation.swaps.get(k).cast::<i32>() + 1));
        lu.group().sync();
    }
}

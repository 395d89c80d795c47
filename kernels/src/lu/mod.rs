//! One system, and the lanes that solve it.
//!
//! The sequence of barriers depends on n and the schedule, never on the data.

mod arithmetic;
mod blocked;
mod condition;
mod determinant;
mod factor;
mod kept;
mod panel;
mod permute;
mod pivot;
mod rows;
mod substitute;
mod sweep;

use std::ops::Range;
use std::rc::Rc;

pub(crate) use condition::Norm;
use kept::Kept;
use lanesolve_llvm::{Builder, LaneGroup, Operand, Ptr, Real, Value, Var};
pub use substitute::Factors;

use crate::schedule::{Loops, Storage};
use crate::{Index, Matrix, Schedule, Vector};

/// The LU factorisation of one n x n system by a lane group.
///
/// Every member must make the same calls. Factoring and substituting start with the group's barrier
/// and publish what they write, so any member may write the inputs and read the results.
pub struct Lu<'k, T: Real> {
    group: LaneGroup<'k>,
    schedule: Schedule,
    n: Index<'k>,
    matrix: Matrix<'k, T>,
    /// The position that step k exchanged with position k.
    pivots: Vector<'k, T::Int>,
    /// Row k holds the scale and the reciprocal of pivot k.
    divisors: Matrix<'k, T>,
    /// The original row that is now at each position.
    order: Vector<'k, T::Int>,
    /// A column for each right-hand side that is solved abreast.
    work: Matrix<'k, T>,
    /// This lane's rows of the factors, if the schedule keeps them.
    kept: Option<Kept<'k, T>>,
    status: Var<'k, i32>,
    interlude: Interlude<'k>,
}

/// Other work, to be spread through the solver's own.
pub(crate) type Interlude<'k> = Rc<dyn Fn(Phase) + 'k>;

/// Where an [`Interlude`] is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// At each step and each strip of a factorisation, and each step of following its swaps.
    Factoring,
    /// At each step, or each panel of steps, of a triangular solve.
    Sweeping,
    /// At each row of a matrix that comes on chip, if that is done in a loop.
    Loading,
    /// Likewise, on the way back.
    Storing,
}

/// Triangular solves are short, and unroll for a known n up to this even where elimination loops.
const UNROLLED_SWEEP: i32 = 16;

impl<'k, T: Real> Lu<'k, T> {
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
        let capacity = schedule.capacity;
        let matrix = Matrix::new(k.private((capacity * (capacity + 1)) as u32), 1, capacity);
        Self::new(LaneGroup::solo(k), schedule, n.value(k), matrix, |per_row| {
            k.private(per_row * capacity as u32)
        })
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
        Self::new(group, schedule, n, matrix, |per_row| {
            let rest = scratch.at(n * per_row.cast_signed());
            std::mem::replace(&mut scratch, rest)
        })
    }

    /// `take(m)` gives the group an array of m elements per row.
    #[track_caller]
    pub(crate) fn new(
        group: LaneGroup<'k>,
        schedule: Schedule,
        n: Index<'k>,
        matrix: Matrix<'k, T>,
        mut take: impl FnMut(u32) -> Ptr<'k, T>,
    ) -> Self {
        let Schedule { capacity, rows_per_lane, .. } = schedule;
        if let Some(n) = n.known() {
            assert!(
                (1..=capacity).contains(&n),
                "this schedule holds 1 to {capacity} rows, not {n}"
            );
        }
        if let Some(lanes) = group.lanes().known() {
            let rows = n.known().unwrap_or(capacity);
            assert!(
                lanes * rows_per_lane >= rows,
                "{lanes} lanes of {rows_per_lane} rows each cannot hold {rows} rows"
            );
        }
        if schedule.is_one_lane_in_registers() {
            assert!(
                n.known().is_some(),
                "one lane's registers need a known n; use Schedule::in_memory"
            );
            assert!(
                group.lanes().known() == Some(1),
                "this schedule is for one lane; lower rows_per_lane"
            );
        }
        Self {
            divisors: Matrix::new(take(2), 2, 1),
            pivots: Vector::new(take(1).cast(), 1),
            order: Vector::new(take(1).cast(), 1),
            work: Matrix::new(take(schedule.abreast.cast_unsigned()), schedule.abreast, 1),
            kept: schedule.keeps_factors.then(|| Kept::new(n.builder(), schedule)),
            interlude: Rc::new(|_| {}),
            status: n.builder().var(0),
            group,
            schedule,
            n,
            matrix,
        }
    }

    pub(crate) fn with_interlude(self, interlude: Interlude<'k>) -> Self {
        Self { interlude, ..self }
    }

    /// A before it is factored, and then L and U, packed as in LAPACK.
    pub fn matrix(&self) -> Matrix<'k, T> {
        self.matrix
    }

    /// The lanes that solve the system.
    pub fn group(&self) -> &LaneGroup<'k> {
        &self.group
    }

    /// Passes each row's number to one member: t, t + lanes, and so on to lane t. It has no barrier.
    pub fn each_row(&self, body: impl Fn(Value<'k, i32>)) {
        self.share(self.sweep_loops(), self.all(), body);
    }

    /// Makes `vector` column `j` of `diagonal` times the identity.
    pub(crate) fn set_unit(&self, vector: Vector<'k, T>, j: Index<'k>, diagonal: Value<'k, T>) {
        self.each_row(|i| vector.set(i, i.eq(j).select(diagonal, self.builder().real(0.0))));
    }

    /// Runs `body` in one member.
    pub(crate) fn lead(&self, body: impl FnOnce()) {
        self.builder().when(self.group.rank().eq(0), body);
    }

    fn builder(&self) -> &'k Builder {
        self.n.builder()
    }

    fn all(&self) -> Range<Index<'k>> {
        self.builder().constant(0)..self.n
    }

    fn fail(&self, status: Index<'k>) {
        self.status.set(self.status.get().eq(0).select(status, self.status.get()));
    }

    fn sweep_loops(&self) -> Loops {
        match self.n.known() {
            Some(..=UNROLLED_SWEEP) => Loops::UNROLLED,
            _ if self.schedule.is_one_lane_in_registers() => Loops::UNROLLED,
            _ => Loops::ROLLED,
        }
    }

    /// Deals a range out to the members.
    fn share(&self, loops: Loops, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        let (k, rank, lanes) = (self.builder(), self.group.rank(), self.group.lanes());
        match lanes.known().and_then(|lanes| Some((loops.unrolls(&range, lanes)?, lanes))) {
            Some((range, lanes)) => range.clone().step_by(lanes as usize).for_each(|first| {
                let is_inside = k.constant(first + lanes <= range.end) | rank.lt(range.end - first);
                k.when(is_inside, || body(rank + first));
            }),
            None => k.repeat(range.start + rank, range.end, lanes, body),
        }
    }

    /// Takes the steps 0, 1, ..., `count - 1`.
    fn ascending(&self, loops: Loops, count: Index<'k>, step: impl Fn(Index<'k>)) {
        let k = self.builder();
        if loops == Loops::UNROLLED && self.schedule.storage == Storage::Registers {
            // Registers need known indices, even where the count is not known.
            return (0..self.schedule.capacity)
                .for_each(|i| k.when(count.gt(i), || step(k.constant(i))));
        }
        loops.each(k.constant(0)..count, step);
    }

    /// Takes the steps `count - 1`, ..., 1, 0.
    fn descending(&self, loops: Loops, count: Index<'k>, step: impl Fn(Index<'k>)) {
        loops.each(self.builder().constant(0)..count, |i| step(count - 1 - i));
    }
}

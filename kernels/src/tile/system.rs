//! The state of a tile, and the loops that deal its rows to the lanes.

use std::ops::Range;
use std::rc::Rc;

use lanesolve_llvm::internals::lockstep_group;
use lanesolve_llvm::{Builder, LaneGroup, Real, Value, Var};

use crate::loops::Loops;
use crate::matrix::{Index, Matrix, Vector};
use crate::schedule::{Kind, Schedule, UNROLLED_SWEEP};

/// The widest access of a GPU's lane.
pub(crate) const WIDE_BYTES: u32 = 16;

/// Fetches a little more of a later block's data into a CPU's cache, each time that it is called.
pub(crate) type Prefetch<'k> = Rc<dyn Fn(Phase) + 'k>;

/// The places at which a [`Prefetch`] is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Each step and each strip of a factorisation, and each step of a pass over its swaps.
    Factoring,
    /// Each step, or each panel of steps, of a triangular solve.
    Sweeping,
    /// Each row of a matrix that is loaded in a loop.
    Loading,
    /// Each row of a matrix that is stored in a loop.
    Storing,
}

/// An n x n matrix on chip, the lanes that share it, and their schedule.
pub(crate) struct Tile<'k, T> {
    pub(crate) group: LaneGroup<'k>,
    pub(crate) schedule: Schedule,
    pub(crate) n: Index<'k>,
    pub(crate) matrix: Matrix<'k, T>,
    /// A group permutes a vector in passes, each of which reads this many consecutive elements.
    /// That bounds the conflicts in a GPU's shared memory, whatever the pivots are.
    pub(crate) gather_window: i32,
    pub(crate) prefetch: Prefetch<'k>,
    /// On a GPU: whether the matrix was loaded as its transpose, because it came by columns. A tile
    /// that takes the matrix into registers turns it back on the way, and clears this.
    pub(crate) lies_transposed: Option<Var<'k, bool>>,
    /// On a GPU: whether the matrix is in global memory, since shared memory cannot hold it.
    pub(crate) lies_in_scratch: bool,
    /// On a CPU: whether every lane of the vector has the same system.
    pub(crate) has_one_system: Value<'k, bool>,
    /// This lane's rows of the factors, if the schedule holds them in registers.
    pub(super) held: Vec<Vector<'k, T>>,
}

impl<'k, T: Real> Tile<'k, T> {
    /// Panics if the group is too small for the schedule, or the schedule does not hold `n`.
    #[track_caller]
    pub(crate) fn new(
        group: LaneGroup<'k>,
        schedule: Schedule,
        n: Index<'k>,
        matrix: Matrix<'k, T>,
    ) -> Self {
        let (k, capacity, rows_per_lane) =
            (n.builder(), schedule.capacity, schedule.rows_per_lane());
        let rows = n.known().unwrap_or(capacity);
        assert!(
            (1..=capacity).contains(&rows),
            "this schedule holds 1 to {capacity} rows, not {rows}"
        );
        if let Some(lanes) = group.lanes().known() {
            assert!(
                lanes * rows_per_lane >= rows,
                "{lanes} lanes of {rows_per_lane} rows each cannot hold {rows} rows"
            );
        }
        if schedule.is_lane_registers() {
            assert!(
                n.known().is_some(),
                "one lane's registers need a known n; use Schedule::in_memory"
            );
            assert!(
                group.lanes().known() == Some(1),
                "this schedule is for one lane; lower rows_per_lane"
            );
        }
        let slots = if schedule.holds_factors() { rows_per_lane } else { 0 };
        let held = (0..slots).map(|_| Vector::new(k.private(capacity as u32), 1)).collect();
        Self {
            group,
            schedule,
            n,
            matrix,
            gather_window: capacity,
            prefetch: Rc::new(|_| {}),
            lies_transposed: None,
            lies_in_scratch: false,
            has_one_system: k.constant(false),
            held,
        }
    }

    /// A tile that this lane works on alone, in a private matrix.
    #[track_caller]
    pub(crate) fn private(schedule: Schedule, n: Index<'k>) -> Self {
        let (k, capacity) = (n.builder(), schedule.capacity);
        let matrix = Matrix::new(k.private((capacity * (capacity + 1)) as u32), 1, capacity);
        Self::new(LaneGroup::solo(k), schedule, n, matrix)
    }

    pub(crate) fn builder(&self) -> &'k Builder {
        self.n.builder()
    }

    /// The numbers of the rows, and of the columns.
    pub(crate) fn all(&self) -> Range<Index<'k>> {
        self.builder().constant(0)..self.n
    }

    /// The column after the matrix, in which an elimination can carry a right-hand side along.
    pub(crate) fn extra_column(&self) -> Index<'k> {
        if self.schedule.is_in_registers() {
            self.builder().constant(self.schedule.capacity)
        } else {
            self.n
        }
    }

    /// The value of [`lies_transposed`](Self::lies_transposed), which is false where there is none.
    pub(crate) fn is_transposed(&self) -> Value<'k, bool> {
        self.lies_transposed.map_or(self.builder().constant(false), Var::get)
    }

    /// Whether it is on a GPU, and is known to have all of its schedule's several lanes.
    pub(super) fn is_whole_gpu_group(&self) -> bool {
        let lanes = self.schedule.lanes().cast_signed();
        let is_gpu = self.builder().target().warp_lanes().is_some();
        is_gpu && lanes > 1 && self.group.lanes().known() == Some(lanes)
    }

    /// Runs `body` in one lane of the group.
    pub(crate) fn in_leader(&self, body: impl FnOnce()) {
        self.builder().when(self.group.rank().eq(0), body);
    }

    /// The lanes that take the last steps: all of the schedule's, or the first warp of a block
    /// whose window slides.
    pub(super) fn last_lanes(&self) -> i32 {
        match (self.schedule.kind, self.builder().target().warp_lanes()) {
            (Kind::GroupSliding { lanes, .. }, Some(warp)) => lanes.min(warp.cast_signed()),
            _ => self.schedule.lanes().cast_signed(),
        }
    }

    pub(super) fn sheds_warps(&self) -> bool {
        self.last_lanes().cast_unsigned() < self.schedule.lanes()
    }

    /// Runs `body` in the [last lanes](Self::last_lanes), with their tile. It has no barrier.
    pub(super) fn in_last_lanes(&self, body: impl FnOnce(&Self)) {
        let (k, lanes) = (self.builder(), self.last_lanes());
        if !self.sheds_warps() {
            return body(self);
        }
        let rows_per_lane = (self.schedule.capacity + lanes - 1) / lanes;
        let kind =
            Kind::GroupSliding { lanes, rows_per_lane, pivot_row: self.schedule.pivot_row() };
        let schedule = Schedule { kind, ..self.schedule };
        let warp =
            Self::new(lockstep_group(k, lanes.cast_unsigned()), schedule, self.n, self.matrix);
        // The broadcast shows the compilers that a warp takes this branch as a whole.
        k.when(warp.group.broadcast(self.group.rank(), 0).eq(0), || body(&warp));
    }

    /// Passes each row's number to one lane. It has no barrier.
    pub(crate) fn each_row(&self, body: impl Fn(Index<'k>)) {
        self.share(self.short_loops(), self.all(), body);
    }

    /// Entry (i, i), for a row that [`each_row`](Self::each_row) has passed to this lane.
    pub(crate) fn diagonal(&self, i: Index<'k>) -> Value<'k, T> {
        let (k, lanes) = (self.builder(), self.group.lanes());
        if self.lies_in_scratch || !self.is_whole_gpu_group() {
            return self.matrix.get(i, i);
        }
        // A pitch that spreads a column over the banks of shared memory may put the whole diagonal
        // in one. So the lanes read each entry together, and one keeps it.
        let (own, first) = (k.var(k.real::<T>(0.0)), i - self.group.rank());
        k.repeat(first, self.n.min(first + lanes), 1, |j| {
            own.set(j.eq(i).select(self.matrix.get(j, j), own.get()));
        });
        own.get()
    }

    /// How loops with a short body unroll, such as those of a triangular solve.
    pub(crate) fn short_loops(&self) -> Loops {
        let is_short = self.n.known().is_some_and(|n| n <= UNROLLED_SWEEP);
        if is_short || self.schedule.is_lane_registers() { Loops::UNROLLED } else { Loops::ROLLED }
    }

    /// Whether a sweep's one column is short, and so is better in registers than beside a matrix in a
    /// CPU's cache. There LLVM would store each of its updates.
    pub(crate) fn holds_column(&self) -> bool {
        matches!(self.schedule.kind, Kind::LanePanels(_)) && !self.schedule.sweeps_in_panels()
    }

    /// `column`, or a copy of it if the tile [holds it](Self::holds_column).
    pub(crate) fn hold_column(&self, column: Vector<'k, T>) -> Vector<'k, T> {
        if !self.holds_column() {
            return column;
        }
        let copy = Vector::new(self.builder().private(self.schedule.capacity as u32), 1);
        self.each_row(|i| copy.set(i, column.get(i)));
        copy
    }

    /// How loops unroll that must be small: only where the matrix itself is in registers.
    pub(crate) fn compact_loops(&self) -> Loops {
        if self.schedule.is_lane_registers() { Loops::UNROLLED } else { Loops::ROLLED }
    }

    /// Deals a range out to the lanes: lane t gets its elements t, t + lanes, and so on.
    pub(crate) fn share(&self, loops: Loops, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        let (k, rank, lanes) = (self.builder(), self.group.rank(), self.group.lanes());
        match lanes.known().and_then(|lanes| Some((loops.unrolls(&range, lanes)?, lanes))) {
            Some((range, lanes)) => range.clone().step_by(lanes as usize).for_each(|first| {
                let is_inside = k.constant(first + lanes <= range.end) | rank.lt(range.end - first);
                k.when(is_inside, || body(rank + first));
            }),
            None => k.repeat(range.start + rank, range.end, lanes, body),
        }
    }

    /// The [gather window](Self::gather_window) for the matrix. Global memory has no banks.
    pub(super) fn matrix_window(&self) -> i32 {
        if self.lies_in_scratch { self.schedule.capacity } else { self.gather_window }
    }

    /// Makes a pass for each `window` consecutive rows, and runs `body` in the one that holds `row`.
    pub(super) fn in_window(&self, window: i32, row: Index<'k>, body: impl FnOnce()) {
        if window >= self.schedule.capacity {
            return body();
        }
        let k = self.builder();
        k.repeat(0, self.n, window, |first| {
            k.when((row - first).cast::<u32>().lt(window.cast_unsigned()), body);
        });
    }

    /// Takes the steps 0, 1, ..., `count - 1`, in every lane.
    pub(crate) fn ascending(&self, loops: Loops, count: Index<'k>, step: impl Fn(Index<'k>)) {
        let k = self.builder();
        if loops == Loops::UNROLLED && self.schedule.is_in_registers() {
            // Registers need known indices, even where the count is not known.
            return (0..self.schedule.capacity)
                .for_each(|i| k.when(count.gt(i), || step(k.constant(i))));
        }
        loops.each(k.constant(0)..count, step);
    }

    /// Takes the steps n - 1, ..., 1, 0, in every lane.
    pub(super) fn descending(&self, loops: Loops, step: impl Fn(Index<'k>)) {
        loops.each(self.all(), |i| step(self.n - 1 - i));
    }

    /// The row that this lane takes into one of its slots of registers. It may lie beyond n.
    pub(super) fn row_in(&self, slot: i32) -> Index<'k> {
        self.group.rank() + self.group.lanes() * slot
    }
}

//! Fetching a later block's systems into a CPU's cache, a few lines at a time, so that memory works
//! while the factorisation does.
//!
//! Packed systems are walked in the order of memory. A struct of arrays has a stream per entry,
//! too many for the CPU to foresee; each block takes a share of the entries, and fetches enough of
//! each for all the blocks that take turns.

use lanesolve_llvm::{Number, Ptr, Var};

use super::view::{Offset, View};
use crate::{Index, Schedule};

const LINE_BYTES: i64 = 64;
/// How far beyond the next block packed systems are fetched.
const AHEAD_BYTES: i64 = 2048;
/// Up to this many entries, a struct of arrays is fetched as it is moved.
const FEW_STREAMS: i32 = 32;

/// Whether a [`Walk`] fetches a struct of arrays of this size.
pub(super) fn walks_across([rows, columns]: [Index<'_>; 2]) -> bool {
    columns.known() != Some(1)
        && (rows * columns).known().is_none_or(|entries| entries > FEW_STREAMS)
}

/// Runs of cache lines, at a constant distance.
pub(super) struct Walk<'k, T> {
    start: Ptr<'k, T>,
    lines: i64,
    step: Offset<'k>,
    cursor: Var<'k, i64>,
    /// Needed only if the systems may be smaller than the schedule's largest.
    end: Option<Offset<'k>>,
}

impl<'k, T: Number> Walk<'k, T> {
    const LINE: i64 = LINE_BYTES / size_of::<T>() as i64;

    /// The walk of the block that starts at system `first`, to be spread over a factorisation.
    pub(super) fn new(
        schedule: Schedule,
        view: View<'k, T>,
        first: Offset<'k>,
        size: [Index<'k>; 2],
    ) -> Self {
        let (k, [rows, columns]) = (first.builder(), size);
        let (lanes, entries) = (i64::from(k.block_lanes()), (rows * columns).cast::<i64>());
        let most =
            lanes * i64::from(schedule.capacity * columns.known().unwrap_or(schedule.capacity));
        let lines = (most - 1) / (Self::LINE * i64::from(schedule.interludes())) + 1;
        let run = lines * Self::LINE;

        // Any other view keeps asking for its start, which costs nothing.
        let is_packed =
            view.system.eq(entries) | (!view.is_untiled() & (view.tile >> view.shift).eq(entries));
        let blocks_ahead =
            1 + AHEAD_BYTES / (lanes * i64::from(schedule.capacity.pow(2)) * size_of::<T>() as i64);
        let mut start = (first + blocks_ahead * lanes) * is_packed.select(entries, 0);
        let (mut step, mut is_useful) = (k.constant(run), is_packed);
        if walks_across(size) {
            let (is_across, stream) = (
                view.is_untiled() & view.system.eq(1),
                columns.eq(1).select(view.row, view.row.min(view.column)),
            );
            let (blocks, run) = (run / lanes, run.cast_unsigned());
            let into_run = (first.cast::<u64>() % run).cast::<i64>();
            let first_entry = into_run / lanes * ((entries + (blocks - 1)) / blocks);
            start = is_across.select(first - into_run + step + first_entry * stream, start);
            step = is_across.select(stream, step);
            is_useful = is_useful | is_across;
        }
        let end = entries
            .known()
            .is_none()
            .then(|| is_useful.select((entries * lanes + (run - 1)) / run * step, 0));
        Self { start: view.data.at(start), lines, step, cursor: k.uniform_var(0), end }
    }

    pub(super) fn advance(&self) {
        let cursor = self.cursor.get();
        (0..self.lines).for_each(|line| self.start.at(cursor).at(line * Self::LINE).prefetch());
        // A branch here would cut the steps of an unrolled factorisation apart.
        self.cursor.set(self.end.map_or(cursor + self.step, |end| end.min(cursor + self.step)));
    }
}

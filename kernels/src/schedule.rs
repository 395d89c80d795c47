//! Schedules: where a system's rows live and when they are touched. No schedule changes a bit of
//! the result.

use std::ops::Range;

use crate::{Index, MAX_N};

/// How [`Lu`](crate::Lu) lays a system over lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The least and the greatest order.
    pub(crate) least: i32,
    pub(crate) capacity: i32,
    pub(crate) rows_per_lane: i32,
    pub(crate) storage: Storage,
    pub(crate) blocking: Option<Blocking>,
    pub(crate) loops: Loops,
    /// An exchange with one of this few rows selects from them all, instead of indexing one.
    pub(crate) selects: Loops,
    /// The right-hand sides that are solved together, each filling the others' waits.
    pub(crate) abreast: i32,
    /// A group permutes a right-hand side in turns, each for this many consecutive original rows.
    /// That bounds its bank conflicts, which would otherwise depend on the pivots.
    pub(crate) window: i32,
    /// A group in registers takes its factors back into them, and substitutes from there. It then
    /// solves only A x = b.
    pub(crate) keeps_factors: bool,
    /// The packed right-hand sides that a GPU block has room for at every order. It is odd.
    pub(crate) columns: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// Every index is known during generation.
    Registers,
    Memory,
}

/// Delays a lane's updates, so that each entry is loaded once for several steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Blocking {
    /// The steps that are applied together.
    pub(crate) panel: i32,
    /// The columns that they are applied to together. `panel * strip` entries stay in registers.
    pub(crate) strip: i32,
    /// For matrices beyond the cache: the steps, a multiple of `panel`, that a strip takes before
    /// the next strip is touched.
    pub(crate) slab: Option<i32>,
    /// The most rows, at least `panel`, that are finished without panels.
    pub(crate) tail: i32,
}

impl Blocking {
    /// The panels that come before the tail.
    pub(crate) fn panels(self, n: Index<'_>) -> Index<'_> {
        ((n - self.tail).max(0) + (self.panel - 1)) / self.panel
    }
}

impl Schedule {
    /// For systems of up to `capacity` rows, with each lane's `rows_per_lane` rows in registers and
    /// every loop unrolled. Suits up to about 64 entries per lane. With one lane, n must be known.
    #[track_caller]
    pub fn in_registers(capacity: u32, rows_per_lane: u32) -> Self {
        let plain = Self::in_memory(capacity, rows_per_lane);
        let selects = if plain.lanes() == 1 { Loops::UNROLLED } else { plain.selects };
        Self { storage: Storage::Registers, loops: Loops::UNROLLED, selects, ..plain }
    }

    /// For systems of up to `capacity` rows, factored where they lie, in loops.
    #[track_caller]
    pub fn in_memory(capacity: u32, rows_per_lane: u32) -> Self {
        assert!((1..=MAX_N).contains(&capacity), "a system has 1 to {MAX_N} rows, not {capacity}");
        assert!(rows_per_lane > 0, "a lane needs a row");
        Self {
            least: 1,
            capacity: capacity.cast_signed(),
            rows_per_lane: rows_per_lane.min(capacity).cast_signed(),
            storage: Storage::Memory,
            blocking: None,
            loops: Loops::ROLLED,
            selects: Loops(0),
            abreast: 1,
            window: capacity.cast_signed(),
            keeps_factors: false,
            columns: 9,
        }
    }

    /// The lanes of a group that holds the largest system.
    pub fn lanes(self) -> u32 {
        self.capacity.cast_unsigned().div_ceil(self.rows_per_lane.cast_unsigned())
    }

    /// About how many interludes a factorisation has: one for each step and each strip.
    pub(crate) fn interludes(self, n: Index<'_>) -> Index<'_> {
        let Some(blocking @ Blocking { panel, strip, .. }) = self.blocking else { return n };
        let panels = blocking.panels(n);
        n + panels * (n * 2 + 2 - (panels + 1) * panel) / (2 * strip)
    }

    /// Whether a CPU has registers for much of such a matrix. A larger one is unrolled all the same,
    /// but lies in the cache.
    pub(crate) fn fits_registers(self) -> bool {
        self.is_one_lane_in_registers() && self.capacity <= 8
    }

    /// Whether substitution leaves the memory that the matrix came through free for other use.
    pub(crate) fn vacates_matrix(self) -> bool {
        self.keeps_factors || self.is_one_lane_in_registers()
    }

    /// Whether one lane holds the whole system in registers.
    pub(crate) fn is_one_lane_in_registers(self) -> bool {
        self.storage == Storage::Registers && self.lanes() == 1
    }
}

/// Decides what unrolls: a loop whose length is known, and at most this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loops(pub(crate) i32);

impl Loops {
    pub(crate) const UNROLLED: Self = Self(i32::MAX);
    pub(crate) const ROLLED: Self = Self(1);

    /// The range, if a loop over it in steps of `step` unrolls.
    pub(crate) fn unrolls(self, range: &Range<Index<'_>>, step: i32) -> Option<Range<i32>> {
        let (start, end) = (range.start.known()?, range.end.known()?);
        ((end - start + step - 1) / step <= self.0).then_some(start..end)
    }

    pub(crate) fn each<'k>(self, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        self.every(1, range, body);
    }

    pub(crate) fn every<'k>(self, step: i32, range: Range<Index<'k>>, body: impl Fn(Index<'k>)) {
        let k = range.start.builder();
        match self.unrolls(&range, step) {
            Some(range) => range.step_by(step as usize).for_each(|i| body(k.constant(i))),
            None => k.repeat(range.start, range.end, step, body),
        }
    }

    /// Covers the range with tiles of `width` and at most one narrower tile. `body` takes a tile's
    /// start and width.
    pub(crate) fn tiles<'k>(
        self,
        width: i32,
        range: Range<Index<'k>>,
        body: impl Fn(Index<'k>, i32),
    ) {
        let rest = ((range.end - range.start).cast::<u32>() % width.cast_unsigned()).cast::<i32>();
        let last = range.end - rest;
        self.every(width, range.start..last, |start| body(start, width));
        (1..width).for_each(|narrow| rest.builder().when(rest.eq(narrow), || body(last, narrow)));
    }
}

//! Moving a GPU block's systems between global and shared memory.
//!
//! Consecutive lanes take consecutive addresses of the batch, whichever of its three axes that runs
//! along, so every sector is fetched once and used whole.

use lanesolve_llvm::{Number, Ptr, Value};

use crate::batch::block::{Area, Move};
use crate::batch::view::{Offset, View};
use crate::matrix::Index;

/// The unit in which a GPU fetches global memory.
pub(super) const SECTOR_BYTES: u32 = 32;
/// A lane starts this many loads before it waits for the first.
const IN_FLIGHT: u32 = 4;

/// The places within a sector at which a block of `systems` systems may start.
pub(super) fn skews(systems: u32, element_bytes: u32) -> u32 {
    let per_sector = SECTOR_BYTES / element_bytes;
    if systems.is_multiple_of(per_sector) { 1 } else { per_sector }
}

/// A number of elements within a block.
type Count<'k> = Value<'k, u32>;

pub(super) struct Transfer<'k, T> {
    pub(super) way: Move,
    pub(super) view: View<'k, T>,
    pub(super) area: Area<'k, T>,
    /// The rows and columns of each system.
    pub(super) size: [Count<'k>; 2],
    pub(super) most_rows: u32,
    /// The block has room for `systems` systems, of which `count` exist from `first` on.
    pub(super) systems: u32,
    pub(super) first: Offset<'k>,
    pub(super) count: Index<'k>,
    /// How many systems of a struct of arrays are interleaved across the lanes. It is a power
    /// of two that divides `systems`.
    pub(super) interleave: u32,
}

/// One element to move.
struct Element<'k, T> {
    exists: Value<'k, bool>,
    global: Ptr<'k, T>,
    /// Its system in the block, its row and its column.
    place: [Count<'k>; 3],
}

impl<'k, T: Number> Transfer<'k, T> {
    pub(super) fn emit(&self) {
        let (k, view, [rows, columns]) = (self.first.builder(), self.view, self.size);
        let is_vector = columns.eq(1);
        let is_packed = view.is_untiled()
            & view.system.eq((rows * columns).cast::<i64>())
            & view.row.eq(columns.cast::<i64>())
            & (is_vector | view.column.eq(1));
        k.either(is_packed, || self.packed(), || self.strided(is_vector));
    }

    /// The block's systems are one run of memory.
    fn packed(&self) {
        let [rows, columns] = self.size;
        let [by_entries, by_columns] = [rows * columns, columns].map(Divider::new);
        let start = self.view.data.at(self.first * (rows * columns).cast::<i64>());
        self.deal(|e| {
            let [slot, entry] = by_entries.split(e);
            let [i, j] = by_columns.split(entry);
            Element {
                exists: e.lt(rows * columns * self.count.cast::<u32>()),
                global: start.at(e),
                place: [slot, i, j],
            }
        });
    }

    fn strided(&self, is_vector: Value<'k, bool>) {
        let (k, view, [rows, columns]) = (self.first.builder(), self.view, self.size);
        let is_down = is_vector | view.row.lt(view.column);
        let is_across = view.system.gt(0) & view.system.lt(is_down.select(view.row, view.column));
        // Neighbouring lanes take one entry of 2^shift neighbouring systems.
        let shift = is_across.select(self.interleave.ilog2(), 0);
        let is_by_columns = is_down & !(is_across & k.constant(self.interleave > 1));
        let line = if rows.eq(columns).known() == Some(true) {
            rows
        } else {
            is_by_columns.select(rows, columns)
        };
        let [by_entries, by_line] = [rows * columns, line].map(Divider::new);
        self.deal(|e| {
            let [chunk, entry] = by_entries.split(e >> shift);
            let slot = (chunk << shift) | (e - ((e >> shift) << shift));
            let [outer, inner] = by_line.split(entry);
            let (i, j) = (is_by_columns.select(inner, outer), is_by_columns.select(outer, inner));
            Element {
                exists: e.lt(rows * columns * self.systems) & slot.lt(self.count.cast::<u32>()),
                global: view.at(self.first + slot.cast::<i64>(), i.cast(), j.cast()),
                place: [slot, i, j],
            }
        });
    }

    /// Deals the numbers of the block's elements to its lanes, and moves what `locate` finds.
    fn deal(&self, locate: impl Fn(Count<'k>) -> Element<'k, T>) {
        let (k, [rows, columns]) = (self.first.builder(), self.size);
        let (lanes, total) = (k.block_lanes(), rows * columns * self.systems);
        // The lanes start at a sector's start, even if the block's first system starts later.
        let skew = match skews(self.systems, size_of::<T>() as u32) {
            1 => k.constant(0),
            skews => self.view.offset(self.first).cast::<u32>() % skews,
        };
        let most = columns.known().map(|columns| self.most_rows * columns * self.systems);
        let rounds = most.map_or(IN_FLIGHT, |most| most.div_ceil(lanes));
        let together =
            if self.way == Move::Load { rounds.div_ceil(rounds.div_ceil(IN_FLIGHT)) } else { 1 };

        k.repeat(0, total + skew, together * lanes, |start| {
            let load = |round| {
                let Element { exists, global, place } =
                    locate(start + k.lane().cast::<u32>() + round * lanes - skew);
                let ([slot, i, j], (matrices, stride)) =
                    (place.map(Value::cast::<i32>), self.area.all);
                let shared = matrices.at(i, j).at(slot * stride);
                let (from, to) =
                    if self.way == Move::Load { (global, shared) } else { (shared, global) };
                let value = k.var(k.constant(0).cast::<T>());
                k.when(exists, || value.set(from.load()));
                (exists, to, value)
            };
            for (exists, to, value) in (0..together).map(load).collect::<Vec<_>>() {
                k.when(exists, || to.store(value.get()));
            }
        });
    }
}

/// Divides many small numbers by one. A GPU has no integer divider, so a divisor that is not known
/// is inverted once. Exact while dividend times divisor is below 2³².
#[derive(Clone, Copy)]
struct Divider<'k> {
    divisor: Value<'k, u32>,
    inverse: Value<'k, u64>,
}

impl<'k> Divider<'k> {
    fn new(divisor: Value<'k, u32>) -> Self {
        Self {
            divisor,
            inverse: (divisor.builder().constant(u32::MAX) / divisor).cast::<u64>() + 1,
        }
    }

    /// The quotient and the remainder.
    fn split(self, dividend: Value<'k, u32>) -> [Value<'k, u32>; 2] {
        let quotient = match self.divisor.known() {
            Some(divisor) => dividend / divisor,
            None => ((dividend.cast::<u64>() * self.inverse) >> 32).cast(),
        };
        [quotient, dividend - quotient * self.divisor]
    }
}

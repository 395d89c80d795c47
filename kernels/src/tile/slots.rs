//! The rows that a lane of a group holds in registers during an elimination, one in each *slot*.
//!
//! Registers cannot be indexed, so an exchange only changes the positions that two rows are labelled
//! with. When a row's step comes, its lane copies it to the matrix, where the whole group can read
//! it. The copy in registers is dead from then on. Later steps go on updating it, which saves a branch.
//!
//! Dead rows are soon most of the work. So whenever the live rows of a solve would fit fewer slots,
//! or one warp, they are put in order in the matrix and dealt again.

use std::cell::Cell;
use std::ops::Range;

use lanesolve_llvm::internals::store_selected;
use lanesolve_llvm::{Ptr, Real, Value, Var};

use super::search::Labels;
use super::steps::Goal;
use super::system::Tile;
use crate::arithmetic::{Divisor, Pivot};
use crate::matrix::{Index, Vector};
use crate::schedule::PivotRow;

/// Rows are only dealt again if one entry from each lane takes this many bytes. More than two groups
/// would otherwise use the banks of shared memory together, at places that their pivots decide.
const LEAST_DEALT_BYTES: i32 = 64;

pub(super) struct Slots<'a, 'k, T> {
    pub(super) tile: &'a Tile<'k, T>,
    goal: Goal,
    format: Labels,
    labels: Vec<Var<'k, u32>>,
    rows: Vec<Vector<'k, T>>,
    /// What the last search found out about its pivot.
    may_be_extreme: Cell<Option<Value<'k, bool>>>,
}

/// The part of a matrix that is still to be eliminated.
pub(super) struct Remainder<'k> {
    /// The position of its first row.
    pub(super) first: Index<'k>,
    /// The elements of a slot that hold its columns, besides the extra one.
    pub(super) elements: Range<i32>,
    /// The column that element 0 stands for.
    pub(super) shift: Index<'k>,
}

impl<'k> Remainder<'k> {
    /// Each element that a slot has of row `i`, with its place in the matrix.
    fn places<T: Real>(&self, tile: &Tile<'k, T>, i: Index<'k>) -> Vec<(Index<'k>, Ptr<'k, T>)> {
        let (row, extra) = (tile.matrix.corner(i, self.shift).row(0), tile.extra_column());
        let places = self.elements.clone().map(|j| (i.builder().constant(j), row.at(j)));
        places.chain([(extra, tile.matrix.at(i, extra))]).collect()
    }
}

impl<'a, 'k, T: Real> Slots<'a, 'k, T> {
    /// Takes the first `width` columns of the tile's matrix.
    pub(super) fn load(tile: &'a Tile<'k, T>, width: i32, goal: Goal) -> Self {
        let (first, slots) = (tile.builder().constant(0), tile.schedule.rows_per_lane());
        let this = Self::empty(tile, first, slots, goal);
        tile.load_rows(&this.rows, width);
        // The first pivot row will overwrite what other lanes load.
        tile.group.sync();
        tile.lies_transposed.inspect(|flag| flag.set(false));
        this
    }

    /// This many slots, labelled with the positions from `first` on.
    fn empty(tile: &'a Tile<'k, T>, first: Index<'k>, slots: i32, goal: Goal) -> Self {
        let (k, capacity) = (tile.builder(), tile.schedule.capacity);
        let row = |_| Vector::new(k.private(capacity.cast_unsigned() + 1), 1);
        let (rows, format) = ((0..slots).map(row).collect(), Labels::new(capacity));
        let label = |i: Index<'k>| k.var(i.lt(tile.n).select(format.of(i), Labels::DEAD));
        let labels = (0..slots).map(|slot| label(first + tile.row_in(slot))).collect();
        Self { tile, goal, format, labels, rows, may_be_extreme: Cell::new(None) }
    }

    /// Eliminates the last `live` rows in runs, between which the rows are dealt again. `run` takes
    /// the steps that bring the live rows down from the end of a range to its start. `remainder`
    /// says where a number of live rows belong.
    pub(super) fn in_runs(
        &self,
        live: i32,
        remainder: &dyn Fn(i32) -> Remainder<'k>,
        run: &dyn Fn(&Slots<'_, 'k, T>, Range<i32>),
    ) {
        let lanes = self.tile.last_lanes();
        let is_dealt = self.goal == Goal::Solution
            && lanes * size_of::<T>() as i32 >= LEAST_DEALT_BYTES
            && lanes < live;
        let slots = if is_dealt { (live - 1) / lanes } else { 0 };
        run(self, slots * lanes..live);
        if !is_dealt {
            return;
        }
        let left @ Remainder { first, .. } = &remainder(slots * lanes);
        for (label, row) in self.labels.iter().zip(&self.rows) {
            first.builder().when(label.get().ne(Labels::DEAD), || {
                let places = left.places(self.tile, self.format.position(label.get()));
                places.into_iter().for_each(|(j, place)| place.store(row.get(j)));
            });
        }
        self.tile.group.sync();
        self.tile.in_last_lanes(|tile| {
            let fewer = Slots::empty(tile, *first, slots, self.goal);
            for (slot, row) in (0..).zip(&fewer.rows) {
                let places = left.places(tile, (*first + tile.row_in(slot)).min(tile.n - 1));
                places.into_iter().for_each(|(j, place)| row.set(j, place.load()));
            }
            tile.group.sync();
            fewer.in_runs(slots * lanes, remainder, run);
        });
    }

    /// The position of the pivot of step `k`, whose candidates are element `column` of each row.
    pub(super) fn find_pivot(&self, k: Index<'k>, column: Index<'k>) -> Value<'k, T::Int> {
        if k.known() == Some(self.tile.schedule.capacity - 1) {
            // Only one row is left.
            self.may_be_extreme.set(None);
            return k.cast();
        }
        let rows =
            self.labels.iter().zip(&self.rows).map(|(label, row)| (label.get(), row.get(column)));
        let (position, may_be_extreme) =
            self.format.search(&self.tile.group, k, &Vec::from_iter(rows));
        self.may_be_extreme.set(may_be_extreme);
        position.cast()
    }

    /// The pivot that the last search found, given its `value`.
    pub(super) fn pivot(&self, value: Value<'k, T>) -> Pivot<'k, T> {
        Pivot { value, may_be_extreme: self.may_be_extreme.get() }
    }

    /// Exchanges the rows at `k` and `position`, and shows the new row `k` to the group: each of
    /// the `shown` elements is copied to its place, in their order.
    pub(super) fn exchange(
        &self,
        k: Index<'k>,
        position: Value<'k, T::Int>,
        shown: &[(Index<'k>, Ptr<'k, T>)],
    ) {
        let [displaced, pivot] = [k, position.cast()].map(|it| self.format.of(it));
        let slots = self.labels.iter().zip(&self.rows);
        let slots = Vec::from_iter(slots.map(|(label, &row)| (label.get().eq(pivot), row)));
        for (label, &(is_pivot, _)) in self.labels.iter().zip(&slots) {
            let own = label.get();
            label.set(is_pivot.select(Labels::DEAD, own.eq(displaced).select(pivot, own)));
        }
        let selects = self.tile.schedule.pivot_row() == PivotRow::Selected;
        for slots in slots.chunks(if selects { slots.len() } else { 1 }) {
            let ((in_first, first), others) = (slots[0], &slots[1..]);
            let has_pivot = others.iter().fold(in_first, |any, slot| any | slot.0);
            k.builder().when(has_pivot, || {
                for &(j, place) in shown {
                    let others = others.iter().map(|&(is_pivot, row)| (is_pivot, row.get(j)));
                    store_selected(place, first.get(j), &Vec::from_iter(others));
                }
            });
        }
        self.tile.group.sync();
    }

    /// Each row, with its element `column` divided by `divisor`.
    pub(super) fn multipliers(
        &self,
        column: Index<'k>,
        divisor: Divisor<'k, T>,
    ) -> Vec<(Vector<'k, T>, Value<'k, T>)> {
        let entries = self.rows.iter().map(|row| row.get(column));
        self.rows.iter().copied().zip(divisor.divide_all(entries)).collect()
    }
}

//! Where the rows live while they are eliminated.
//!
//! Either way, the pivot row of step k ends up as row k of the matrix, where every lane reads it.
//! So after the last step the matrix holds the factors, in LAPACK's order.

use std::ops::Range;

use lanesolve_llvm::{Int, Number, Ptr, Real, Value, Var};

use super::Lu;
use crate::schedule::Loops;
use crate::{Index, Matrix, Vector};

/// One of a lane's rows.
pub(super) struct Row<'k, T> {
    /// Its place in the current order.
    pub(super) position: Index<'k>,
    pub(super) entries: Vector<'k, T>,
    /// For rows that do not come in order: whether this one is among those that were asked for.
    pub(super) unsorted: Option<Value<'k, bool>>,
}

pub(super) trait Rows<'k, T: Real> {
    /// Passes this lane's rows from position `first` on to `body`, some at a time.
    fn from(&self, first: Index<'k>, body: &dyn Fn(&[Row<'k, T>]));

    /// Exchanges the rows at positions `k` and `pivot`, and shows these columns of the new row `k`
    /// to the whole group.
    fn promote(&self, k: Index<'k>, pivot: Value<'k, T::Int>, columns: Range<Index<'k>>);
}

/// Rows that stay in the matrix, and really change places.
pub(super) struct InPlace<'a, 'k, T: Real> {
    pub(super) lu: &'a Lu<'k, T>,
    pub(super) matrix: Matrix<'k, T>,
    pub(super) height: Index<'k>,
    pub(super) loops: Loops,
}

impl<'k, T: Real> Rows<'k, T> for InPlace<'_, 'k, T> {
    fn from(&self, first: Index<'k>, body: &dyn Fn(&[Row<'k, T>])) {
        let row = |position| Row { position, entries: self.matrix.row(position), unsorted: None };
        self.lu.share(self.loops, first..self.height, |i| body(&[row(i)]));
    }

    fn promote(&self, k: Index<'k>, pivot: Value<'k, T::Int>, columns: Range<Index<'k>>) {
        let exchange = |columns: &[_]| self.lu.exchange(columns, k, pivot, k + 1..self.height);
        match self.loops.unrolls(&columns, 1).filter(|_| self.lu.group.lanes().known() == Some(1)) {
            Some(columns) => exchange(&self.matrix.columns(columns)),
            None => self.lu.share(self.loops, columns, |j| exchange(&[self.matrix.column(j)])),
        }
        self.lu.group.sync();
    }
}

/// Rows that the lanes of a group hold in registers. Lane t holds rows t, t + lanes, and so on.
///
/// Registers cannot be indexed, so an exchange only relabels two rows. A pivot row is copied to the
/// matrix and is dead from then on: later steps may do anything to it, and so need no branch.
pub(super) struct Held<'a, 'k, T: Real> {
    lu: &'a Lu<'k, T>,
    slots: Vec<(Var<'k, i32>, Vector<'k, T>)>,
}

impl<'a, 'k, T: Real> Held<'a, 'k, T> {
    /// Takes the first `width` columns of the matrix.
    pub(super) fn new(lu: &'a Lu<'k, T>, width: i32) -> Self {
        let k = lu.builder();
        let slot = |slot: i32| {
            let (i, entries) = (lu.row_in(slot), Vector::new(k.private(width as u32), 1));
            lu.take_row(i, entries, width);
            (k.var(i.le(lu.n - 1).select(i, -1)), entries)
        };
        Self { lu, slots: (0..lu.schedule.rows_per_lane).map(slot).collect() }
    }
}

impl<'k, T: Real> Rows<'k, T> for Held<'_, 'k, T> {
    fn from(&self, first: Index<'k>, body: &dyn Fn(&[Row<'k, T>])) {
        let row = |&(position, entries): &(Var<'k, i32>, _)| {
            let position = position.get();
            Row { position, entries, unsorted: Some(position.ge(first)) }
        };
        body(&self.slots.iter().map(row).collect::<Vec<_>>());
    }

    fn promote(&self, k: Index<'k>, pivot: Value<'k, T::Int>, columns: Range<Index<'k>>) {
        let (lu, pivot) = (self.lu, pivot.cast::<i32>());
        for (label, entries) in &self.slots {
            let position = label.get();
            let publish = |j| lu.matrix.set(k, j, entries.get(j));
            lu.builder()
                .when(position.eq(pivot), || lu.schedule.loops.each(columns.clone(), publish));
            label.set(position.eq(pivot).select(k, position.eq(k).select(pivot, position)));
        }
        lu.group.sync();
    }
}

impl<'k, T: Real> Lu<'k, T> {
    /// The row that this lane takes into one of its slots. It may lie beyond n.
    pub(super) fn row_in(&self, slot: i32) -> Index<'k> {
        self.group.rank() + self.group.lanes() * slot
    }

    /// Copies `width` entries of row `i` to registers. What lies beyond n repeats the last row or
    /// column, and is never looked at.
    pub(super) fn take_row(&self, i: Index<'k>, entries: Vector<'k, T>, width: i32) {
        let (k, last) = (self.builder(), self.n - 1);
        let source = self.matrix.row(i.min(last));
        for j in 0..width {
            let column = if j < self.schedule.capacity { last.min(j) } else { k.constant(j) };
            entries.set(j, source.get(column));
        }
    }

    /// Exchanges the elements `k` and `other` of each column. `other` is `k` or in `among`.
    pub(super) fn exchange<U: Number>(
        &self,
        columns: &[Vector<'k, U>],
        k: Index<'k>,
        other: Value<'k, T::Int>,
        among: Range<Index<'k>>,
    ) {
        columns
            .iter()
            .zip(displace(self.schedule.selects, columns, k, other, among))
            .for_each(|(column, value)| column.set(k, value));
    }
}

/// Half an [`exchange`](Lu::exchange): returns what belongs at `k`, and does not store it. Where
/// `selects` unrolls the range, it looks at every element of it instead of indexing one.
pub(super) fn displace<'k, U: Number, I: Int>(
    selects: Loops,
    columns: &[Vector<'k, U>],
    k: Index<'k>,
    other: Value<'k, I>,
    among: Range<Index<'k>>,
) -> Vec<Value<'k, U>> {
    let Some(among) = selects.unrolls(&among, 1) else {
        return displace_by_index(columns, k, other);
    };
    let by_selects = |column: &Vector<'k, U>| {
        let displaced = column.get(k);
        among.clone().fold(displaced, |found, i| {
            let (is_other, element) = (other.eq(k.builder().int(i.into())), column.get(i));
            column.set(i, is_other.select(displaced, element));
            is_other.select(element, found)
        })
    };
    columns.iter().map(by_selects).collect()
}

/// [`displace`], always by indexing.
pub(super) fn displace_by_index<'k, U: Number, I: Int>(
    columns: &[Vector<'k, U>],
    k: Index<'k>,
    other: Value<'k, I>,
) -> Vec<Value<'k, U>> {
    Ptr::replace(&Vec::from_iter(columns.iter().map(|column| (column.at(other), column.get(k)))))
}

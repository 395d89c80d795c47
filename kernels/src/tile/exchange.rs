//! Exchanging two elements of a column, where each lane may have chosen another pair.

use std::ops::Range;

use lanesolve_llvm::{Int, Number, Ptr, Value};

use crate::loops::Loops;
use crate::matrix::{Index, Vector};

/// Exchanges the elements `k` and `other` of each column. `other` is `k`, or is in `among`.
pub(super) fn exchange<'k, U: Number, I: Int>(
    selects: Loops,
    columns: &[Vector<'k, U>],
    (k, other): (Index<'k>, Value<'k, I>),
    among: Range<Index<'k>>,
) {
    let taken = match selects.unrolls(&among, 1) {
        Some(among) => {
            columns.iter().map(|column| take_by_selects(column, k, other, among.clone())).collect()
        }
        None => take_by_index(columns, k, other),
    };
    columns.iter().zip(taken).for_each(|(column, value)| column.set(k, value));
}

/// Half an exchange: writes element `k` of each column over element `other`, and returns what was
/// there. The caller stores that at `k`.
pub(super) fn take_by_index<'k, U: Number, I: Int>(
    columns: &[Vector<'k, U>],
    k: Index<'k>,
    other: Value<'k, I>,
) -> Vec<Value<'k, U>> {
    Ptr::replace(&Vec::from_iter(columns.iter().map(|column| (column.at(other), column.get(k)))))
}

/// The same for one column that may be in registers, which cannot be indexed: it visits every
/// element that `other` could be.
fn take_by_selects<'k, U: Number, I: Int>(
    column: &Vector<'k, U>,
    k: Index<'k>,
    other: Value<'k, I>,
    among: Range<i32>,
) -> Value<'k, U> {
    let displaced = column.get(k);
    among.fold(displaced, |found, i| {
        let (is_other, element) = (other.eq(k.builder().int(i.into())), column.get(i));
        column.set(i, is_other.select(displaced, element));
        is_other.select(element, found)
    })
}

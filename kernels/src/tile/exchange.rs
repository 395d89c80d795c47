//! Exchanging two elements of a column, where each lane may have chosen another pair.

use std::ops::Range;

use lanesolve_llvm::internals::hints::no_hoisting_on_cpu;
use lanesolve_llvm::internals::vote;
use lanesolve_llvm::{Int, LaneGroup, Number, Ptr, Value};

use crate::loops::Loops;
use crate::matrix::{Index, Vector};

/// How often the code expects a step to exchange rows. Either kind is right for any matrix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exchanges {
    /// It makes every exchange, even that of a row with itself, and so has no branch.
    Usual,
    /// A CPU vector skips an exchange that none of its lanes needs. The CPU predicts the branch, so
    /// the step does not wait for its search either.
    Rare,
}

impl Exchanges {
    /// Runs `exchange`, unless it can be skipped because `other` is `k`.
    pub(super) fn unless_idle<'k, I: Int>(
        self,
        (k, other): (Index<'k>, Value<'k, I>),
        exchange: impl FnOnce(),
    ) {
        let builder = k.builder();
        match self {
            Self::Usual => exchange(),
            Self::Rare => builder
                .when_rare(vote(&LaneGroup::solo(builder), other.ne(k.cast::<I>())), exchange),
        }
    }

    /// [`take_by_index`]. If that can be skipped, it only reads element `k` of each column.
    pub(super) fn take<'k, U: Number, I: Int>(
        self,
        columns: &[Vector<'k, U>],
        (k, other): (Index<'k>, Value<'k, I>),
    ) -> Vec<Value<'k, U>> {
        let row = Vec::from_iter(columns.iter().map(|column| k.builder().var(column.get(k))));
        self.unless_idle((k, other), || {
            let other = if self == Self::Rare { no_hoisting_on_cpu(other) } else { other };
            row.iter().zip(take_by_index(columns, k, other)).for_each(|(own, new)| own.set(new));
        });
        row.iter().map(|entry| entry.get()).collect()
    }
}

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
fn take_by_index<'k, U: Number, I: Int>(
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

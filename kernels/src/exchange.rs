//! Partial pivoting on a [`Team`]: the search for a pivot, and the exchange of two rows.

use std::ops::Range;

use lanesolve_llvm::{Ptr, Real};

use crate::arithmetic::magnitude;
use crate::entry::{Entries, Entry};
use crate::loops::Loops;
use crate::matrix::Index;
use crate::team::Team;

/// The first of `rows` in which `column` has its largest entry, by |re| + |im| as in LAPACK. A NaN
/// is larger than any number.
pub(crate) fn find_pivot<'k, T: Real>(
    team: &Team<'k>,
    column: Entries<'k, T>,
    rows: Range<Index<'k>>,
) -> Index<'k> {
    let k = team.k;
    // A row's number is as wide as its key, so that a CPU selects both with one mask.
    let (largest, row) = (k.var(k.int::<T::Int>(-1)), k.var(rows.start.cast::<T::Int>()));
    team.share(rows.clone(), |i| {
        let key = magnitude(column.get(i, 0).sum_of_parts());
        let is_larger = key.gt(largest.get());
        largest.set(is_larger.select(key, largest.get()));
        row.set(is_larger.select(i.cast::<T::Int>(), row.get()));
    });
    if team.is_alone() {
        return row.get().cast();
    }
    let has_largest = team.group.max(largest.get()).eq(largest.get());
    team.group.min(has_largest.select(row.get().cast::<i32>(), rows.end))
}

/// Exchanges the first of `rows` with row `p`, which is one of them, in these `columns`. Each column
/// falls to the same lane in every call with the same `columns`.
pub(crate) fn exchange<'k, T: Real>(
    team: &Team<'k>,
    matrix: Entries<'k, T>,
    [rows, columns]: [Range<Index<'k>>; 2],
    p: Index<'k>,
) {
    let top = rows.start;
    // Registers cannot be indexed. And on a GPU, the lanes of a warp use whole sectors only if they
    // all go to the same row. So there every row is selected from.
    if team.is_alone() && (team.loops == Loops::UNROLLED || team.k.vector_lanes().is_none()) {
        return team.each(columns, |j| {
            let old = matrix.get(top, j);
            let new = old.var();
            team.each(top + 1..rows.end, |i| {
                let lower = matrix.get(i, j);
                new.set(new.get().or(p.eq(i), lower));
                matrix.set(i, j, lower.or(p.eq(i), old));
            });
            matrix.set(top, j, new.get());
        });
    }
    team.share(columns, |j| {
        let (other, own) = (matrix.re.column(j).at(p), matrix.get(top, j));
        let old = Ptr::replace(&Vec::from_iter(
            [0].into_iter().chain(matrix.to_im).map(|part| other.at(part)).zip(own.parts()),
        ));
        matrix.set(top, j, Entry { re: old[0], im: old.get(1).copied() });
    });
}

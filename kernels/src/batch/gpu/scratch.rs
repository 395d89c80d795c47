//! Moving a matrix between its batch and the global scratch in which it is factored.
//!
//! The scratch lies by columns, so that the lanes, which hold rows, read consecutive addresses. If
//! the batch lies by rows, a warp moves a patch of a few rows and a few columns at a time, so that
//! both sides have runs of adjacent entries.

use lanesolve_llvm::Number;

use crate::batch::block::Move;
use crate::batch::view::{Offset, View};
use crate::matrix::{Index, Matrix};

/// The columns of such a patch, as a power of two.
const PATCH_SHIFT: i32 = 3;
/// A lane starts this many loads before it waits for the first.
const IN_FLIGHT: i32 = 16;

/// Moves the first rows and columns of the matrix of `system`. The whole block takes part.
pub(super) fn transfer<'k, T: Number>(
    way: Move,
    (view, system): (View<'k, T>, Offset<'k>),
    scratch: Matrix<'k, T>,
    [rows, columns]: [Index<'k>; 2],
) {
    let k = rows.builder();
    let shift = view.row.lt(view.column).select(0, PATCH_SHIFT);
    let (down, across) =
        (k.constant(k.block_lanes().cast_signed()) >> shift, k.constant(1) << shift);
    k.repeat(k.lane() >> shift, rows, down, |i| {
        k.repeat(k.lane() & (across - 1), columns, across * IN_FLIGHT, |j| {
            let (in_batch, in_scratch) = (view.at(system, i, j), scratch.corner(i, j));
            let read = |round| {
                let (ahead, entry) = (across * round, k.var(k.constant(0).cast::<T>()));
                let ends =
                    [in_batch.at(view.column * ahead.cast::<i64>()), in_scratch.at(0, ahead)];
                let [from, to] = if way == Move::Load { ends } else { [ends[1], ends[0]] };
                let exists = ahead.lt(columns - j);
                k.when(exists, || entry.set(from.load()));
                (exists, to, entry)
            };
            for (exists, to, entry) in Vec::from_iter((0..IN_FLIGHT).map(read)) {
                k.when(exists, || to.store(entry.get()));
            }
        });
    });
}

//! Copies chosen systems between two operands in host memory.

use crate::layout::Geometry;
use crate::operand::{Operand, words};

/// Copies system s of `from` to system t of `to`, for each `[s, t]` of `pairs`.
///
/// # Safety
/// The operands have the same element, rows and columns, and have those systems. `from` is readable,
/// `to` is writable, and they do not overlap.
#[inline(always)]
pub(super) unsafe fn copy_systems(
    from: &Operand<'_>,
    to: &Operand<'_>,
    pairs: impl Iterator<Item = [usize; 2]> + Clone,
) {
    let (Some(source), Some(target)) = (from.on_host(), to.on_host()) else { return };
    let (size, [from, to]) = (words(to.element) as isize, [from.geometry, to.geometry]);
    let ([rows, columns], len) = runs(&from, &to);
    let len = len * size as usize;
    // SAFETY: each use below stays among the entries of a pair of systems.
    let copy = |from: isize, to: isize| unsafe {
        let (source, target) = (source.offset(from * size), target.offset(to * size));
        // A constant length spares a single element the call to `memcpy`.
        match len {
            1 => source.copy_to_nonoverlapping(target, 1),
            2 => source.copy_to_nonoverlapping(target, 2),
            _ => source.copy_to_nonoverlapping(target, len),
        }
    };
    let has_tiles = [from, to].iter().any(|it| it.shape[0] > it.width());
    // The systems are the inner loop, which walks a struct of arrays in the order of memory.
    for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
        if has_tiles {
            pairs.clone().for_each(|[s, t]| copy(from.at(s, i, j), to.at(t, i, j)));
            continue;
        }
        // This loop is shorter, so the CPU has more of its cache misses in flight.
        let starts = (from.at(0, i, j), to.at(0, i, j));
        for [s, t] in pairs.clone() {
            copy(starts.0 + s as isize * from.system, starts.1 + t as isize * to.system);
        }
    }
}

/// Splits a matrix into the longest runs of entries that are adjacent in both layouts. Gives the
/// rows and columns at which a run starts, and its length.
fn runs(from: &Geometry, to: &Geometry) -> ([usize; 2], usize) {
    let [_, rows, columns] = to.shape;
    let down = |step| rows == 1 || [from.row, to.row] == [step as isize; 2];
    let along = |step| columns == 1 || [from.column, to.column] == [step as isize; 2];
    if down(columns) && along(1) || down(1) && along(rows) {
        ([1, 1], rows * columns)
    } else if columns > 1 && along(1) {
        ([rows, 1], columns)
    } else if down(1) {
        ([1, columns], rows)
    } else {
        ([rows, columns], 1)
    }
}

/// Operands, or a call, whose systems are dealt out to threads.
pub(super) struct Dealt<T>(pub(super) T);

// SAFETY: threads only read the inputs, and write disjoint systems of the outputs.
unsafe impl<T> Sync for Dealt<T> {}

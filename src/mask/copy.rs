//! Copies chosen systems between two operands in host memory.

use crate::layout::Geometry;
use crate::operand::{Operand, Word, words};

/// Copies system s of `from` to system t of `to`, for each `[s, t]` of `pairs`.
///
/// # Safety
/// The operands have the same element, rows and columns, and have those systems. `from` is readable,
/// `to` is writable, and they do not overlap.
#[inline]
pub(super) unsafe fn copy_systems(
    from: &Operand<'_>,
    to: &Operand<'_>,
    pairs: impl Iterator<Item = [usize; 2]>,
) {
    let (Some(source), Some(target)) = (from.on_host(), to.on_host()) else { return };
    let (size, [from, to]) = (words(to.element), [from.geometry, to.geometry]);
    let [_, rows, columns] = to.shape;
    let is_one_run = |[row, column]: [usize; 2]| {
        let steps = |it: &Geometry| {
            (rows == 1 || it.row == row as isize) && (columns == 1 || it.column == column as isize)
        };
        steps(&from) && steps(&to)
    };
    // SAFETY: each use below stays among the entries of a pair of systems.
    let ends = |[s, t]: [usize; 2], i, j| unsafe {
        let size = size as isize;
        (source.offset(from.at(s, i, j) * size), target.offset(to.at(t, i, j) * size))
    };
    // SAFETY: as above.
    let run = |(source, target): (*mut Word, *mut Word), len| unsafe {
        // A constant length spares a single element the call to `memcpy`.
        match len {
            1 => source.copy_to_nonoverlapping(target, 1),
            2 => source.copy_to_nonoverlapping(target, 2),
            _ => source.copy_to_nonoverlapping(target, len),
        }
    };
    if is_one_run([columns, 1]) || is_one_run([1, rows]) {
        return pairs.for_each(|pair| run(ends(pair, 0, 0), rows * columns * size));
    }
    for pair in pairs {
        (0..rows).for_each(|i| (0..columns).for_each(|j| run(ends(pair, i, j), size)));
    }
}

/// Operands, or a call, whose systems are dealt out to threads.
pub(super) struct Dealt<T>(pub(super) T);

// SAFETY: threads only read the inputs, and write disjoint systems of the outputs.
unsafe impl<T> Sync for Dealt<T> {}

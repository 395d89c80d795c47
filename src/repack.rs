//! Copies between a caller's layout in host memory and its dense form, entry by entry, so that
//! padding is neither read nor written.

use lanesolve_runtime::Device;
use lanesolve_runtime::internals::for_each_piece;

use crate::layout::Geometry;
use crate::operand::{Operand, Word, words};
use crate::{Layout, Result};

/// The fewest bytes that are worth a thread.
pub(crate) const PIECE_BYTES: usize = 1 << 20;

/// The geometry without gaps whose axes are in the order of this one's, and its length. Keeping
/// the order makes the copy run along memory on both sides.
pub(crate) fn dense(geometry: &Geometry) -> Result<(Geometry, usize)> {
    let [systems, rows, columns] = geometry.shape;
    let mut layout = Layout::new(systems, rows, columns);
    if by_columns(geometry) {
        layout = layout.column_major();
    }
    if is_shared(geometry) {
        layout = layout.broadcast();
    } else if across_systems(geometry) {
        layout = layout.struct_of_arrays();
    }
    layout.check().map(|(geometry, indices)| (geometry, indices.end))
}

/// Whether every entry lies where it does in the [`dense`] form.
pub(crate) fn is_dense(geometry: &Geometry) -> bool {
    let strides = |it: &Geometry| {
        let [systems, rows, columns] = it.shape;
        let axes = [(systems, it.system), (rows, it.row), (columns, it.column)];
        (systems <= it.width()).then(|| axes.map(|(count, stride)| (count > 1).then_some(stride)))
    };
    dense(geometry).is_ok_and(|(dense, _)| strides(&dense) == strides(geometry))
}

/// Whether all systems are one matrix.
pub(crate) fn is_shared(geometry: &Geometry) -> bool {
    geometry.system == 0 && geometry.tile == 0
}

/// The size of the strides along rows and columns. An axis that has one entry is never innermost.
fn steps(geometry: &Geometry) -> [usize; 2] {
    let [_, rows, columns] = geometry.shape;
    [(rows, geometry.row), (columns, geometry.column)]
        .map(|(count, stride)| if count > 1 { stride.unsigned_abs() } else { usize::MAX })
}

fn by_columns(geometry: &Geometry) -> bool {
    let [row, column] = steps(geometry);
    row < column
}

fn across_systems(geometry: &Geometry) -> bool {
    let [row, column] = steps(geometry);
    geometry.shift > 0 && geometry.system.unsigned_abs() < row.min(column)
}

/// Copies every entry, on the threads of `host`.
///
/// # Safety
/// Both operands are in host memory, and one is the [`dense`] form of the other. `from` is
/// readable, `to` is writable, and they do not overlap.
pub(crate) unsafe fn repack(from: &Operand<'_>, to: &Operand<'_>, host: &Device) -> Result<()> {
    /// Operands whose pieces go to different threads.
    struct Ends<'a>([Operand<'a>; 2]);
    // SAFETY: threads read the first, and write disjoint systems of the second.
    unsafe impl Sync for Ends<'_> {}

    let systems = if is_shared(&to.geometry) { 1 } else { to.geometry.shape[0] };
    let copy = match words(to.element) {
        1 => copy::<[Word; 1]>,
        2 => copy::<[Word; 2]>,
        _ => copy::<[Word; 4]>,
    };
    let ends = Ends([*from, *to]);
    let piece = |index, len| {
        let [from, to] = { &ends }.0.map(|end| end.piece(index, len));
        // SAFETY: passed on from the caller.
        unsafe { copy(&from, &to) }
    };
    let len = (PIECE_BYTES / to.system_bytes().max(1)).next_power_of_two();
    let count = systems.div_ceil(len);
    Ok(for_each_piece(host, count, 1, |indices| match indices.len() == count {
        // A piece of a struct of arrays has gaps, while the whole may be one run of memory.
        true => piece(0, systems.next_power_of_two()),
        false => indices.for_each(|index| piece(index, len)),
    })?)
}

/// Safety: as for [`repack`], and `T` has the size of an element.
unsafe fn copy<T: Copy>(from: &Operand<'_>, to: &Operand<'_>) {
    let (Some(source), Some(target)) = (from.on_host(), to.on_host()) else { return };
    let (source, target) = (source.cast::<T>(), target.cast::<T>());
    let (from, to) = (&from.geometry, &to.geometry);
    let [systems, rows, columns] = to.shape;
    // Copies `len` entries from (s, i, j), at these strides in the source and in the target.
    let run = |[s, i, j]: [usize; 3], len: usize, strides: [isize; 2]| {
        // SAFETY: each run below stays among the entries of both sides.
        unsafe {
            let (source, target) = (source.offset(from.at(s, i, j)), target.offset(to.at(s, i, j)));
            if strides == [1, 1] {
                return source.copy_to_nonoverlapping(target, len);
            }
            for k in 0..len as isize {
                *target.offset(k * strides[1]) = *source.offset(k * strides[0]);
            }
        }
    };
    if from == to && is_dense(to) {
        run([0; 3], if is_shared(to) { 1 } else { systems } * rows * columns, [1, 1]);
    } else if across_systems(from) && across_systems(to) {
        let width = from.width().min(to.width());
        for s in (0..systems).step_by(width) {
            for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                run([s, i, j], width.min(systems - s), [from.system, to.system]);
            }
        }
    } else if by_columns(to) {
        for (s, j) in (0..systems).flat_map(|s| (0..columns).map(move |j| (s, j))) {
            run([s, 0, j], rows, [from.row, to.row]);
        }
    } else {
        for (s, i) in (0..systems).flat_map(|s| (0..rows).map(move |i| (s, i))) {
            run([s, i, 0], columns, [from.column, to.column]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::AnyView;
    use crate::{View, ViewMut};

    const GAP: i32 = -1;

    /// To the dense form and back into a blank array.
    fn round_trip(layout: Layout, shape: [usize; 3], threads: usize) {
        let host = Device::host().with_threads(threads).unwrap();
        let [systems, rows, columns] = shape;
        let entries = || {
            (0..systems * rows * columns)
                .map(|e| [e / columns / rows, e / columns % rows, e % columns])
        };
        let mut original = vec![GAP; layout.required_len().unwrap()];
        let from = AnyView::from(View::new(&original, layout).unwrap())
            .expect("from", shape)
            .unwrap()
            .geometry;
        let index = |[s, i, j]: [usize; 3]| layout.origin().wrapping_add_signed(from.at(s, i, j));
        entries().for_each(|entry| original[index(entry)] = index(entry) as i32);

        let (geometry, len) = dense(&from).unwrap();
        let (mut staged, mut back) = (vec![GAP; len], vec![GAP; original.len()]);
        let from =
            AnyView::from(View::new(&original, layout).unwrap()).expect("from", shape).unwrap();
        let memory = crate::operand::Memory::Host(staged.as_mut_ptr()).erased();
        let middle = Operand { memory, geometry, ..from };
        // SAFETY: `middle` is the dense form of `from`, in a vector of its own.
        unsafe { repack(&from, &middle, &host).unwrap() };
        if let Ok(to) = ViewMut::new(&mut back, layout) {
            // SAFETY: as above.
            unsafe {
                repack(&middle, &AnyView::from(to).expect("to", shape).unwrap(), &host).unwrap()
            };
            assert!(back == original, "{layout:?}");
        }
        for entry @ [s, i, j] in entries() {
            assert_eq!(staged[geometry.at(s, i, j) as usize], index(entry) as i32, "{layout:?}");
        }
    }

    #[test]
    fn every_layout_survives_and_gaps_stay_untouched() {
        for shape @ [systems, rows, columns] in
            [[1, 1, 1], [9, 1, 1], [1, 3, 2], [9, 3, 1], [9, 3, 2]]
        {
            let plain = Layout::new(systems, rows, columns);
            for base in
                [plain, plain.column_major(), plain.padded(4), plain.column_major().padded(4)]
            {
                for layout in [
                    base,
                    base.struct_of_arrays(),
                    base.tiled(1),
                    base.tiled(4),
                    base.tiled(16),
                    base.broadcast(),
                ] {
                    round_trip(layout.offset(2), shape, 1);
                }
            }
            for [system, row, column] in [[-20, 2, -7], [2, -20, 70], [7, 0, 1], [0, 0, 0]] {
                round_trip(plain.strided(system, row, column).offset(200), shape, 1);
            }
        }
    }

    #[test]
    fn threads_share_a_large_copy() {
        let shape = [90_001, 3, 2];
        let plain = Layout::new(90_001, 3, 2);
        for layout in [plain, plain.struct_of_arrays(), plain.tiled(8).padded(3)] {
            round_trip(layout, shape, 2);
        }
    }
}

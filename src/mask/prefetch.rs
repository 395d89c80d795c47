//! Asks the CPU for a system ahead of its use. Its own prefetcher cannot foresee scattered ones.

use crate::layout::Geometry;
use crate::operand::{Operand, Word, words};

const LINE_BYTES: usize = 64;

/// Of a longer matrix only so many lines are fetched, since the CPU then follows by itself.
const MOST_LINES: usize = 8;

/// A function that prefetches one system of `operand`, if its matrices have no gaps and no tiles.
pub(super) fn prefetcher(operand: &Operand<'_>) -> Option<impl Fn(usize) + Copy + use<>> {
    let geometry @ Geometry { shape: [systems, rows, columns], system, .. } = operand.geometry;
    let (start, len) = (
        operand.on_host()?.cast::<u8>(),
        geometry.at(0, rows.checked_sub(1)?, columns.checked_sub(1)?) + 1,
    );
    if systems > geometry.width() || len != (rows * columns) as isize {
        return None;
    }
    let element = words(operand.element) * size_of::<Word>();
    let last = (len as usize * element - 1).min(MOST_LINES * LINE_BYTES);
    Some(move |at: usize| {
        let matrix = start.wrapping_offset(at as isize * system * element as isize);
        // The matrix may start anywhere in a line, so its last byte may be in one more.
        (0..last).step_by(LINE_BYTES).for_each(|byte| prefetch(matrix.wrapping_add(byte)));
        prefetch(matrix.wrapping_add(last));
    })
}

#[inline(always)]
fn prefetch(address: *const u8) {
    // SAFETY: a prefetch accesses nothing, whatever its address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
}

//! Gives NaN, as NumPy does, for a matrix that only looks singular because it holds a NaN.
//!
//! LU's kernels take a NaN as the pivot only when its column has nothing else, so a NaN among zeros
//! gives a zero pivot. Only the matrices that failed are searched, which costs a good batch nothing.

use std::ptr;

use lanesolve::internals::ops::{Method, Op, Role};

use crate::walk::Piece;

/// Gives each such system the status -1 and a result of NaN. A matrix that its result has replaced
/// cannot be searched, and keeps its status.
///
/// # Safety
/// `pieces` must be the host memory that `op` has just run on, and gave these statuses for.
pub(crate) unsafe fn propagate(op: Op, pieces: &[Piece], statuses: &mut [i32]) {
    let piece = |role| pieces.iter().find(|piece| piece.operand.role == role);
    let (Some(a), Some(x)) = (piece(Role::A), piece(Role::X)) else { return };
    if op.method() != Method::Lu || op.reads(Role::Pivots) || a.address == x.address {
        return;
    }
    let is_single = a.dtype.part_bytes() == size_of::<f32>();
    for (system, status) in statuses.iter_mut().enumerate().filter(|(_, status)| **status > 0) {
        // SAFETY: these are aligned reals of the call's precision, and those of X are writable.
        unsafe {
            let is_nan = |at: *mut u8| match is_single {
                true => at.cast::<f32>().read().is_nan(),
                false => at.cast::<f64>().read().is_nan(),
            };
            if reals(a, system).any(is_nan) {
                *status = -1;
                reals(x, system).for_each(|at| match is_single {
                    true => at.cast::<f32>().write(f32::NAN),
                    false => at.cast::<f64>().write(f64::NAN),
                });
            }
        }
    }
}

/// Where one system's real numbers are. A complex entry has two.
fn reals(piece: &Piece, system: usize) -> impl Iterator<Item = *mut u8> {
    let &Piece { address, dtype, shape: [_, rows, columns], strides, .. } = piece;
    let entry = move |at: usize| {
        let steps = [system, at / columns, at % columns].into_iter().zip(strides);
        address.wrapping_add_signed(steps.map(|(index, stride)| index as isize * stride).sum())
    };
    let parts = move |entry| (entry..entry + dtype.bytes).step_by(dtype.part_bytes());
    (0..rows * columns).map(entry).flat_map(parts).map(ptr::with_exposed_provenance_mut)
}

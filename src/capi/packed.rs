//! The simplest calls, which take plain arrays in host memory.

use std::ffi::c_int;

use lanesolve_ops::Op;

use super::device::{Handle, with};
use super::operations::run;
use super::view::element::{F32, F64, I32};
use super::view::lanesolve_row_major;

/// Solves A X = B for row-major arrays `a[batch][n][n]`, `b[batch][n][nrhs]`, `x[batch][n][nrhs]`
/// and `status[batch]`. `x` may be `b`. A pointer to no elements may be null.
/// Fortran's arrays are column-major, and go to `lanesolve_gesv` instead.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_solve_f64(
    device: Option<&Handle>,
    n: usize,
    nrhs: usize,
    batch: usize,
    a: *const f64,
    b: *const f64,
    x: *mut f64,
    status: *mut i32,
) -> c_int {
    // SAFETY: the header's conditions.
    unsafe { solve_packed(device, [batch, n, nrhs], [a, b, x], status) }
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_solve_f32(
    device: Option<&Handle>,
    n: usize,
    nrhs: usize,
    batch: usize,
    a: *const f32,
    b: *const f32,
    x: *mut f32,
    status: *mut i32,
) -> c_int {
    // SAFETY: the header's conditions.
    unsafe { solve_packed(device, [batch, n, nrhs], [a, b, x], status) }
}

/// Safety: the header's conditions.
unsafe fn solve_packed<T>(
    device: Option<&Handle>,
    [batch, n, nrhs]: [usize; 3],
    [a, b, x]: [*const T; 3],
    status: *mut i32,
) -> c_int {
    with(device, |solvers| {
        let code = if size_of::<T>() == 4 { F32 } else { F64 };
        let view =
            |data: *const T, columns| lanesolve_row_major(data.cast(), code, batch, n, columns);
        let status = lanesolve_row_major(status.cast(), I32, batch, 1, 1);
        let views = [Some(&view(a, n)), Some(&view(b, nrhs)), Some(&view(x, nrhs)), Some(&status)];
        // SAFETY: passed on from the caller.
        unsafe { run(solvers, Op::Solve, None, &views, std::ptr::null_mut()) }
    })
}

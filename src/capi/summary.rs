//! The exports that count failures and verify solutions. Their views are only read, so may overlap.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use lanesolve_ops::{Dims, Op, Role, Scalar};
use lanesolve_runtime::Stream;
use lanesolve_runtime::abi::internals::ScalarKind;

use super::device::{Handle, with};
use super::failure::{Failure, Outcome};
use super::operations::is_transposed;
use super::request::{Purpose, with_call};
use super::view::RawView;
use crate::call::{Call, statuses};
use crate::dispatch::Dispatcher;

/// The outcome of a batch. The two calls that fill it in only read their views, on the device that
/// holds them, so only a few bytes come back from a GPU. Both block. If any view is in device
/// memory, they first wait for `stream`.
#[doc(alias = "lanesolve_summary")]
#[repr(C)]
pub(super) struct RawSummary {
    /// how many systems have a status other than 0
    failed: usize,
    /// the first of them, from 0; -1 if there is none
    first_failure: isize,
    /// -1 unless a solution was verified
    backward_error: f64,
}

/// Counts the failures among the statuses of any operation.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_summarize(
    device: Option<&Handle>,
    status: Option<&RawView>,
    summary: Option<&mut MaybeUninit<RawSummary>>,
    stream: *mut c_void,
) -> c_int {
    with(device, |solvers| {
        let status = status.ok_or_else(|| Failure::null("status"))?;
        // SAFETY: the header's conditions.
        let stream = status.is_on_device().then(|| unsafe { solvers.stream("status", stream) });
        let stream = stream.transpose()?;
        let gpu = stream.as_ref().map(Stream::device);
        // SAFETY: as above.
        let (status, _) = unsafe { status.check("status", ScalarKind::I32, false, gpu) }?;
        // Statuses have neither an order nor a type, so any dispatcher will do.
        let (scalar, size) = (Scalar::F64, Dims::square(1, 0));
        let mut call = Call::empty(Op::Solve, scalar, size);
        call[Role::Status] = statuses(&status)?;
        fill(summary, &*solvers.dispatcher(scalar, size)?, &call, stream.as_ref())
    })
}

/// The same for the views of a solve that kept its `b`. It also finds the largest backward error
/// |b - A x| / (|A| |x| + |b|), in the infinity norm, of any column of any system whose status is
/// 0: a small multiple of machine epsilon for sound solutions, and NaN if one has a NaN.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_verify(
    device: Option<&Handle>,
    form: c_int,
    a: Option<&RawView>,
    b: Option<&RawView>,
    x: Option<&RawView>,
    status: Option<&RawView>,
    summary: Option<&mut MaybeUninit<RawSummary>>,
    stream: *mut c_void,
) -> c_int {
    with(device, |solvers| {
        let is_transposed = is_transposed(form)?;
        let verify = |dispatcher: &Dispatcher, call: &mut Call<'_>, stream: Option<&Stream>| {
            if is_transposed {
                let geometry = &mut call[Role::A].geometry;
                std::mem::swap(&mut geometry.row, &mut geometry.column);
            }
            fill(summary, dispatcher, call, stream)
        };
        let views = [a, b, x, status];
        // SAFETY: the header's conditions.
        unsafe {
            with_call(solvers, (Op::Solve, Purpose::Inspect), (&views, None, 0), stream, verify)
        }
    })
}

fn fill(
    summary: Option<&mut MaybeUninit<RawSummary>>,
    dispatcher: &Dispatcher,
    call: &Call<'_>,
    stream: Option<&Stream>,
) -> Outcome {
    let summary = summary.ok_or_else(|| Failure::null("summary"))?;
    // Work on the stream may still be writing the views.
    stream.into_iter().try_for_each(Stream::synchronize)?;
    let found = dispatcher.summarise(call, None)?;
    summary.write(RawSummary {
        failed: found.failed,
        first_failure: found.first_failure.map_or(-1, usize::cast_signed),
        backward_error: found.backward_error.unwrap_or(-1.0),
    });
    Ok(())
}

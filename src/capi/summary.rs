//! The exports that count failures and verify solutions. Their views are only read, so may overlap.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use lanesolve_runtime::Stream;

use super::device::{Cached, Handle, Solvers, with};
use super::failure::{Failure, Outcome};
use super::operations::by_form;
use super::view::{Checked, Named, RawView, given, is_single};
use crate::Summary;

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

impl From<Summary> for RawSummary {
    fn from(summary: Summary) -> Self {
        Self {
            failed: summary.failed,
            first_failure: summary.first_failure.map_or(-1, usize::cast_signed),
            backward_error: summary.backward_error.unwrap_or(-1.0),
        }
    }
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
        let status = given("status", status)?;
        let summary = summary.ok_or_else(|| Failure::null("summary"))?;
        // SAFETY: the header's conditions.
        let stream = unsafe { finished(solvers, &[status], stream) }?;
        // SAFETY: as above.
        let status = unsafe { Checked::new(status, stream.as_ref().map(Stream::device)) }?;
        // Statuses have neither an order nor a type, so any solver will do.
        summary.write(solvers.of_order::<f64>(1)?.summary(status.input())?.into());
        Ok(())
    })
}

/// The same for the views of a solve that kept its `b`. It also finds the largest backward error
/// |b - A x| / (|A| |x| + |b|), in the infinity norm, of any column of any solved system: a small
/// multiple of machine epsilon for sound solutions, and NaN if one has a NaN.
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
        let transposed = by_form(form, false, true)?;
        let views = [given("a", a)?, given("b", b)?, given("x", x)?, given("status", status)?];
        let summary = summary.ok_or_else(|| Failure::null("summary"))?;
        let verify = if is_single(views[0])? { verify::<f32> } else { verify::<f64> };
        // SAFETY: the header's conditions.
        summary.write(unsafe { verify(solvers, transposed, views, stream) }?.into());
        Ok(())
    })
}

/// Safety: the header's conditions on views and streams.
unsafe fn verify<T: Cached>(
    solvers: &Solvers,
    transposed: bool,
    views @ [a, b, x, status]: [Named<'_>; 4],
    stream: *mut c_void,
) -> Outcome<Summary> {
    let solver = solvers.of_order::<T>(a.1.rows)?;
    // SAFETY: passed on from the caller.
    unsafe {
        let stream = finished(solvers, &views, stream)?;
        let gpu = stream.as_ref().map(Stream::device);
        let [a, b, x] = [a, b, x].map(|view| Checked::new(view, gpu).map(|it| it.input()));
        let (a, b, x, status) = (a?, b?, x?, Checked::new(status, gpu)?.input());
        Ok(match transposed {
            true => solver.verify_transposed(a, b, x, status),
            false => solver.verify(a, b, x, status),
        }?)
    }
}

/// [`Solvers::stream`], once the work that may be writing the views has finished. A summary blocks
/// in any case. Safety: as for that.
unsafe fn finished(
    solvers: &Solvers,
    views: &[Named<'_>],
    raw: *mut c_void,
) -> Outcome<Option<Stream>> {
    // SAFETY: passed on from the caller.
    let stream = unsafe { solvers.stream(views.iter().copied(), raw) }?;
    stream.iter().try_for_each(Stream::synchronize)?;
    Ok(stream)
}

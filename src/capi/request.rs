//! Turns the views of a C call into a [`Call`], by the operation's row in the table of operations.

use std::ffi::c_void;

use lanesolve_ops::{Access, Method, Op, Operand, Role};
use lanesolve_runtime::Stream;
use lanesolve_runtime::abi::internals::ScalarKind;

use super::device::Solvers;
use super::failure::{Failure, Outcome};
use super::view::{RawView, scalar};
use crate::call::{Call, check_limits, element, unrolled};
use crate::dispatch::Dispatcher;

/// The most views that an operation has.
pub(super) const MOST_VIEWS: usize = Role::ALL.len();

/// What is to become of a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Run,
    /// Its views are only read, so they may overlap. It must not be run.
    Inspect,
}

/// Checks one view for each operand of `op`, and the mask if there is one, and hands the call to `body`.
///
/// # Safety
/// The header's conditions on views and streams.
#[inline(always)]
pub(super) unsafe fn with_call(
    solvers: &Solvers,
    (op, purpose): (Op, Purpose),
    (given, mask, lower): (&[Option<&RawView>], Option<&RawView>, usize),
    stream: *mut c_void,
    body: impl FnOnce(&Dispatcher, &mut Call<'_>, Option<&Stream>) -> Outcome,
) -> Outcome {
    let operands = op.operands();
    // The first view is the matrix, which gives the type and the size of the call.
    let matrix = given[0].ok_or_else(|| Failure::null(operands[0].name))?;
    let (scalar, size) =
        (scalar(operands[0].name, matrix.r#type)?, op.size([matrix.rows, matrix.columns], lower));
    // The dispatcher would name LU's limits.
    if op.method() != Method::Lu {
        check_limits(op, size)?;
    }
    if op.reads(Role::Y) && given[1].is_some_and(|main| main.rows == matrix.rows + 1) {
        let why = "it has n - 1 entries, as in LAPACK, but needs n, of which the first is not read";
        return Err(Failure::about(operands[0].name, why));
    }
    let dispatcher = solvers.dispatcher(scalar, size)?;
    let mut on_gpu = None;
    unrolled!(for (at, operand) in op {
        if on_gpu.is_none() && given[at].is_some_and(RawView::is_on_device) {
            // SAFETY: passed on from the caller.
            on_gpu = Some(unsafe { solvers.stream(operand.name, stream) }?);
        }
    });
    if on_gpu.is_none() && mask.is_some_and(RawView::is_on_device) {
        // SAFETY: passed on from the caller.
        on_gpu = Some(unsafe { solvers.stream("mask", stream) }?);
    }
    let gpu = on_gpu.as_ref().map(Stream::device);

    let (mut views, mut bounds) = ([const { None }; MOST_VIEWS], [const { 0..0 }; MOST_VIEWS]);
    unrolled!(for (at, operand) in op {
        let raw = given[at].ok_or_else(|| Failure::null(operand.name))?;
        let kind = element(operand, scalar);
        let is_written = purpose == Purpose::Run && operand.is_output();
        // SAFETY: passed on from the caller.
        let (view, own) = unsafe { raw.check(operand.name, kind, is_written, gpu) }?;
        views[at].insert(view).is_writable = operand.is_output();
        bounds[at] = own.clone();
        unrolled!(for (before, earlier) in op {
            if before < at
                && (is_written || purpose == Purpose::Run && earlier.is_output())
                && (own.start < bounds[before].end && bounds[before].start < own.end)
                && !(own.is_empty() || bounds[before].is_empty())
                && let Some(other) = given[before]
            {
                check_apart((operand, *raw), (earlier, *other))?;
            }
        });
    });
    let mut call = Call::new(op, scalar, size, &views[..operands.len()])?;
    if let Some(mask) = mask {
        // SAFETY: passed on from the caller.
        call.set_mask(&unsafe { mask.check("mask", ScalarKind::I32, false, gpu) }?.0)?;
        check_mask_apart(mask, op, given)?;
    }
    body(&dispatcher, &mut call, on_gpu.as_ref())
}

/// Refuses a mask that the call would write.
fn check_mask_apart(mask: &RawView, op: Op, given: &[Option<&RawView>]) -> Outcome {
    for (operand, &raw) in op.operands().iter().zip(given.iter().flatten()) {
        let has_entries = ![raw.systems, raw.rows, raw.columns].contains(&0);
        if operand.is_output() && has_entries && raw.overlaps(mask)? {
            return Err(Failure::argument(format_args!("{} overlaps mask", operand.name)));
        }
    }
    Ok(())
}

/// Refuses an output and another view, whose bounds meet, if they overlap without working in place.
fn check_apart(
    (later, raw): (&Operand, RawView),
    (earlier, other): (&Operand, RawView),
) -> Outcome {
    let is_in_place =
        later.role == Role::X && earlier.access == Access::Replaceable && raw == other;
    if !is_in_place && raw.overlaps(&other)? {
        return Err(Failure::argument(format_args!("{} overlaps {}", later.name, earlier.name)));
    }
    Ok(())
}

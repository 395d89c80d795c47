//! Turns the views of a C call into a [`Call`], by the operation's row in the table of operations.

use std::ffi::c_void;

use lanesolve_ops::{Access, Op, Operand, Role};
use lanesolve_runtime::Stream;
use lanesolve_runtime::abi::internals::ScalarKind;

use super::device::Solvers;
use super::failure::{Failure, Outcome};
use super::view::{RawView, scalar};
use crate::call::{Call, element};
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

/// Checks one view for each operand of `op`, and hands the call to `body`.
///
/// # Safety
/// The header's conditions on views and streams.
#[inline(always)]
pub(super) unsafe fn with_call(
    solvers: &Solvers,
    (op, purpose): (Op, Purpose),
    given: &[Option<&RawView>],
    stream: *mut c_void,
    body: impl FnOnce(&Dispatcher, &mut Call<'_>, Option<&Stream>) -> Outcome,
) -> Outcome {
    let operands = op.operands();
    // The first view is the matrix, which gives the type and the order of the call.
    let matrix = given[0].ok_or_else(|| Failure::null(operands[0].name))?;
    let (scalar, n) = (scalar(operands[0].name, matrix.r#type)?, matrix.rows);
    let dispatcher = solvers.dispatcher(scalar, n)?;
    let named = operands.iter().zip(given).filter_map(|(it, &raw)| Some((it.name, raw?)));
    // SAFETY: passed on from the caller.
    let stream = unsafe { solvers.stream(named, stream) }?;
    let gpu = stream.as_ref().map(Stream::device);

    let (mut views, mut bounds) = ([const { None }; MOST_VIEWS], [const { 0..0 }; MOST_VIEWS]);
    for (at, (operand, raw)) in operands.iter().zip(given).enumerate() {
        let raw = raw.ok_or_else(|| Failure::null(operand.name))?;
        let kind = if operand.role.is_integer() { ScalarKind::I32 } else { element(scalar) };
        let is_written = purpose == Purpose::Run && operand.is_output();
        // SAFETY: passed on from the caller.
        let (view, own) = unsafe { raw.check(operand.name, kind, is_written, gpu) }?;
        views[at].insert(view).is_writable = operand.is_output();
        for (earlier, other) in bounds[..at].iter().enumerate() {
            if purpose == Purpose::Run
                && other.start.max(own.start) < other.end.min(own.end)
                && let Some(other) = given[earlier]
            {
                check_apart((operand, raw), (&operands[earlier], other))?;
            }
        }
        bounds[at] = own;
    }
    body(dispatcher, &mut Call::new(op, scalar, n, &views[..operands.len()])?, stream.as_ref())
}

/// Of two views whose bounds meet, refuses an output that overlaps the other, unless it works in
/// place.
fn check_apart(
    (later, raw): (&Operand, &RawView),
    (earlier, other): (&Operand, &RawView),
) -> Outcome {
    let is_in_place =
        later.role == Role::X && earlier.access == Access::Replaceable && raw == other;
    if (later.is_output() || earlier.is_output())
        && !is_in_place
        && raw.memory == other.memory
        && raw.footprint()?.overlaps(&other.footprint()?)
    {
        return Err(Failure::argument(format_args!("{} overlaps {}", later.name, earlier.name)));
    }
    Ok(())
}

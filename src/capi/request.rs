//! Turns the views of a C call into a [`Call`], by the operation's row in the table of operations.

use std::ffi::c_void;

use lanesolve_ops::{Access, Op, Role};
use lanesolve_runtime::Stream;
use lanesolve_runtime::abi::internals::ScalarKind;

use super::device::Solvers;
use super::failure::{Failure, Outcome};
use super::overlap::Footprint;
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
// Inlined into an export that knows its operation, the loops over the table unroll.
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

    let (mut views, mut footprints) = ([const { None }; MOST_VIEWS], [const { None }; MOST_VIEWS]);
    for (at, (operand, raw)) in operands.iter().zip(given).enumerate() {
        let raw = raw.ok_or_else(|| Failure::null(operand.name))?;
        let kind = if operand.role.is_integer() { ScalarKind::I32 } else { element(scalar) };
        // SAFETY: passed on from the caller.
        let (mut view, footprint) = unsafe { raw.check(operand.name, kind, gpu) }?;
        view.is_writable = operand.is_output();
        (views[at], footprints[at]) = (Some(view), Some((raw, footprint)));
    }
    if purpose == Purpose::Run {
        check_outputs(op, &footprints)?;
    }
    body(dispatcher, &mut Call::new(op, scalar, n, &views[..operands.len()])?, stream.as_ref())
}

/// Refuses an output that overlaps itself or another view, unless it works in place.
#[inline(always)]
fn check_outputs(op: Op, views: &[Option<(&RawView, Footprint)>]) -> Outcome {
    let all = || op.operands().iter().zip(views.iter().flatten()).enumerate();
    for (at, (output, (raw, written))) in all().filter(|(_, (it, _))| it.is_output()) {
        written.geometry.check_distinct().map_err(|error| Failure::about(output.name, error))?;
        for (_, (other, (other_raw, used))) in
            all().filter(|(other_at, (it, _))| *other_at < at || !it.is_output())
        {
            let may_replace = output.role == Role::X && other.access == Access::Replaceable;
            if !(may_replace && raw == other_raw)
                && raw.memory == other_raw.memory
                && written.overlaps(used)
            {
                return Err(Failure::argument(format_args!(
                    "{} overlaps {}",
                    output.name, other.name
                )));
            }
        }
    }
    Ok(())
}

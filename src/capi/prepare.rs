//! The export that does an operation's one-time work ahead of its first call.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use super::device::{Handle, with};
use super::operations::by_code;
use super::options::RawOptions;
use super::view::scalar;

/// Loads the kernel and reserves the memory that `operation` needs for up to `batch` systems of
/// order `n` in device memory. `type` is that of the matrices. `nrhs` is ignored if
/// the operation has no right-hand sides. `options` are those of the later calls, or null.
///
/// After this, such calls can be captured into a CUDA or HIP graph, on any stream of the device.
/// Keep the device open for as long as the graph is replayed. `stream` must not be in a capture yet.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_prepare(
    device: Option<&Handle>,
    operation: c_int,
    r#type: i32,
    n: usize,
    nrhs: usize,
    batch: usize,
    options: Option<NonNull<RawOptions>>,
    stream: *mut c_void,
) -> c_int {
    with(device, |solvers| {
        let op = by_code(operation)?;
        // SAFETY: the header asks for options or null, and for a stream of the device.
        let (options, stream) =
            unsafe { (RawOptions::read(options)?, solvers.device()?.foreign_stream(stream)?) };
        let dispatcher = solvers.dispatcher(scalar("operation", r#type)?, options.size(op, n)?)?;
        Ok(dispatcher.prepare(op, options.flags(op), batch, nrhs, &stream)?)
    })
}

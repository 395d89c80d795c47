//! `CUresult`.

use std::ffi::{CStr, c_char};

use lanesolve_sim_core::{Error, Kind};

use super::Out;

pub(super) type Status = u32;

pub(super) const NOT_INITIALIZED: Error = Error::Vendor(3);
pub(super) const NO_DEVICE: Error = Error::Vendor(100);
pub(super) const INVALID_IMAGE: Error = Error::Vendor(200);
pub(super) const INVALID_CONTEXT: Error = Error::Vendor(201);
pub(super) const INVALID_PTX: Error = Error::Vendor(218);
pub(super) const UNSUPPORTED_PTX_VERSION: Error = Error::Vendor(222);
pub(super) const CONTEXT_IS_DESTROYED: Error = Error::Vendor(709);

pub(super) fn of(error: Error) -> Status {
    match error {
        Error::InvalidValue | Error::InvalidConfiguration | Error::BlockTooLarge => 1,
        Error::OutOfMemory => 2,
        Error::InvalidDevice => 101,
        Error::InvalidHandle => 400,
        Error::NotFound => 500,
        Error::NotReady => 600,
        Error::Poisoned(Kind::OutOfRange) => 700,
        Error::Poisoned(Kind::Deadlock) => 702,
        Error::Poisoned(Kind::Unsupported | Kind::BadMask) => 715,
        Error::Poisoned(Kind::Misaligned) => 716,
        Error::Poisoned(Kind::Trap | Kind::Race | Kind::Uninitialised) => 719,
        Error::CooperativeTooLarge => 720,
        Error::Vendor(code) => code,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: Status, out: Out<'_, *const c_char>) -> Status {
    let name = match status {
        0 => Some(c"CUDA_SUCCESS"),
        1 => Some(c"CUDA_ERROR_INVALID_VALUE"),
        2 => Some(c"CUDA_ERROR_OUT_OF_MEMORY"),
        3 => Some(c"CUDA_ERROR_NOT_INITIALIZED"),
        100 => Some(c"CUDA_ERROR_NO_DEVICE"),
        101 => Some(c"CUDA_ERROR_INVALID_DEVICE"),
        200 => Some(c"CUDA_ERROR_INVALID_IMAGE"),
        201 => Some(c"CUDA_ERROR_INVALID_CONTEXT"),
        218 => Some(c"CUDA_ERROR_INVALID_PTX"),
        222 => Some(c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION"),
        400 => Some(c"CUDA_ERROR_INVALID_HANDLE"),
        401 => Some(c"CUDA_ERROR_ILLEGAL_STATE"),
        500 => Some(c"CUDA_ERROR_NOT_FOUND"),
        600 => Some(c"CUDA_ERROR_NOT_READY"),
        700 => Some(c"CUDA_ERROR_ILLEGAL_ADDRESS"),
        702 => Some(c"CUDA_ERROR_LAUNCH_TIMEOUT"),
        709 => Some(c"CUDA_ERROR_CONTEXT_IS_DESTROYED"),
        715 => Some(c"CUDA_ERROR_ILLEGAL_INSTRUCTION"),
        716 => Some(c"CUDA_ERROR_MISALIGNED_ADDRESS"),
        719 => Some(c"CUDA_ERROR_LAUNCH_FAILED"),
        720 => Some(c"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"),
        900 => Some(c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"),
        901 => Some(c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"),
        902 => Some(c"CUDA_ERROR_STREAM_CAPTURE_MERGE"),
        903 => Some(c"CUDA_ERROR_STREAM_CAPTURE_UNMATCHED"),
        904 => Some(c"CUDA_ERROR_STREAM_CAPTURE_UNJOINED"),
        905 => Some(c"CUDA_ERROR_STREAM_CAPTURE_ISOLATION"),
        906 => Some(c"CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"),
        907 => Some(c"CUDA_ERROR_CAPTURED_EVENT"),
        908 => Some(c"CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD"),
        911 => Some(c"CUDA_ERROR_EXTERNAL_DEVICE"),
        999 => Some(c"CUDA_ERROR_UNKNOWN"),
        _ => None,
    };
    let written = out.map(|out| out.write(name.map_or(std::ptr::null(), CStr::as_ptr)));
    if name.and(written).is_some() { 0 } else { of(Error::InvalidValue) }
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Status, out: Out<'_, *const c_char>) -> Status {
    cuGetErrorName(status, out)
}

//! What all calls share: error codes, the thread's device and last error, and the version.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};

use lanesolve_sim_core::{Driver, Error, Kind, Vendor};

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

macro_rules! codes {
    ($($constant:ident = $code:literal, $name:literal;)*) => {
        $(pub(crate) const $constant: u32 = $code;)*

        fn name(code: u32) -> &'static CStr {
            match code {
                $($constant => $name,)*
                _ => name(UNKNOWN),
            }
        }
    };
}

codes! {
    SUCCESS = 0, c"hipSuccess";
    INVALID_VALUE = 1, c"hipErrorInvalidValue";
    OUT_OF_MEMORY = 2, c"hipErrorOutOfMemory";
    INVALID_CONFIGURATION = 9, c"hipErrorInvalidConfiguration";
    NO_DEVICE = 100, c"hipErrorNoDevice";
    INVALID_DEVICE = 101, c"hipErrorInvalidDevice";
    INVALID_IMAGE = 200, c"hipErrorInvalidImage";
    NO_BINARY_FOR_GPU = 209, c"hipErrorNoBinaryForGpu";
    INVALID_HANDLE = 400, c"hipErrorInvalidHandle";
    ILLEGAL_STATE = 401, c"hipErrorIllegalState";
    NOT_FOUND = 500, c"hipErrorNotFound";
    NOT_READY = 600, c"hipErrorNotReady";
    ILLEGAL_ADDRESS = 700, c"hipErrorIllegalAddress";
    LAUNCH_TIME_OUT = 702, c"hipErrorLaunchTimeOut";
    LAUNCH_FAILURE = 719, c"hipErrorLaunchFailure";
    COOPERATIVE_LAUNCH_TOO_LARGE = 720, c"hipErrorCooperativeLaunchTooLarge";
    STREAM_CAPTURE_UNSUPPORTED = 900, c"hipErrorStreamCaptureUnsupported";
    STREAM_CAPTURE_INVALIDATED = 901, c"hipErrorStreamCaptureInvalidated";
    STREAM_CAPTURE_MERGE = 902, c"hipErrorStreamCaptureMerge";
    STREAM_CAPTURE_UNMATCHED = 903, c"hipErrorStreamCaptureUnmatched";
    STREAM_CAPTURE_UNJOINED = 904, c"hipErrorStreamCaptureUnjoined";
    STREAM_CAPTURE_ISOLATION = 905, c"hipErrorStreamCaptureIsolation";
    STREAM_CAPTURE_IMPLICIT = 906, c"hipErrorStreamCaptureImplicit";
    CAPTURED_EVENT = 907, c"hipErrorCapturedEvent";
    STREAM_CAPTURE_WRONG_THREAD = 908, c"hipErrorStreamCaptureWrongThread";
    INVALID_CHANNEL_DESCRIPTOR = 911, c"hipErrorInvalidChannelDescriptor";
    UNKNOWN = 999, c"hipErrorUnknown";
}

fn code(error: Error) -> u32 {
    match error {
        Error::InvalidValue => INVALID_VALUE,
        Error::InvalidDevice => INVALID_DEVICE,
        Error::InvalidHandle => INVALID_HANDLE,
        Error::OutOfMemory => OUT_OF_MEMORY,
        Error::NotReady => NOT_READY,
        Error::NotFound => NOT_FOUND,
        Error::InvalidConfiguration => INVALID_CONFIGURATION,
        Error::CooperativeTooLarge => COOPERATIVE_LAUNCH_TOO_LARGE,
        Error::Poisoned(Kind::OutOfRange | Kind::Misaligned) => ILLEGAL_ADDRESS,
        Error::Poisoned(Kind::Deadlock) => LAUNCH_TIME_OUT,
        Error::Poisoned(_) | Error::BlockTooLarge => LAUNCH_FAILURE,
        Error::Vendor(code) => code,
    }
}

/// A version of HIP, as `hipRuntimeGetVersion` encodes it.
pub(crate) const fn release(major: i32, minor: i32) -> i32 {
    major * 10_000_000 + minor * 100_000
}

pub(crate) fn version(driver: &Driver) -> i32 {
    driver.version().unwrap_or(release(7, 1))
}

thread_local! {
    static DEVICE: Cell<usize> = const { Cell::new(0) };
    static LAST_ERROR: Cell<u32> = const { Cell::new(SUCCESS) };
}

/// The calling thread's device.
pub(crate) fn current() -> usize {
    DEVICE.get()
}

pub(crate) fn make_current(device: usize) {
    DEVICE.set(device);
}

/// Makes a call. HIP initialises itself in each, so all but the version fail without a device.
pub(crate) fn call(name: &'static str, body: impl FnOnce(&mut Driver) -> Result) -> u32 {
    let mut keeps_errors = true;
    let result = Driver::call(Vendor::Amd, name, |driver| {
        keeps_errors = version(driver) >= release(7, 0);
        if driver.device_count() == 0 && name != "hipRuntimeGetVersion" {
            return Err(Error::Vendor(NO_DEVICE));
        }
        body(driver)
    });
    let status = result.map_or_else(code, |()| SUCCESS);
    // ROCm 6 remembers the last result, whatever it was. ROCm 7 keeps an error until it is read.
    if !keeps_errors || !matches!(status, SUCCESS | NOT_READY) {
        LAST_ERROR.set(status);
    }
    status
}

/// Where a call puts its result. C may pass null, and memory that is not initialised.
pub(crate) type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

/// Stores what `make` gives, which is not called if there is nowhere to put it.
pub(crate) fn give<T>(out: Out<'_, T>, make: impl FnOnce() -> Result<T>) -> Result {
    let out = out.ok_or(Error::InvalidValue)?;
    out.write(make()?);
    Ok(())
}

pub(crate) fn require(valid: bool) -> Result {
    valid.then_some(()).ok_or(Error::InvalidValue)
}

/// Exports calls. A body sees the driver under the name between the bars.
macro_rules! exports {
    ($(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) |$driver:pat_param| $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            $crate::call::call(stringify!($name), |$driver| $body)
        }
    )*};
}

pub(crate) use exports;

exports! {
    fn hipInit(flags: u32) |_| {
        require(flags == 0)
    }

    fn hipRuntimeGetVersion(out: Out<c_int>) |driver| {
        give(out, || Ok(version(driver)))
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> u32 {
    LAST_ERROR.replace(SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: u32) -> *const c_char {
    name(code).as_ptr()
}

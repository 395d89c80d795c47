//! Return codes, the per-thread message, and the panic guard.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::LocalKey;

use lanesolve_runtime::Error as Runtime;

use crate::Error;

/// What a call returns. These values are fixed; later releases may add others.
pub(super) mod code {
    use super::c_int;

    pub(crate) const OK: c_int = 0;
    /// a null pointer, or a bad size, view or selector
    pub(crate) const ERROR_ARGUMENT: c_int = 1;
    /// the device is absent or refused, or has no such kernel
    pub(crate) const ERROR_UNAVAILABLE: c_int = 2;
    /// the host or the device is out of memory
    pub(crate) const ERROR_MEMORY: c_int = 3;
    /// the driver or a kernel failed
    pub(crate) const ERROR_DEVICE: c_int = 4;
    /// a bug in the library
    pub(crate) const ERROR_INTERNAL: c_int = 5;
}

#[derive(Debug)]
pub(super) struct Failure(pub(super) c_int, pub(super) String);

pub(super) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    #[cold]
    pub(super) fn argument(message: impl Display) -> Self {
        Self(code::ERROR_ARGUMENT, message.to_string())
    }

    /// What is wrong with the argument `name`.
    #[cold]
    pub(super) fn about(name: &str, why: impl Display) -> Self {
        Self::argument(format_args!("{name}: {why}"))
    }

    #[cold]
    pub(super) fn null(name: &str) -> Self {
        Self::argument(format_args!("{name} is null"))
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        match error {
            Error::Runtime(error) => error.into(),
            Error::NoKernel { .. } => Self(code::ERROR_UNAVAILABLE, error.to_string()),
            Error::Parameters { .. } => Self(code::ERROR_INTERNAL, error.to_string()),
            _ => Self::argument(error),
        }
    }
}

impl From<Runtime> for Failure {
    fn from(error: Runtime) -> Self {
        let code = match error {
            Runtime::Selector { .. }
            | Runtime::Environment { .. }
            | Runtime::Limit { .. }
            | Runtime::Unreachable { .. }
            | Runtime::Capturing { .. } => code::ERROR_ARGUMENT,
            Runtime::NoLocalRank { .. }
            | Runtime::Refused { .. }
            | Runtime::OffloadDisabled { .. }
            | Runtime::OffloadMandatory { .. }
            | Runtime::NoDriver { .. }
            | Runtime::BrokenDriver { .. }
            | Runtime::MissingSymbol { .. }
            | Runtime::DriverVersion { .. }
            | Runtime::NoDevice { .. }
            | Runtime::NoImage { .. } => code::ERROR_UNAVAILABLE,
            Runtime::OutOfMemory { .. } | Runtime::CallOutOfMemory { .. } => code::ERROR_MEMORY,
            _ => code::ERROR_DEVICE,
        };
        Self(code, error.to_string())
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Keeps `text` for this thread's C code. Null if the thread is already being torn down.
pub(super) fn lend(place: &'static LocalKey<RefCell<CString>>, text: &str) -> *const c_char {
    let text = CString::new(text.replace('\0', "\\0")).expect("no NUL is left");
    let kept = place.try_with(|place| {
        place.replace(text);
        place.borrow().as_ptr()
    });
    kept.unwrap_or(std::ptr::null())
}

/// Runs the body of an export, and turns its failure or panic into a code and a message.
#[inline(always)]
pub(super) fn guard(body: impl FnOnce() -> Outcome) -> c_int {
    let Failure(code, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return code::OK,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            Failure(code::ERROR_INTERNAL, format!("internal error: {cause}"))
        }
    };
    lend(&MESSAGE, &message);
    code
}

/// The message of this thread's last failed call, or "". It lasts until the next one fails.
#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    fn message() -> String {
        // SAFETY: the message is a C string until this thread's next failure.
        unsafe { CStr::from_ptr(lanesolve_last_error()) }.to_string_lossy().into_owned()
    }

    #[test]
    fn a_panic_becomes_a_code_and_this_thread_s_message() {
        assert_eq!(guard(|| panic!("out of {}", "ch\0eese")), code::ERROR_INTERNAL);
        assert_eq!(guard(|| Ok(())), 0);
        assert_eq!(message(), "internal error: out of ch\\0eese");
        assert_eq!(std::thread::spawn(message).join().unwrap(), "");
    }
}

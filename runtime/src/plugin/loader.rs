//! Finds a GPU driver's library and its functions, and tells an absent driver from a broken one.

use std::error::Error as _;
use std::path::{Path, PathBuf};

use libloading::Library;
use libloading::os::unix;

use super::gpu::Status;
use crate::{Backend, Error, Result};

/// Loads the first of `names` that `accept` takes. No library is ever unloaded, even an unsuitable
/// one, since it may have started threads.
///
/// If the process has loaded one of them already, only that one is tried: a second driver would not
/// know the caller's pointers and streams. If none is taken, the error is that of the first one
/// that is installed.
pub(super) fn load<T>(
    backend: Backend,
    names: &[PathBuf],
    accept: impl Fn(Library) -> Result<T>,
) -> Result<T> {
    // SAFETY: a library of such a name is a GPU's driver, whose initialisers need nothing.
    let open = |name: &Path, flags| unsafe {
        let flags = libc::RTLD_LAZY | libc::RTLD_NODELETE | flags;
        unix::Library::open(Some(name.as_os_str()), flags).map(Library::from)
    };
    if let Some(library) = names.iter().find_map(|name| open(name, libc::RTLD_NOLOAD).ok()) {
        return accept(library);
    }
    let mut errors = Vec::new();
    for name in names {
        match open(name, 0).map_err(|error| unloadable(backend, name, &error)).and_then(&accept) {
            Ok(driver) => return Ok(driver),
            Err(error) => errors.push(error),
        }
    }
    let installed = errors.iter().position(|error| !matches!(error, Error::NoDriver { .. }));
    Err(errors.swap_remove(installed.unwrap_or(0)))
}

/// The dynamic loader names the file that it failed on. That is `name` itself only if its search
/// found nothing; otherwise it is a dependency, or the full path of a damaged file.
fn unloadable(backend: Backend, name: &Path, error: &libloading::Error) -> Error {
    let reason = message(error);
    let is_absent = match name.parent() == Some(Path::new("")) {
        true => reason.split([' ', ':']).any(|word| Path::new(word) == name),
        false => !name.exists(),
    };
    match is_absent {
        true => Error::NoDriver { backend, reason },
        false => Error::BrokenDriver { backend, library: name.display().to_string(), reason },
    }
}

/// Calls a driver's function for its version, and gives the status and the number. It is asked
/// before any other function is looked up, since the version explains why an old driver lacks some.
///
/// Safety: the function must take nothing but a pointer to an `int`.
pub(super) unsafe fn version(
    backend: Backend,
    library: &Library,
    function: &str,
) -> Result<(Status, u32)> {
    let mut number = 0;
    // SAFETY: the caller vouches for its type, and it writes a local.
    let status = unsafe {
        let get = library.get::<unsafe extern "C" fn(*mut i32) -> Status>(function);
        get.map_err(|error| missing_symbol(backend, &error))?(&raw mut number)
    };
    Ok((status, number.cast_unsigned()))
}

/// Turns the declarations of a driver's functions into `Api`, which has a pointer to each.
macro_rules! api {
    ($(pub fn $name:ident($($parameter:tt: $type:ty),* $(,)?) -> $result:ty;)*) => {
        #[allow(non_snake_case, reason = "the driver's names")]
        pub(super) struct Api {
            $(pub(super) $name: unsafe extern "C" fn($($parameter: $type),*) -> $result,)*
        }

        impl Api {
            /// Safety: `library` is the driver that has these functions, and is never unloaded.
            pub(super) unsafe fn new(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: passed on from the caller.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}
pub(super) use api;

pub(super) fn missing_symbol(backend: Backend, error: &libloading::Error) -> Error {
    Error::MissingSymbol { backend, reason: message(error) }
}

/// The dynamic loader's message, which libloading keeps as its error's source.
fn message(error: &libloading::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

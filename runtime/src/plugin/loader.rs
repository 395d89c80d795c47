//! Finds a GPU driver's library, and tells one that is absent from one that is broken.

use std::error::Error as _;
use std::path::{Path, PathBuf};

use libloading::Library;
use libloading::os::unix;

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

pub(super) fn missing_symbol(backend: Backend, error: &libloading::Error) -> Error {
    Error::MissingSymbol { backend, reason: message(error) }
}

/// The dynamic loader's message, which libloading keeps as its error's source.
fn message(error: &libloading::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

//! The CUDA driver API, for primary contexts. Each export has the name, parameters and contract of
//! its namesake in `cuda.h`, which is also what makes the unsafe ones safe to call.

#![allow(non_snake_case)]

mod device;
mod graph;
mod memory;
mod module;
mod status;
mod stream;

use std::cell::RefCell;
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lanesolve_sim_core::{Driver, Error, Vendor};
use status::Status;

/// A pointer to a result, which may be null.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

static INITIALISED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// This thread's stack of contexts, as the devices whose primary contexts they are.
    static CONTEXTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// A call that may precede `cuInit`.
fn early_call(name: &'static str, body: impl FnOnce(&mut Driver) -> Result<(), Error>) -> Status {
    Driver::call(Vendor::Nvidia, name, body).map_or_else(status::of, |()| 0)
}

/// A call that needs no context.
fn call(name: &'static str, body: impl FnOnce(&mut Driver) -> Result<(), Error>) -> Status {
    early_call(name, |driver| {
        require(INITIALISED.load(Relaxed), status::NOT_INITIALIZED)?;
        body(driver)
    })
}

/// A call in the thread's current context, whose device `body` gets.
fn context_call(
    name: &'static str,
    body: impl FnOnce(&mut Driver, usize) -> Result<(), Error>,
) -> Status {
    call(name, |driver| {
        let device = current().ok_or(status::INVALID_CONTEXT)?;
        require(driver.references(device) > 0, status::CONTEXT_IS_DESTROYED)?;
        body(driver, device)
    })
}

fn current() -> Option<usize> {
    CONTEXTS.try_with(|stack| stack.borrow().last().copied()).ok().flatten()
}

fn require(condition: bool, error: Error) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(error) }
}

/// Stores a result, which is made only if there is somewhere to put it.
fn give<T>(out: Out<'_, T>, make: impl FnOnce() -> Result<T, Error>) -> Result<(), Error> {
    out.ok_or(Error::InvalidValue)?.write(make()?);
    Ok(())
}

/// Writes as much of `text` as fits, and a NUL.
///
/// # Safety
///
/// `buffer` must be null or have room for `size` bytes.
unsafe fn give_text(buffer: *mut c_char, size: usize, text: &str) -> Result<(), Error> {
    require(!buffer.is_null() && size > 0, Error::InvalidValue)?;
    let bytes: Vec<u8> = text.bytes().take(size - 1).chain([0]).collect();
    // SAFETY: there are at most `size` bytes.
    unsafe { buffer.copy_from(bytes.as_ptr().cast(), bytes.len()) };
    Ok(())
}

//! The exported operations. Each fills in a [`Request`], which is checked in one place.

use std::ffi::{c_int, c_void};

use lanesolve_runtime::Device;

use super::device::{Cached, Handle, Solvers, with};
use super::failure::{Failure, Outcome};
use super::view::{Checked, Named, RawView, given, is_single};
use crate::internals::Task;
use crate::{Solver, Timing};

/// Whether to solve with A or with its transpose.
pub(super) mod form {
    use super::c_int;

    pub(crate) const PLAIN: c_int = 0;
    pub(crate) const TRANSPOSED: c_int = 1;
}

/// Solves A X = B, or A^T X = B if `form` is `LANESOLVE_TRANSPOSED`. `x` may be `b`.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_solve(
    device: Option<&Handle>,
    form: c_int,
    a: Option<&RawView>,
    b: Option<&RawView>,
    x: Option<&RawView>,
    status: Option<&RawView>,
    stream: *mut c_void,
) -> c_int {
    with(device, |solvers| {
        let task = by_form(form, Task::Solve, Task::SolveTransposed)?;
        let request = Request {
            task,
            a: given("a", a)?,
            b: Some(given("b", b)?),
            x: given("x", x)?,
            pivots: None,
            status: given("status", status)?,
        };
        // SAFETY: the header's conditions.
        unsafe { request.run(solvers, stream) }
    })
}

/// Factors P A = L U as LAPACK's `getrf` does, with 1-based pivots. `lu` may be `a`.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_factor(
    device: Option<&Handle>,
    a: Option<&RawView>,
    lu: Option<&RawView>,
    pivots: Option<&RawView>,
    status: Option<&RawView>,
    stream: *mut c_void,
) -> c_int {
    with(device, |solvers| {
        let request = Request {
            task: Task::Factor,
            a: given("a", a)?,
            b: None,
            x: given("lu", lu)?,
            pivots: Some(given("pivots", pivots)?),
            status: given("status", status)?,
        };
        // SAFETY: the header's conditions.
        unsafe { request.run(solvers, stream) }
    })
}

/// As `lanesolve_solve`, from the factors of A, as LAPACK's `getrs` does. `x` may be `b`.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_substitute(
    device: Option<&Handle>,
    form: c_int,
    lu: Option<&RawView>,
    pivots: Option<&RawView>,
    b: Option<&RawView>,
    x: Option<&RawView>,
    status: Option<&RawView>,
    stream: *mut c_void,
) -> c_int {
    with(device, |solvers| {
        let task = by_form(form, Task::Substitute, Task::SubstituteTransposed)?;
        let request = Request {
            task,
            a: given("lu", lu)?,
            b: Some(given("b", b)?),
            x: given("x", x)?,
            pivots: Some(given("pivots", pivots)?),
            status: given("status", status)?,
        };
        // SAFETY: the header's conditions.
        unsafe { request.run(solvers, stream) }
    })
}

/// Inverts A. `inverse` may be `a`.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_inverse(
    device: Option<&Handle>,
    a: Option<&RawView>,
    inverse: Option<&RawView>,
    status: Option<&RawView>,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the header's conditions.
    unsafe { function(device, Task::Inverse, a, ("inverse", inverse), status, stream) }
}

/// Writes det A, as 1 x 1. That of a singular system is 0.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_determinant(
    device: Option<&Handle>,
    a: Option<&RawView>,
    determinant: Option<&RawView>,
    status: Option<&RawView>,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the header's conditions.
    unsafe { function(device, Task::Determinant, a, ("determinant", determinant), status, stream) }
}

/// Writes the sign of det A and the natural logarithm of its magnitude, as 2 x 1.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_log_determinant(
    device: Option<&Handle>,
    a: Option<&RawView>,
    sign_and_log: Option<&RawView>,
    status: Option<&RawView>,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the header's conditions.
    unsafe {
        function(device, Task::LogDeterminant, a, ("sign_and_log", sign_and_log), status, stream)
    }
}

/// Writes the reciprocal of the condition number in the 1-norm, as 1 x 1.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_rcond(
    device: Option<&Handle>,
    a: Option<&RawView>,
    rcond: Option<&RawView>,
    status: Option<&RawView>,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the header's conditions.
    unsafe { function(device, Task::Rcond, a, ("rcond", rcond), status, stream) }
}

/// A function of the matrix with one result. Safety: the header's conditions.
unsafe fn function(
    device: Option<&Handle>,
    task: Task,
    a: Option<&RawView>,
    (name, x): (&'static str, Option<&RawView>),
    status: Option<&RawView>,
    stream: *mut c_void,
) -> c_int {
    with(device, |solvers| {
        let (a, x, status) = (given("a", a)?, given(name, x)?, given("status", status)?);
        // SAFETY: passed on from the caller.
        unsafe { Request { task, a, b: None, x, pivots: None, status }.run(solvers, stream) }
    })
}

pub(super) fn by_form<R>(form: c_int, plain: R, transposed: R) -> Outcome<R> {
    match form {
        form::PLAIN => Ok(plain),
        form::TRANSPOSED => Ok(transposed),
        _ => Err(Failure::argument(format_args!(
            "form is {form}, but must be LANESOLVE_PLAIN or LANESOLVE_TRANSPOSED"
        ))),
    }
}

struct Request<'a> {
    task: Task,
    a: Named<'a>,
    b: Option<Named<'a>>,
    x: Named<'a>,
    pivots: Option<Named<'a>>,
    status: Named<'a>,
}

impl Request<'_> {
    /// Safety: the header's conditions on views and streams.
    unsafe fn run(&self, solvers: &Solvers, stream: *mut c_void) -> Outcome {
        // SAFETY: passed on from the caller.
        unsafe {
            match is_single(self.a)? {
                true => self.run_in::<f32>(solvers, stream),
                false => self.run_in::<f64>(solvers, stream),
            }
        }
    }

    /// Safety: as for [`Request::run`].
    unsafe fn run_in<T: Cached>(&self, solvers: &Solvers, stream: *mut c_void) -> Outcome {
        let solver = solvers.of_order::<T>(self.a.1.rows)?;
        let views = [Some(self.a), self.b, Some(self.x), self.pivots, Some(self.status)];
        // SAFETY: passed on from the caller.
        unsafe {
            match solvers.stream(views.into_iter().flatten(), stream)? {
                Some(stream) => self.call(&solver.on(&stream), Some(stream.device())),
                None => self.call(solver, None),
            }
        }
    }

    /// Safety: as for [`Request::run`].
    unsafe fn call<T: Cached>(
        &self,
        solver: &Solver<T, impl Timing>,
        gpu: Option<&Device>,
    ) -> Outcome {
        // SAFETY: the caller vouches for the entries of each view.
        let floats = |view| unsafe { Checked::<T>::new(view, gpu) };
        // SAFETY: as above.
        let integers = |view| unsafe { Checked::<i32>::new(view, gpu) };
        let (a, b, x) = (floats(self.a)?, self.b.map(floats).transpose()?, floats(self.x)?);
        let (pivots, status) = (self.pivots.map(integers).transpose()?, integers(self.status)?);

        // A shape check follows, so `x` is `a` only where it is n x n.
        let replaced = b.as_ref().unwrap_or(&a);
        if !x.extent.is(&replaced.extent) {
            x.extent.check_apart(&replaced.extent)?;
        }
        if b.is_some() {
            x.extent.check_apart(&a.extent)?;
        }
        for other in [Some(&a), b.as_ref(), Some(&x)].into_iter().flatten() {
            status.extent.check_apart(&other.extent)?;
            pivots.iter().try_for_each(|pivots| pivots.extent.check_apart(&other.extent))?;
        }
        pivots.iter().try_for_each(|pivots| status.extent.check_apart(&pivots.extent))?;

        // SAFETY: outputs overlap nothing but the input that they replace: checked above where
        // that can be known, and otherwise the caller's promise.
        unsafe {
            let (task, a) = (self.task, Some(a.input().into()));
            let (x, status) = (Some(x.output()?.into()), Some(status.output()?.into()));
            match (b.map(|b| b.input().into()), pivots) {
                (b @ Some(_), Some(pivots)) => {
                    solver.run(task, &[a, Some(pivots.input().into()), b, x, status])
                }
                (b @ Some(_), None) => solver.run(task, &[a, b, x, status]),
                (None, Some(pivots)) => {
                    solver.run(task, &[a, x, Some(pivots.output()?.into()), status])
                }
                (None, None) => solver.run(task, &[a, x, status]),
            }?;
        }
        Ok(())
    }
}

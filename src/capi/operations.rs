//! The exported operations: a function for each, and `lanesolve_run`, which runs any with options.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use lanesolve_ops::Op;

use super::device::{Handle, Solvers, with};
use super::failure::{Failure, Outcome};
use super::options::RawOptions;
use super::recent::{self, Key};
use super::request::{MOST_VIEWS, Purpose, with_call};
use super::view::RawView;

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
        let views = [a, b, x, status];
        // SAFETY: the header's conditions.
        unsafe {
            match is_transposed(form)? {
                false => run(solvers, Op::Solve, None, &views, stream),
                true => run(solvers, Op::SolveTransposed, None, &views, stream),
            }
        }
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
    // SAFETY: the header's conditions.
    with(device, |solvers| unsafe {
        run(solvers, Op::Factor, None, &[a, lu, pivots, status], stream)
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
        let views = [lu, pivots, b, x, status];
        // SAFETY: the header's conditions.
        unsafe {
            match is_transposed(form)? {
                false => run(solvers, Op::Substitute, None, &views, stream),
                true => run(solvers, Op::SubstituteTransposed, None, &views, stream),
            }
        }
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
    with(device, |solvers| unsafe {
        run(solvers, Op::Inverse, None, &[a, inverse, status], stream)
    })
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
    with(device, |solvers| unsafe {
        run(solvers, Op::Determinant, None, &[a, determinant, status], stream)
    })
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
    with(device, |solvers| unsafe {
        run(solvers, Op::LogDeterminant, None, &[a, sign_and_log, status], stream)
    })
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
    with(device, |solvers| unsafe { run(solvers, Op::Rcond, None, &[a, rcond, status], stream) })
}

/// The operations of `lanesolve_run`, each with its views in order. These values are fixed.
pub(super) mod operation {
    use super::c_int;

    /// a, b, x, status
    pub(crate) const OP_SOLVE: c_int = 1;
    /// a, b, x, status
    pub(crate) const OP_SOLVE_TRANSPOSED: c_int = 2;
    /// a, lu, pivots, status
    pub(crate) const OP_FACTOR: c_int = 3;
    /// lu, pivots, b, x, status
    pub(crate) const OP_SUBSTITUTE: c_int = 4;
    /// lu, pivots, b, x, status
    pub(crate) const OP_SUBSTITUTE_TRANSPOSED: c_int = 5;
    /// a, inverse, status
    pub(crate) const OP_INVERSE: c_int = 6;
    /// a, determinant, status
    pub(crate) const OP_DETERMINANT: c_int = 7;
    /// a, sign_and_log, status
    pub(crate) const OP_LOG_DETERMINANT: c_int = 8;
    /// a, rcond, status
    pub(crate) const OP_RCOND: c_int = 9;
    /// a, b, x, status; with the conjugate transpose of A
    pub(crate) const OP_SOLVE_ADJOINT: c_int = 10;
    /// lu, pivots, b, x, status
    pub(crate) const OP_SUBSTITUTE_ADJOINT: c_int = 11;
    /// a, factor, status
    pub(crate) const OP_CHOLESKY: c_int = 20;
    /// a, b, x, status
    pub(crate) const OP_CHOLESKY_SOLVE: c_int = 21;
    /// factor, b, x, status
    pub(crate) const OP_CHOLESKY_SUBSTITUTE: c_int = 22;
    /// a, inverse, status
    pub(crate) const OP_CHOLESKY_INVERSE: c_int = 23;
    /// a, log_determinant, status
    pub(crate) const OP_CHOLESKY_LOG_DETERMINANT: c_int = 24;
    /// a, q, r, status; with k = min(m, n), q is m x k and r is k x n
    pub(crate) const OP_QR: c_int = 30;
    /// a, q, r, status; q is m x m and r is m x n
    pub(crate) const OP_QR_COMPLETE: c_int = 31;
    /// a, r, status
    pub(crate) const OP_QR_TRIANGLE: c_int = 32;
    /// a, packed, tau, status; as LAPACK's `geqrf`
    pub(crate) const OP_QR_PACKED: c_int = 33;
    /// a, b, x, residuals, rank, status; residuals is 1 x nrhs and real
    pub(crate) const OP_LEAST_SQUARES: c_int = 34;
    /// a, values, vectors, status; values is n x 1 and real
    pub(crate) const OP_EIGH: c_int = 40;
    /// a, values, status
    pub(crate) const OP_EIGVALSH: c_int = 41;
    /// a, u, values, vh, status; with k = min(m, n), u is m x k, values k x 1 and real, vh k x n
    pub(crate) const OP_SVD: c_int = 42;
    /// a, u, values, vh, status; with square u and vh
    pub(crate) const OP_SVD_FULL: c_int = 43;
    /// a, values, status
    pub(crate) const OP_SVDVALS: c_int = 44;
    /// a, inverse, status; inverse is n x m
    pub(crate) const OP_PINV: c_int = 45;
    /// a, rotation, stretch, status; rotation is m x n and stretch n x n
    pub(crate) const OP_POLAR: c_int = 46;
    /// band, b, x, status; band is (lower + upper + 1) x n
    pub(crate) const OP_BAND_SOLVE: c_int = 50;
    /// band, factors, pivots, status; both (2 lower + upper + 1) x n
    pub(crate) const OP_BAND_FACTOR: c_int = 51;
    /// factors, pivots, b, x, status
    pub(crate) const OP_BAND_SUBSTITUTE: c_int = 52;
    /// dl, d, du, b, x, status; each diagonal is n x 1
    pub(crate) const OP_TRIDIAGONAL_SOLVE: c_int = 53;
    /// dl, d, du, factors, pivots, status; factors is 4 x n, with lower = 1
    pub(crate) const OP_TRIDIAGONAL_FACTOR: c_int = 54;
}

/// Runs any of the operations above on its `count` views, with `options`. Null means the defaults,
/// which the operation's own function uses. A substitution does not factor, so it ignores
/// `check_pivots` and `equilibrate`; the factors of an equilibrated call need no option.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn lanesolve_run(
    device: Option<&Handle>,
    operation: c_int,
    views: *const RawView,
    count: usize,
    options: Option<NonNull<RawOptions>>,
    stream: *mut c_void,
) -> c_int {
    with(device, |solvers| {
        let op = by_code(operation)?;
        if count != op.operands().len() {
            let names = Vec::from_iter(op.operands().iter().map(|it| it.name)).join(", ");
            let why = format!("count is {count}, but the operation's views are {names}");
            return Err(Failure::argument(why));
        }
        let views = NonNull::new(views.cast_mut()).ok_or_else(|| Failure::null("views"))?;
        // SAFETY: the header's conditions.
        unsafe {
            let views = NonNull::slice_from_raw_parts(views, count).as_ref();
            let views: [_; MOST_VIEWS] = std::array::from_fn(|at| views.get(at));
            let options = if options.is_some() { Some(&RawOptions::read(options)?) } else { None };
            run(solvers, op, options, &views[..count], stream)
        }
    })
}

/// Safety: the header's conditions.
// Each export has a copy of it, in which the table's row and the loops over it are folded away.
#[inline(always)]
pub(super) unsafe fn run(
    solvers: &Solvers,
    op: Op,
    given: Option<&RawOptions>,
    views: &[Option<&RawView>],
    stream: *mut c_void,
) -> Outcome {
    let key = (Key { solvers: solvers.serial, op }, given);
    // SAFETY: passed on from the caller.
    unsafe {
        // A call with a mask is never kept, so it is like none.
        if recent::repeat(key, views, &solvers.host_stream)? {
            return Ok(());
        }
        let options = given.copied().unwrap_or_default();
        with_call(
            solvers,
            (op, Purpose::Run),
            (views, options.mask(), options.lower()),
            stream,
            #[inline(always)]
            |dispatcher, call, stream| {
                call.set_flags(options.flags(op), dispatcher.settings.scalar)?;
                call.set_tolerance(options.tolerance())?;
                if let Some((launcher, _)) = dispatcher.on_host(call, stream)? {
                    recent::remember(key, views, launcher, &{ *call });
                }
                Ok(dispatcher.run(call, stream)?)
            },
        )
    }
}

#[inline]
pub(super) fn is_transposed(form: c_int) -> Outcome<bool> {
    match form {
        form::PLAIN => Ok(false),
        form::TRANSPOSED => Ok(true),
        _ => Err(Failure::argument(format_args!(
            "form is {form}, but must be LANESOLVE_PLAIN or LANESOLVE_TRANSPOSED"
        ))),
    }
}

/// C's numbers are spelled out, because the order of the table may change in any release.
pub(super) fn by_code(code: c_int) -> Outcome<Op> {
    use operation::*;
    Ok(match code {
        OP_SOLVE => Op::Solve,
        OP_SOLVE_TRANSPOSED => Op::SolveTransposed,
        OP_FACTOR => Op::Factor,
        OP_SUBSTITUTE => Op::Substitute,
        OP_SUBSTITUTE_TRANSPOSED => Op::SubstituteTransposed,
        OP_INVERSE => Op::Inverse,
        OP_DETERMINANT => Op::Determinant,
        OP_LOG_DETERMINANT => Op::LogDeterminant,
        OP_RCOND => Op::Rcond,
        OP_SOLVE_ADJOINT => Op::SolveAdjoint,
        OP_SUBSTITUTE_ADJOINT => Op::SubstituteAdjoint,
        OP_CHOLESKY => Op::CholeskyFactor,
        OP_CHOLESKY_SOLVE => Op::CholeskySolve,
        OP_CHOLESKY_SUBSTITUTE => Op::CholeskySubstitute,
        OP_CHOLESKY_INVERSE => Op::CholeskyInverse,
        OP_CHOLESKY_LOG_DETERMINANT => Op::CholeskyLogDeterminant,
        OP_QR => Op::Qr,
        OP_QR_COMPLETE => Op::QrComplete,
        OP_QR_TRIANGLE => Op::QrTriangle,
        OP_QR_PACKED => Op::QrPacked,
        OP_LEAST_SQUARES => Op::LeastSquares,
        OP_EIGH => Op::Eigh,
        OP_EIGVALSH => Op::Eigvalsh,
        OP_SVD => Op::Svd,
        OP_SVD_FULL => Op::SvdFull,
        OP_SVDVALS => Op::Svdvals,
        OP_PINV => Op::Pinv,
        OP_POLAR => Op::Polar,
        OP_BAND_SOLVE => Op::BandSolve,
        OP_BAND_FACTOR => Op::BandFactor,
        OP_BAND_SUBSTITUTE => Op::BandSubstitute,
        OP_TRIDIAGONAL_SOLVE => Op::TridiagonalSolve,
        OP_TRIDIAGONAL_FACTOR => Op::TridiagonalFactor,
        _ => {
            let why = format!("operation is {code}, which is no LANESOLVE_OP_ of this library");
            return Err(Failure::argument(why));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_of_the_table_has_a_number_in_c() {
        for op in Op::ALL.into_iter().filter(|op| op.general().is_none()) {
            assert!((1..1000).any(|code| by_code(code).is_ok_and(|it| it == op)), "{op:?}");
        }
    }
}

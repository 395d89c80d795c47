"""Least squares, for systems of any shape and rank."""

from typing import NamedTuple, Unpack

import numpy as np

from .._arrays import Array, ArrayLike, adjoint, as_array, constant
from .._errors import ConvergenceError
from .._operation import Call, OnFailure, Operation
from .._run import Options, run, run_on_columns, tolerance_of


class LstsqResult(NamedTuple):
    """What `lstsq` returns: the first three results of NumPy's."""

    solution: Array
    residuals: Array
    rank: Array


def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    rcond: float | None = None,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> LstsqResult:
    """Finds the x of least norm that minimises each column of a x - b, for each system.

    `a` has the shape (..., m, n), up to 256 x 64 or 64 x 256. `b` is one vector of shape (m,), or
    else has the shape (..., m, k). The rank counts the singular values above `rcond` times the
    largest, and the others count as zero. By default `rcond` is eps * max(m, n), as in NumPy.

    `residuals` has the sum of squares of each column of a x - b. Unlike NumPy's, it is never empty.
    A system that is not finite gives NaN and the rank 0.

    >>> a = np.array([[[1, 0], [1, 1], [1, 2]], [[1, 1], [1, 1], [1, 1]]])
    >>> x, residuals, rank = la.lstsq(a, [1, 2, 6])
    >>> x
    array([[0.5, 2.5],
           [1.5, 1.5]])
    >>> residuals
    array([[ 1.5],
           [14. ]])
    >>> rank
    array([2, 1], dtype=int32)
    """
    return LstsqResult(*_solve(a, b, rcond, ConvergenceError, options, out))


def lstsq_ex(
    a: ArrayLike,
    b: ArrayLike,
    rcond: float | None = None,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> tuple[LstsqResult, Array]:
    """`lstsq`, and a status for each system. It is 1 if the singular values did not converge.

    >>> la.lstsq_ex([[[1], [2]], [[1], [np.nan]]], [1, 2])[1]
    array([ 0, -1], dtype=int32)
    """
    x, residuals, rank, status = _solve(a, b, rcond, "status", options, out)
    return LstsqResult(x, residuals, rank), status


def _solve(
    a: ArrayLike,
    b: ArrayLike,
    rcond: float | None,
    on_failure: OnFailure,
    options: Options,
    out: Array | None,
) -> tuple[Array, ...]:
    tolerance = tolerance_of("rcond", rcond)
    a, b = as_array(a), as_array(b)

    def results(a: Array, b: Array, out: Array | None) -> tuple[Array, ...]:
        return run_on_columns(LSTSQ, (a,), b, on_failure, options, out, tolerance=tolerance)

    x, residuals, *rest = results(a, b, out)
    # No kernel runs on an input without columns, yet the residuals or the rank need not be zero.
    if a.shape[-1] == 0:
        _, residuals, *rest = results(_zero_column(a), b, None)
    elif b.ndim > 1 and b.shape[-1] == 0:
        _, _, *rest = results(a, _zero_column(b), None)
    return x, residuals, *rest


def _zero_column(empty: Array) -> Array:
    return empty @ constant(np.zeros((0, 1)), empty)


def _gradient(call: Call, g: Array, g_residuals: Array, _: None) -> tuple[Array | None, Array]:
    """The derivative of x = A⁺ b at a constant rank, as Golub and Pereyra give it."""
    (a, b), (x, *_rest) = call.inputs, call.outputs

    def solved(matrix: Array, sides: Array) -> Array:
        return run(LSTSQ, (matrix, sides), tolerance=call.settings.tolerance)[0]

    residual, y = b - a @ x, solved(adjoint(a), g)
    g_b = y + 2 * residual * g_residuals[..., None, :]
    if not call.needed[0]:
        return None, g_b
    outside_range = residual @ adjoint(solved(a, y))
    in_null_space = solved(adjoint(a), x) @ adjoint(g - adjoint(a) @ y)
    return outside_range + in_null_space - g_b @ adjoint(x), g_b


LSTSQ = Operation("LeastSquares", _gradient)

"""Solving and inverting by LU with partial pivoting."""

from typing import Unpack

from .._arrays import Array, ArrayLike, adjoint
from .._errors import SingularMatrixError
from .._operation import Call, Operation
from .._run import PivotOptions, run, run_on_columns


def solve(
    a: ArrayLike, b: ArrayLike, *, out: Array | None = None, **options: Unpack[PivotOptions]
) -> Array:
    """Solves a x = b for each system, as `numpy.linalg.solve` does.

    `a` has the shape (..., n, n). `b` is one vector of shape (n,), or else has the shape
    (..., n, k); so for a stack of vectors pass `b[..., None]`. `out` may be `b` itself.

    Raises `SingularMatrixError` if any matrix is singular.

    >>> a = np.array([[[2, 1], [1, 3]], [[0, 2], [4, 0]]])
    >>> b = np.array([[4, 7], [6, 8]])
    >>> la.solve(a, b[..., None])[..., 0]
    array([[1., 2.],
           [2., 3.]])
    """
    return run_on_columns(SOLVE, (a,), b, SingularMatrixError, options, out)[0]


def solve_ex(
    a: ArrayLike, b: ArrayLike, *, out: Array | None = None, **options: Unpack[PivotOptions]
) -> tuple[Array, Array]:
    """`solve`, and a status for each system instead of an exception.

    A status k from 1 to n says that pivot k is zero, and the solution is NaN. With n + 1 a pivot
    is only rounding noise, and the solution is kept.

    >>> x, status = la.solve_ex([[[2, 1], [1, 3]], [[1, 1], [1, 1]]], [4, 7])
    >>> x
    array([[ 1.,  2.],
           [nan, nan]])
    >>> status
    array([0, 2], dtype=int32)
    """
    x, status = run_on_columns(SOLVE, (a,), b, "status", options, out)
    return x, status


def inv(a: ArrayLike, *, out: Array | None = None, **options: Unpack[PivotOptions]) -> Array:
    """The inverse of each matrix, as `numpy.linalg.inv` gives it. `out` may be `a` itself.

    Raises `SingularMatrixError` if any matrix is singular.

    >>> la.inv([[1, 1], [0, 2]])
    array([[ 1. , -0.5],
           [ 0. ,  0.5]])
    """
    return run(INVERSE, (a,), SingularMatrixError, options, out)[0]


def inv_ex(
    a: ArrayLike, *, out: Array | None = None, **options: Unpack[PivotOptions]
) -> tuple[Array, Array]:
    """`inv`, and the statuses of `solve_ex` instead of an exception.

    >>> la.inv_ex([[[4]], [[0]]])[1]
    array([0, 1], dtype=int32)
    """
    inverse, status = run(INVERSE, (a,), "status", options, out)
    return inverse, status


def _solve_gradient(call: Call, g: Array) -> tuple[Array | None, Array]:
    (a, _), (x,) = call.inputs, call.outputs
    (g_b,) = run(SOLVE_ADJOINT, (a, g), flags=call.settings.flags)
    return -g_b @ adjoint(x) if call.needed[0] else None, g_b


def _solve_adjoint_gradient(call: Call, g: Array) -> tuple[Array | None, Array]:
    (a, _), (x,) = call.inputs, call.outputs
    (g_b,) = run(SOLVE, (a, g), flags=call.settings.flags)
    return -x @ adjoint(g_b) if call.needed[0] else None, g_b


def _inverse_gradient(call: Call, g: Array) -> tuple[Array]:
    inverse = adjoint(call.outputs[0])
    return (-inverse @ g @ inverse,)


SOLVE = Operation("Solve", _solve_gradient)
SOLVE_ADJOINT = Operation("SolveAdjoint", _solve_adjoint_gradient)
INVERSE = Operation("Inverse", _inverse_gradient)

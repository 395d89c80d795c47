"""Cholesky's factorisation, for symmetric or Hermitian positive definite matrices."""

from typing import Unpack

import numpy as np

from .._arrays import Array, ArrayLike, adjoint, as_array, constant, require_finite
from .._errors import NotPositiveDefiniteError
from .._native import FLAGS
from .._operation import Call, Operation
from .._run import CheckOptions, Options, run, run_on_columns
from . import factors
from ._triangle import folded, lower_part, turned


def cholesky(
    a: ArrayLike,
    *,
    upper: bool = False,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> Array:
    """The factor L of a = L Lᴴ, or with `upper` the U of a = Uᴴ U, as in `numpy.linalg.cholesky`.

    Only that triangle of `a` is used. `out` may be `a` itself. Raises `NotPositiveDefiniteError`
    if any matrix is not positive definite, or holds a NaN.

    >>> la.cholesky([[4, 2], [2, 10]])
    array([[2., 0.],
           [1., 3.]])
    """
    return run(FACTOR, (a,), NotPositiveDefiniteError, options, out, flags=_flags(upper))[0]


def cholesky_ex(
    a: ArrayLike,
    *,
    upper: bool = False,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> tuple[Array, Array]:
    """`cholesky`, and a status for each system instead of an exception.

    A status k from 1 to n says that pivot k is not positive, and the factor is NaN. With n + 1 a
    pivot is only rounding noise, and the factor is kept.

    >>> la.cholesky_ex([[[4, 2], [2, 10]], [[1, 1], [1, 1]]])[1]
    array([0, 2], dtype=int32)
    """
    factor, status = run(FACTOR, (a,), "status", options, out, flags=_flags(upper))
    return factor, status


def cho_solve(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = False,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Solves with a factor that `cholesky` or SciPy gave, as `scipy.linalg.cho_solve` does.

    `b` is as in `solve`. `overwrite_b` has no effect; to solve in place, pass `out=b`.

    >>> la.cho_solve((la.cholesky([[4, 2], [2, 5]]), True), [8, 12])
    array([1., 2.])
    """
    if check_finite:
        require_finite(as_array(b))
    (c, lower), error = _pair(c_and_lower), NotPositiveDefiniteError
    return run_on_columns(SUBSTITUTE, (c,), b, error, options, out, flags=_flags(not lower))[0]


def cho_solve_ex(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> tuple[Array, Array]:
    """`cho_solve`, and statuses. Status k says that diagonal entry k is not positive.

    >>> la.cho_solve_ex(([[1, 0], [1, 0]], True), [1, 2])
    (array([nan, nan]), np.int32(2))
    """
    c, lower = _pair(c_and_lower)
    x, status = run_on_columns(SUBSTITUTE, (c,), b, "status", options, out, flags=_flags(not lower))
    return x, status


def solve_definite(
    a: ArrayLike,
    b: ArrayLike,
    *,
    upper: bool = False,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> Array:
    """`solve` by `cholesky`, which takes half the arithmetic and uses one triangle of `a`.

    >>> la.solve_definite([[4, 2], [2, 5]], [8, 12])
    array([1., 2.])
    """
    error = NotPositiveDefiniteError
    return run_on_columns(SOLVE, (a,), b, error, options, out, flags=_flags(upper))[0]


def solve_definite_ex(
    a: ArrayLike,
    b: ArrayLike,
    *,
    upper: bool = False,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> tuple[Array, Array]:
    """`solve_definite`, and the statuses of `cholesky_ex`.

    >>> la.solve_definite_ex([[[4]], [[-4]]], [8])[1]
    array([0, 1], dtype=int32)
    """
    x, status = run_on_columns(SOLVE, (a,), b, "status", options, out, flags=_flags(upper))
    return x, status


def inv_definite(
    a: ArrayLike,
    *,
    upper: bool = False,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> Array:
    """`inv` by `cholesky`. The result is exactly symmetric or Hermitian.

    >>> la.inv_definite([[1, 1], [1, 2]])
    array([[ 2., -1.],
           [-1.,  1.]])
    """
    return run(INVERSE, (a,), NotPositiveDefiniteError, options, out, flags=_flags(upper))[0]


def inv_definite_ex(
    a: ArrayLike,
    *,
    upper: bool = False,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> tuple[Array, Array]:
    """`inv_definite`, and the statuses of `cholesky_ex`.

    >>> la.inv_definite_ex([[[4]], [[0]]])[1]
    array([0, 1], dtype=int32)
    """
    inverse, status = run(INVERSE, (a,), "status", options, out, flags=_flags(upper))
    return inverse, status


def logdet_definite(a: ArrayLike, *, upper: bool = False, **options: Unpack[CheckOptions]) -> Array:
    """The natural logarithm of each determinant, by `cholesky`. It is real.

    >>> print(round(la.logdet_definite(np.diag([1e200, 1e200])), 3))
    921.034
    """
    return run(LOG_DETERMINANT, (a,), NotPositiveDefiniteError, options, flags=_flags(upper))[0]


def logdet_definite_ex(
    a: ArrayLike, *, upper: bool = False, **options: Unpack[CheckOptions]
) -> tuple[Array, Array]:
    """`logdet_definite`, and the statuses of `cholesky_ex`.

    >>> la.logdet_definite_ex([[[1]], [[-1]]])
    (array([ 0., nan]), array([0, 1], dtype=int32))
    """
    logarithm, status = run(LOG_DETERMINANT, (a,), "status", options, flags=_flags(upper))
    return logarithm, status


def _pair(c_and_lower: tuple[ArrayLike, bool]) -> tuple[ArrayLike, bool]:
    if not isinstance(c_and_lower, tuple | list) or len(c_and_lower) != 2:
        raise TypeError("the first argument must be the pair (factor, lower)")
    return c_and_lower


def _flags(upper: bool) -> int:
    return FLAGS["UPPER"] if upper else 0


def _factor_gradient(call: Call, g: Array) -> tuple[Array]:
    """Ā = L⁻ᴴ Φ(Lᴴ L̄) L⁻¹, where Φ takes the lower triangle and halves the diagonal."""
    upper = adjoint(turned(call, call.outputs[0]))
    middle = lower_part(call, upper @ call.xp.tril(turned(call, g)), 0.5)
    no_exchanges = constant(np.arange(int(upper.shape[-1])) + 1, upper.real)
    no_exchanges = call.xp.asarray(no_exchanges, dtype=call.xp.int32)
    (left,) = run(factors.SUBSTITUTE, (upper, no_exchanges, middle))
    return (folded(call, run(factors.SUBSTITUTE, (upper, no_exchanges, adjoint(left)))[0]),)


def _solve_gradient(call: Call, g: Array) -> tuple[Array | None, Array]:
    (a, _), (x,) = call.inputs, call.outputs
    (g_b,) = run(SOLVE, (a, g), flags=call.settings.flags)
    return folded(call, -g_b @ adjoint(x)) if call.needed[0] else None, g_b


def _substitute_gradient(call: Call, g: Array) -> tuple[Array | None, Array]:
    (factor, _), (x,) = call.inputs, call.outputs
    (g_b,) = run(SUBSTITUTE, (factor, g), flags=call.settings.flags)
    if not call.needed[0]:
        return None, g_b
    g_lower = -(g_b @ adjoint(x) + x @ adjoint(g_b)) @ lower_part(call, turned(call, factor))
    return turned(call, lower_part(call, g_lower)), g_b


def _inverse_gradient(call: Call, g: Array) -> tuple[Array]:
    return (folded(call, -call.outputs[0] @ g @ call.outputs[0]),)


def _log_determinant_gradient(call: Call, g: Array) -> tuple[Array]:
    (inverse,) = run(INVERSE, (call.inputs[0],), flags=call.settings.flags)
    return (folded(call, g[..., None, None] * inverse),)


FACTOR = Operation("CholeskyFactor", _factor_gradient)
SOLVE = Operation("CholeskySolve", _solve_gradient)
SUBSTITUTE = Operation("CholeskySubstitute", _substitute_gradient)
INVERSE = Operation("CholeskyInverse", _inverse_gradient)
LOG_DETERMINANT = Operation("CholeskyLogDeterminant", _log_determinant_gradient)

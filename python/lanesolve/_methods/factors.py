"""LU factors that are kept and used again, in SciPy's form."""

from typing import Literal, Unpack

import numpy as np

from .._arrays import Array, ArrayLike, adjoint, as_array, constant, require_finite
from .._errors import SingularMatrixError
from .._operation import Call, OnFailure, Operation
from .._run import PIVOTS_FROM_ZERO, Options, PivotOptions, run, run_on_columns


def lu_factor(
    a: ArrayLike,
    overwrite_a: bool = False,
    check_finite: bool = False,
    *,
    out: Array | None = None,
    **options: Unpack[PivotOptions],
) -> tuple[Array, Array]:
    """Factors each matrix, and gives the `(lu, piv)` of `scipy.linalg.lu_factor`.

    Step k exchanged row k with row `piv[k]`, counting from 0. `overwrite_a` has no effect; to
    factor in place, pass `out=a`. Raises `SingularMatrixError` if any matrix is singular.

    >>> lu, piv = la.lu_factor([[1, 3], [2, 2]])
    >>> lu
    array([[2. , 2. ],
           [0.5, 2. ]])
    >>> piv
    array([1, 1], dtype=int32)
    """
    if check_finite:
        require_finite(as_array(a))
    return _from_zero(*run(FACTOR, (a,), SingularMatrixError, options, out))


def lu_factor_ex(
    a: ArrayLike, *, out: Array | None = None, **options: Unpack[PivotOptions]
) -> tuple[tuple[Array, Array], Array]:
    """`lu_factor`, and the statuses of `solve_ex` instead of an exception.

    >>> (lu, piv), status = la.lu_factor_ex([[[1, 3], [2, 2]], [[0, 1], [0, 1]]])
    >>> status
    array([0, 1], dtype=int32)
    """
    lu, pivots, status = run(FACTOR, (a,), "status", options, out)
    return _from_zero(lu, pivots), status


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: Literal[0, 1, 2] = 0,
    overwrite_b: bool = False,
    check_finite: bool = False,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Solves with the factors that `lu_factor` or SciPy gave, as `scipy.linalg.lu_solve` does.

    The system is a x = b if `trans` is 0, aᵀ x = b if it is 1, and aᴴ x = b if it is 2. `b` is as
    in `solve`. `overwrite_b` has no effect; to solve in place, pass `out=b`. Raises
    `SingularMatrixError` if any factor is singular.

    >>> la.lu_solve(la.lu_factor([[1, 3], [2, 2]]), [7, 6])
    array([1., 2.])
    """
    if check_finite:
        require_finite(as_array(b))
    return _substitute(lu_and_piv, b, trans, SingularMatrixError, options, out)[0]


def lu_solve_ex(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: Literal[0, 1, 2] = 0,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> tuple[Array, Array]:
    """`lu_solve`, and the statuses of `solve_ex`. A `piv` that is out of range gives -1.

    >>> la.lu_solve_ex((np.eye(2), [[0, 1], [0, 7]]), [3, 4])[1]
    array([ 0, -1], dtype=int32)
    """
    x, status = _substitute(lu_and_piv, b, trans, "status", options, out)
    return x, status


def _from_zero(lu: Array, pivots: Array) -> tuple[Array, Array]:
    """The kernels count rows from 1, as LAPACK does, and SciPy from 0."""
    if isinstance(pivots, np.ndarray):
        return lu, np.subtract(pivots, 1, out=pivots)
    return lu, pivots - 1


def _substitute(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int,
    on_failure: OnFailure,
    options: Options,
    out: Array | None,
) -> tuple[Array, ...]:
    if trans not in (0, 1, 2):
        raise ValueError(f"trans is {trans!r}, but must be 0, 1 or 2")
    lu, piv = lu_and_piv
    operation = (SUBSTITUTE, SUBSTITUTE_TRANSPOSED, SUBSTITUTE_ADJOINT)[trans]
    return run_on_columns(operation, (lu, piv), b, on_failure, options, out, flags=PIVOTS_FROM_ZERO)


def _triangles(call: Call, lu: Array) -> tuple[Array, Array]:
    return call.xp.tril(lu, -1) + constant(np.eye(int(lu.shape[-1])), lu), call.xp.triu(lu)


def _factor_gradient(call: Call, g: Array, _: None) -> tuple[Array]:
    """Ā = Pᵀ L⁻ᴴ (the strict lower triangle of Lᴴ L̄ + the upper triangle of Ū Uᴴ) U⁻ᴴ."""
    xp, (lu, pivots) = call.xp, call.outputs
    lower, upper = _triangles(call, lu)
    middle = xp.tril(adjoint(lower) @ xp.tril(g, -1), -1) + xp.triu(xp.triu(g) @ adjoint(upper))
    no_exchanges = constant(np.arange(int(lu.shape[-1])) + 1, pivots)
    (right,) = run(SUBSTITUTE, (upper, no_exchanges, adjoint(middle)))
    return (run(SUBSTITUTE_ADJOINT, (lower, pivots, adjoint(right)))[0],)


def _through_factors(call: Call, left: Array, right: Array) -> Array | None:
    """The gradient for the factors of A = Pᵀ L U, where that for A is -left rightᴴ."""
    if not call.needed[0]:
        return None
    xp, (lu, pivots, _) = call.xp, call.inputs
    lower, upper = _triangles(call, lu)
    permuted = lower @ run(SUBSTITUTE, (lower, pivots, left))[0]
    g_lower, g_upper = permuted @ adjoint(upper @ right), adjoint(lower) @ permuted @ adjoint(right)
    return -xp.tril(g_lower, -1) - xp.triu(g_upper)


def _substitute_gradient(call: Call, g: Array) -> tuple[Array | None, None, Array]:
    (g_b,) = run(SUBSTITUTE_ADJOINT, (*call.inputs[:2], g))
    return _through_factors(call, g_b, call.outputs[0]), None, g_b


def _transposed_gradient(call: Call, g: Array) -> tuple[Array | None, None, Array]:
    (conjugate,) = run(SUBSTITUTE, (*call.inputs[:2], g.conj()))
    return _through_factors(call, call.outputs[0].conj(), conjugate), None, conjugate.conj()


def _adjoint_gradient(call: Call, g: Array) -> tuple[Array | None, None, Array]:
    (g_b,) = run(SUBSTITUTE, (*call.inputs[:2], g))
    return _through_factors(call, call.outputs[0], g_b), None, g_b


FACTOR = Operation("Factor", _factor_gradient)
SUBSTITUTE = Operation("Substitute", _substitute_gradient)
SUBSTITUTE_TRANSPOSED = Operation("SubstituteTransposed", _transposed_gradient)
SUBSTITUTE_ADJOINT = Operation("SubstituteAdjoint", _adjoint_gradient)

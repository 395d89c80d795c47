"""The singular value decomposition."""

from typing import NamedTuple, Unpack

import numpy as np

from .._arrays import Array, ArrayLike, adjoint, constant
from .._errors import SpectrumError
from .._operation import Call, OnFailure, Operation
from .._run import Options, run
from ._vectors import diagonal, gaps, over, skew, sums, through_signs


class SVDResult(NamedTuple):
    """A matrix as `(U * S[..., None, :]) @ Vh`, with descending values."""

    U: Array
    S: Array
    Vh: Array


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, **options: Unpack[Options]
) -> SVDResult | Array:
    """The singular value decomposition of each matrix, as in `numpy.linalg.svd`.

    The largest entry of each row of `Vh` is real and positive; for a wide matrix, that of each
    column of `U`.

    >>> u, s, vh = la.svd([[0, 0], [0, -4], [2, 0]], full_matrices=False)
    >>> print(u.tolist(), s, vh.tolist())
    [[0.0, 0.0], [-1.0, 0.0], [0.0, 1.0]] [4. 2.] [[0.0, 1.0], [1.0, 0.0]]
    """
    if not compute_uv:
        return svdvals(a, **options)
    return _svd(a, full_matrices, SpectrumError, options)[0]


def svd_ex(
    a: ArrayLike, full_matrices: bool = True, **options: Unpack[Options]
) -> tuple[SVDResult, Array]:
    """`svd`, and the statuses: 1 if the iteration did not converge. For values alone, use
    `svdvals_ex`.

    >>> la.svd_ex([[[1, 2], [2, 4]], [[550, 1], [np.inf, np.inf]]])[1]
    array([ 0, -1], dtype=int32)
    """
    result, (status,) = _svd(a, full_matrices, "status", options)
    return result, status


def svdvals(a: ArrayLike, **options: Unpack[Options]) -> Array:
    """The values of `svd`, with the same bits, in less time.

    >>> la.svdvals([[0, -1], [3, 0]])
    array([3., 1.])
    """
    return run(VALUES, (a,), SpectrumError, options)[0]


def svdvals_ex(a: ArrayLike, **options: Unpack[Options]) -> tuple[Array, Array]:
    """`svdvals`, and the statuses of `svd_ex`.

    >>> la.svdvals_ex([[[3, 4]], [[1, np.nan]]])[1]
    array([ 0, -1], dtype=int32)
    """
    values, status = run(VALUES, (a,), "status", options)
    return values, status


def _svd(
    a: ArrayLike, is_full: bool, on_failure: OnFailure, options: Options
) -> tuple[SVDResult, list[Array]]:
    u, values, vh, *rest = run(FULL if is_full else REDUCED, (a,), on_failure, options)
    if is_full and values.shape[-1] == 0:
        # No kernel runs on an empty matrix, but its other side still needs a basis.
        u, vh = (x + constant(np.eye(int(x.shape[-1])), x) for x in (u, vh))
    return SVDResult(u, values, vh), rest


def _pulled_back(call: Call, u: Array, v: Array, g_u: Array, g_values: Array, g_v: Array) -> Array:
    """The gradient for a tall or square matrix.

    U and V turning together divides by the values' differences, and turning apart by their sums.
    So a loss such as one of U Vᴴ has its exact gradient at repeated values.
    """
    xp, values, count = call.xp, call.outputs[1], int(v.shape[-1])
    if u.shape[-1] > count:
        # The further columns of a full U keep orthogonal to the others.
        u, rest, g_u, g_rest = u[..., :count], u[..., count:], g_u[..., :count], g_u[..., count:]
        g_u = g_u - rest @ (adjoint(g_rest) @ u)
    g_v = g_v + through_signs(xp, v, (u.conj() * g_u).sum(-2) + (v.conj() * g_v).sum(-2))
    along_u = adjoint(u) @ g_u
    left, right = skew(along_u), skew(adjoint(v) @ g_v)
    together = (left + right) * over(xp, gaps(values), values)
    apart = (left - right) * over(xp, sums(values), values)
    gradient = u @ (diagonal(g_values) + together + apart)
    if u.shape[-2] > count:
        gradient = gradient + (g_u - u @ along_u) * over(xp, values[..., None, :], values)
    return gradient @ adjoint(v)


def _gradient(call: Call, g_u: Array, g_values: Array, g_vh: Array) -> tuple[Array]:
    u, v, g_v = call.outputs[0], adjoint(call.outputs[2]), adjoint(g_vh)
    if u.shape[-2] < v.shape[-2]:
        return (adjoint(_pulled_back(call, v, u, g_v, g_values, g_u)),)
    return (_pulled_back(call, u, v, g_u, g_values, g_v),)


def _values_gradient(call: Call, g: Array) -> tuple[Array]:
    u, _, vh = run(REDUCED, (call.inputs[0],))
    return ((u * g[..., None, :]) @ vh,)


REDUCED = Operation("Svd", _gradient)
FULL = Operation("SvdFull", _gradient)
VALUES = Operation("Svdvals", _values_gradient)

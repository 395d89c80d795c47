"""The QR factorisation, by Householder reflections."""

from typing import Any, Literal, NamedTuple, Unpack

import numpy as np

from .._arrays import Array, ArrayLike, adjoint, as_array, constant
from .._operation import Call, Operation
from .._run import Options, run
from .solve import SOLVE

Mode = Literal["reduced", "complete", "r", "raw"]


class QRResult(NamedTuple):
    """What `qr` returns, as NumPy names it."""

    Q: Array
    R: Array


def qr(a: ArrayLike, mode: Mode = "reduced", **options: Unpack[Options]) -> Any:
    """Factors each matrix as Q R, with the modes and the signs of `numpy.linalg.qr`.

    `a` has the shape (..., m, n), up to 256 x 64 or 64 x 256. With k = min(m, n), the result is:

    reduced
        Q of shape (..., m, k), and R of shape (..., k, n).
    complete
        Q of shape (..., m, m), and R of shape (..., m, n).
    r
        The reduced R alone.
    raw
        The transpose of LAPACK's packed factors, of shape (..., n, m), and tau of shape (..., k).

    A matrix that is not finite gives NaN.

    >>> q, r = la.qr([[3, 0], [4, 5]])
    >>> q
    array([[-0.6, -0.8],
           [-0.8,  0.6]])
    >>> r
    array([[-5., -4.],
           [ 0.,  3.]])
    """
    return qr_ex(a, mode, **options)[0]


def qr_ex(a: ArrayLike, mode: Mode = "reduced", **options: Unpack[Options]) -> tuple[Any, Array]:
    """`qr`, and a status for each system, which is -1 if R is not finite.

    >>> la.qr_ex([[[1], [2]], [[1], [np.inf]]], "r")[1]
    array([ 0, -1], dtype=int32)
    """
    if mode not in _MODES:
        raise ValueError(f"mode is {mode!r}, but must be 'reduced', 'complete', 'r' or 'raw'")
    *results, status = run(_MODES[mode], (as_array(a),), "status", options)
    if mode == "r":
        return results[0], status
    if mode == "raw":
        return (results[0].swapaxes(-1, -2), results[1]), status
    q, r = results
    if mode == "complete" and r.shape[-1] == 0:
        q = q + _identity(q)
    return QRResult(q, r), status


def _identity(like: Array) -> Array:
    return constant(np.eye(int(like.shape[-2]), int(like.shape[-1])), like)


def _over_adjoint(left: Array, right: Array) -> Array:
    """left right⁻ᴴ."""
    return adjoint(run(SOLVE, (right, adjoint(left)))[0])


def _through_factors(call: Call, q: Array, r: Array, g_q: Array, g_r: Array) -> tuple[Array]:
    """Ā = (Q̄ + Q S) R⁻ᴴ, where S is Hermitian and has the upper triangle of R̄ Rᴴ - Qᴴ Q̄.

    Q and the first k columns of R depend only on those columns of A. The other columns of R are Qᴴ
    times those of A.
    """
    xp, k, g_r = call.xp, r.shape[-2], call.xp.triu(g_r)
    g_q = g_q + call.inputs[0][..., k:] @ adjoint(g_r[..., k:])
    upper = xp.triu(g_r[..., :k] @ adjoint(r[..., :k]) - adjoint(q) @ g_q)
    upper = (upper + xp.triu(upper, 1)) / 2
    g_first = _over_adjoint(g_q + q @ (upper + adjoint(upper)), r[..., :k])
    return (xp.concatenate([g_first, q @ g_r[..., k:]], -1),)


def _reduced_gradient(call: Call, g_q: Array, g_r: Array) -> tuple[Array]:
    q, r = call.outputs
    return _through_factors(call, q, r, g_q, g_r)


def _triangle_gradient(call: Call, g_r: Array) -> tuple[Array]:
    q, r = run(REDUCED, (call.inputs[0],))
    return _through_factors(call, q, r, call.xp.zeros_like(q), g_r)


def _complete_gradient(call: Call, g_q: Array, g_r: Array) -> tuple[Array]:
    """The reflections make the further columns of Q a function of its first k.

    Let W be the first k columns of I - Q, W₁ its first k rows and W₂ the rest, and Z = W₂ W₁⁻¹.
    The further columns of I - Q are then W Zᴴ.
    """
    k = min(call.inputs[0].shape[-2:])
    q, r, g_first = call.outputs[0][..., :k], call.outputs[1][..., :k, :], g_q[..., :k]
    if q.shape[-2] > k:
        w, g_rest = _identity(q) - q, g_q[..., k:]
        z = _over_adjoint(w[..., k:, :], adjoint(w[..., :k, :]))
        g_below = _over_adjoint(adjoint(g_rest) @ w, w[..., :k, :])
        g_first = g_first + g_rest @ z + call.xp.concatenate([-adjoint(z) @ g_below, g_below], -2)
    return _through_factors(call, q, r, g_first, g_r[..., :k, :])


def _packed_gradient(call: Call, g: Array, g_tau: Array) -> tuple[Array]:
    """The first k columns of I - Q have the LU factors V U, without row exchanges.

    V holds the reflections' vectors, and the diagonal of U is tau.
    """
    xp, (packed, tau), (q, r) = call.xp, call.outputs, run(REDUCED, (call.inputs[0],))
    m, k = q.shape[-2:]
    # In a real matrix, a step in the last row does nothing.
    steps = k if "complex" in str(q.dtype) else min(k, m - 1)
    g_q = xp.zeros_like(q)
    if steps > 0:
        w, g_v = (_identity(q) - q)[..., :steps], xp.tril(g[..., :steps], -1)
        v = xp.tril(packed[..., :steps], -1) + _identity(w)
        top = v[..., :steps, :]
        diagonal = (g_tau * tau.conj())[..., None, :steps] * _identity(top)
        middle = xp.tril(adjoint(top) @ g_v[..., :steps, :], -1) + diagonal
        middle = middle - xp.triu(adjoint(v[..., steps:, :]) @ g_v[..., steps:, :])
        g_w = xp.concatenate([run(SOLVE, (adjoint(top), middle))[0], g_v[..., steps:, :]], -2)
        (u,) = run(SOLVE, (top, w[..., :steps, :]))
        g_q = xp.concatenate([-_over_adjoint(g_w, u), g_q[..., steps:]], -1)
    return _through_factors(call, q, r, g_q, g[..., :k, :])


REDUCED = Operation("Qr", _reduced_gradient)
_MODES = {
    "reduced": REDUCED,
    "complete": Operation("QrComplete", _complete_gradient),
    "r": Operation("QrTriangle", _triangle_gradient),
    "raw": Operation("QrPacked", _packed_gradient),
}

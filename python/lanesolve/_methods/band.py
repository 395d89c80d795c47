"""Band and tridiagonal systems, with partial pivoting."""

import operator
from typing import Unpack

import numpy as np

from .._arrays import Array, ArrayLike, as_array, constant, namespace, require_finite
from .._errors import SingularMatrixError
from .._native import FLAGS
from .._operation import Call, OnFailure, Operation
from .._run import CheckOptions, Options, run, run_on_columns

_WIDEST = 32
_ONE_LOWER = FLAGS["ONE_LOWER"]
"""The flags of a call hold a band's lower bandwidth, as a multiple of this."""


def solve_banded(
    l_and_u: tuple[int, int],
    ab: ArrayLike,
    b: ArrayLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    *,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> Array:
    """Solves a x = b for each band matrix, as `scipy.linalg.solve_banded` does.

    `ab` has the shape (..., l + u + 1, n), and `ab[..., u + i - j, j]` is entry (i, j). Its corners
    may hold anything. `b` is as in `solve`. The `overwrite` arguments have no effect; to solve in
    place, pass `out=b`. Raises `SingularMatrixError` if any matrix is singular.

    >>> la.solve_banded((1, 0), [[2, 2, 2], [1, 1, np.nan]], [2, 5, 8])
    array([1., 2., 3.])
    """
    if check_finite:
        require_finite(as_array(ab), as_array(b))
    return _banded(l_and_u, ab, b, SingularMatrixError, options, out)[0]


def solve_banded_ex(
    l_and_u: tuple[int, int],
    ab: ArrayLike,
    b: ArrayLike,
    *,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> tuple[Array, Array]:
    """`solve_banded`, and the statuses of `solve_ex`.

    >>> la.solve_banded_ex((0, 0), [[[1, 2]], [[1, 0]]], [1, 1])[1]
    array([0, 2], dtype=int32)
    """
    x, status = _banded(l_and_u, ab, b, "status", options, out)
    return x, status


def solve_tridiagonal(
    dl: ArrayLike,
    d: ArrayLike,
    du: ArrayLike,
    b: ArrayLike,
    *,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> Array:
    """Solves a x = b for each matrix that has the diagonal `d`, with `dl` below it and `du` above.

    `d` has the shape (..., n). The others may have n - 1 entries, as in LAPACK, which costs a copy.
    With n, `dl[..., 0]` and `du[..., -1]` are not used. `b` is as in `solve`. Raises
    `SingularMatrixError` if any matrix is singular.

    >>> la.solve_tridiagonal([-1], [0, 0], [-1], [1, 2])
    array([-2., -1.])
    """
    return _tridiagonal((dl, d, du), b, SingularMatrixError, options, out)[0]


def solve_tridiagonal_ex(
    dl: ArrayLike,
    d: ArrayLike,
    du: ArrayLike,
    b: ArrayLike,
    *,
    out: Array | None = None,
    **options: Unpack[CheckOptions],
) -> tuple[Array, Array]:
    """`solve_tridiagonal`, and the statuses of `solve_banded_ex`.

    >>> la.solve_tridiagonal_ex([1], [[2, 2], [1, 1]], [1], [3, 3])[1]
    array([0, 2], dtype=int32)
    """
    x, status = _tridiagonal((dl, d, du), b, "status", options, out)
    return x, status


def _banded(
    l_and_u: tuple[int, int],
    ab: ArrayLike,
    b: ArrayLike,
    on_failure: OnFailure,
    options: Options,
    out: Array | None,
) -> tuple[Array, ...]:
    (lower, upper), ab = map(operator.index, l_and_u), as_array(ab)
    if not (0 <= lower <= _WIDEST and 0 <= upper <= _WIDEST):
        raise ValueError(f"(l, u) is {lower, upper}, but each must be from 0 to {_WIDEST}")
    if ab.ndim < 2 or ab.shape[-2] != lower + upper + 1:
        needed = f"(..., {lower + upper + 1}, n)"
        raise ValueError(f"ab has the shape {tuple(ab.shape)}, but l + u + 1 makes it {needed}")
    return run_on_columns(BAND, (ab,), b, on_failure, options, out, flags=lower * _ONE_LOWER)


def _tridiagonal(
    diagonals: tuple[ArrayLike, ...],
    b: ArrayLike,
    on_failure: OnFailure,
    options: Options,
    out: Array | None,
) -> tuple[Array, ...]:
    dl, d, du = map(as_array, diagonals)

    def padded(name: str, x: Array) -> Array:
        if not (x.ndim and d.ndim) or x.shape[-1] == d.shape[-1]:
            return x
        if x.shape[-1] != (n := d.shape[-1]) - 1:
            raise ValueError(f"{name} has {x.shape[-1]} entries, but must have {n - 1} or {n}")
        if n == 1:
            return namespace(x).zeros_like(x.sum(-1), dtype=x.dtype)[..., None]
        return namespace(x).concatenate([x[..., :1], x] if name == "dl" else [x, x[..., :1]], -1)

    inputs = padded("dl", dl), d, padded("du", du)
    return run_on_columns(TRIDIAGONAL, inputs, b, on_failure, options, out)


def _on_diagonal(call: Call, g_b: Array, below: int) -> Array:
    """The entries (j + below, j) of the gradient -b̄ xᴴ, and 0 where the matrix has none."""
    xp, (x,) = call.xp, call.outputs
    entries = -(xp.roll(g_b, -below, -2) * x.conj()).sum(-1)
    rows = np.arange(int(x.shape[-2])) + below
    return xp.where(constant((rows >= 0) & (rows < len(rows)), entries) != 0, entries, 0)


def _band_gradient(call: Call, g: Array) -> tuple[Array | None, Array]:
    xp, (ab, _) = call.xp, call.inputs
    lower = call.settings.flags // _ONE_LOWER
    upper = int(ab.shape[-2]) - 1 - lower
    offsets = range(-upper, lower + 1)
    turned = [xp.roll(ab[..., upper + below, :].conj(), below, -1) for below in reversed(offsets)]
    (g_b,) = run(BAND, (xp.stack(turned, -2), g), flags=upper * _ONE_LOWER)
    if not call.needed[0]:
        return None, g_b
    return xp.stack([_on_diagonal(call, g_b, below) for below in offsets], -2), g_b


def _tridiagonal_gradient(call: Call, g: Array) -> tuple[Array, Array, Array, Array]:
    xp, (dl, d, du) = call.xp, [diagonal.conj() for diagonal in call.inputs[:3]]
    (g_b,) = run(TRIDIAGONAL, (xp.roll(du, 1, -1), d, xp.roll(dl, -1, -1), g))
    g_dl, g_d, g_du = [xp.roll(_on_diagonal(call, g_b, below), below, -1) for below in (1, 0, -1)]
    return g_dl, g_d, g_du, g_b


BAND = Operation("BandSolve", _band_gradient)
TRIDIAGONAL = Operation("TridiagonalSolve", _tridiagonal_gradient)

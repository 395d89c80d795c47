"""The functions U f(Σ) Vᴴ of a matrix U Σ Vᴴ: the polar decomposition and the pseudo-inverse.

Their derivatives exist at repeated values, where those of U and V do not, so they have rules of
their own.
"""

from typing import Literal, NamedTuple, Unpack

from .._arrays import Array, ArrayLike, adjoint, as_array
from .._errors import SpectrumError
from .._native import FLAGS
from .._operation import Call, OnFailure, Operation
from .._run import Options, run, tolerance_of
from ._vectors import gaps, over, skew, sums, symmetric
from .svd import REDUCED


class PolarResult(NamedTuple):
    """A matrix as `rotation @ stretch`, or the other way round."""

    rotation: Array
    stretch: Array


def polar(
    a: ArrayLike,
    side: Literal["right", "left"] = "right",
    *,
    proper: bool = False,
    **options: Unpack[Options],
) -> PolarResult:
    """The polar decomposition of each matrix, as in `scipy.linalg.polar`.

    The stretch is on this `side` of the rotation. With `proper`, which needs real and square
    matrices, the rotation is never a reflection; the stretch then has a negative value instead.

    >>> a = np.diag([3, 2, -1])
    >>> print(la.polar(a).rotation.diagonal(), la.polar(a, proper=True).rotation.diagonal())
    [ 1.  1. -1.] [1. 1. 1.]
    """
    return _polar(a, side, proper, SpectrumError, options)[0]


def polar_ex(
    a: ArrayLike,
    side: Literal["right", "left"] = "right",
    *,
    proper: bool = False,
    **options: Unpack[Options],
) -> tuple[PolarResult, Array]:
    """`polar`, and the statuses of `svd_ex`.

    >>> la.polar_ex([[[0]], [[np.nan]]])[1]
    array([ 0, -1], dtype=int32)
    """
    result, (status,) = _polar(a, side, proper, "status", options)
    return result, status


def pinv(
    a: ArrayLike,
    rcond: float | None = None,
    *,
    rtol: float | None = None,
    **options: Unpack[Options],
) -> Array:
    """The pseudo-inverse of each matrix, as in `numpy.linalg.pinv`.

    A singular value of at most `rtol` times the largest counts as zero. The default is max(m, n)
    machine epsilons. `rcond` is another name for it.

    >>> la.pinv([[1, 2], [2, 4]]) * 25
    array([[1., 2.],
           [2., 4.]])
    """
    return run(PINV, (a,), SpectrumError, options, tolerance=_tolerance(rcond, rtol))[0]


def pinv_ex(
    a: ArrayLike,
    rcond: float | None = None,
    *,
    rtol: float | None = None,
    **options: Unpack[Options],
) -> tuple[Array, Array]:
    """`pinv`, and the statuses of `svd_ex`.

    >>> la.pinv_ex([[[0]], [[1e-310]]])[1]
    array([ 0, -1], dtype=int32)
    """
    inverse, status = run(PINV, (a,), "status", options, tolerance=_tolerance(rcond, rtol))
    return inverse, status


def _polar(
    a: ArrayLike, side: str, proper: bool, on_failure: OnFailure, options: Options
) -> tuple[PolarResult, list[Array]]:
    if side not in ("right", "left"):
        raise ValueError(f"side must be 'right' or 'left', not {side!r}")
    flags, a = FLAGS["PROPER"] if proper else 0, as_array(a)
    if side == "right" or a.ndim < 2:
        rotation, stretch, *rest = run(POLAR, (a,), on_failure, options, flags=flags)
        return PolarResult(rotation, stretch), rest
    # If Aᵀ = Q P, then A = Pᵀ Qᵀ.
    rotation, stretch, *rest = run(POLAR, (a.swapaxes(-1, -2),), on_failure, options, flags=flags)
    return PolarResult(rotation.swapaxes(-1, -2), stretch.swapaxes(-1, -2)), rest


def _tolerance(rcond: float | None, rtol: float | None) -> float:
    if rcond is not None and rtol is not None:
        raise ValueError("rcond and rtol are the same thing, so give only one")
    return tolerance_of("rtol", rtol) if rcond is None else tolerance_of("rcond", rcond)


def _pulled_back(u: Array, vh: Array, g: Array, weights: tuple[Array, Array, Array]) -> Array:
    """The gradient of U f(Σ) Vᴴ. The `weights` are matrices of (f(x) - f(y)) / (x - y) and of
    (f(x) + f(y)) / (x + y), and a row of f(x) / x, for the values x and y."""
    inside, (of_gaps, of_sums, of_values) = adjoint(u) @ g @ adjoint(vh), weights
    gradient = u @ (symmetric(inside) * of_gaps + skew(inside) * of_sums) @ vh
    if u.shape[-2] > u.shape[-1]:
        return gradient + ((g @ adjoint(vh) - u @ inside) * of_values) @ vh
    if vh.shape[-1] > vh.shape[-2]:
        return gradient + (u * of_values) @ (adjoint(u) @ g - inside @ vh)
    return gradient


def _chain(x: Array, y: Array, z: Array) -> Array:
    """The product of an m x n, an n x m and an m x n matrix, by way of the smaller square."""
    return x @ (y @ z) if x.shape[-2] >= x.shape[-1] else (x @ y) @ z


def _polar_gradient(call: Call, g_rotation: Array, g_stretch: Array) -> tuple[Array]:
    """The stretch is Qᴴ A, and Q has f(x) = 1. Its gradient X solves the Sylvester equation
    A Qᴴ X + X Qᴴ A = G - Q Gᴴ Q."""
    xp, (a,), (rotation, _) = call.xp, call.inputs, call.outputs
    u, values, vh = run(REDUCED, (a,))
    if call.settings.flags & FLAGS["PROPER"]:
        is_flipped = (u * (rotation @ vh.mT)).sum(-2) < 0
        u, values = xp.where(is_flipped[..., None, :], -u, u), xp.where(is_flipped, -values, values)
    of_sums, of_values = over(xp, sums(values), values), over(xp, values[..., None, :], values)
    g = g_rotation + a @ adjoint(g_stretch)
    x = _pulled_back(u, vh, g, (0, 2 * of_sums, of_values))
    # This step of refinement adds only rounding errors to X. But it corrects the derivative of X,
    # which at repeated values lacks the turning of U and V.
    back = adjoint(rotation)
    residual = g - _chain(rotation, adjoint(g), rotation) - _chain(a, back, x) - _chain(x, back, a)
    x = x + _pulled_back(u, vh, residual, (0, of_sums, of_values))
    return (rotation @ g_stretch + x,)


def _pinv_gradient(call: Call, g: Array) -> tuple[Array]:
    """Golub and Pereyra's formula holds where the dropped values are zero. It needs no U and V, so
    its own derivative is right at repeated values.

    The rest comes from f(x), which is 1 / x above the cutoff and 0 below it.
    """
    xp, (a,), (inverse,) = call.xp, call.inputs, call.outputs
    h, back = adjoint(g), adjoint(inverse)
    outside_range, in_null_space = h - _chain(a, inverse, h), h - _chain(h, inverse, a)
    gradient = _chain(outside_range, inverse, back) + _chain(back, inverse, in_null_space)
    gradient = gradient - _chain(back, g, back)

    u, values, vh = run(REDUCED, (a,))
    usual = max(int(side) for side in a.shape[-2:]) * xp.finfo(values.dtype).eps
    is_kept = values > (call.settings.tolerance or usual) * values[..., :1]
    f = xp.where(is_kept, 1 / xp.where(is_kept, values, 1), 0)
    is_across = is_kept[..., :, None] != is_kept[..., None, :]
    of_gaps, of_sums = (
        xp.where(is_across, pairs(f) / xp.where(is_across, pairs(values), 1) - sums(f * f), 0)
        for pairs in (gaps, sums)
    )
    return (gradient + _pulled_back(u, vh, h, (of_gaps, of_sums, 0)),)


POLAR = Operation("Polar", _polar_gradient)
PINV = Operation("Pinv", _pinv_gradient)

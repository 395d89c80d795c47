"""The numbers that LU gives for a matrix: its determinant and its condition."""

from typing import NamedTuple, Unpack

import numpy as np

from .._arrays import Array, ArrayLike, adjoint, as_array, constant, entry, namespace
from .._operation import Call, OnFailure, Operation
from .._run import PivotOptions, run
from .solve import INVERSE


class SlogdetResult(NamedTuple):
    """A determinant, as `sign * exp(logabsdet)`."""

    sign: Array
    logabsdet: Array


def det(a: ArrayLike, **options: Unpack[PivotOptions]) -> Array:
    """The determinant of each matrix, as `numpy.linalg.det` gives it.

    >>> la.det([[[2, 1], [1, 3]], [[1, 1], [1, 1]]])
    array([5., 0.])
    """
    return _one_if_empty(DETERMINANT, a, "ignore", options)[0]


def det_ex(a: ArrayLike, **options: Unpack[PivotOptions]) -> tuple[Array, Array]:
    """`det`, and the statuses of `solve_ex`, which also tell a matrix that is singular.

    >>> la.det_ex([[[2, 1], [1, 3]], [[1, 3], [3, 9]]])[1]
    array([0, 3], dtype=int32)
    """
    determinant, status = _one_if_empty(DETERMINANT, a, "status", options)
    return determinant, status


def slogdet(a: ArrayLike, **options: Unpack[PivotOptions]) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its size, as in `numpy.linalg.slogdet`.

    >>> sign, logabsdet = la.slogdet(np.diag([1e200, -1e200]))
    >>> print(sign, round(logabsdet, 3))
    -1.0 921.034
    """
    return _slogdet(a, "ignore", options)[0]


def slogdet_ex(a: ArrayLike, **options: Unpack[PivotOptions]) -> tuple[SlogdetResult, Array]:
    """`slogdet`, and the statuses of `solve_ex`.

    >>> (sign, logabsdet), status = la.slogdet_ex([[1, 1], [1, 1]])
    >>> print(sign, logabsdet, status)
    0.0 -inf 2
    """
    result, (status,) = _slogdet(a, "status", options)
    return result, status


def rcond(a: ArrayLike, **options: Unpack[PivotOptions]) -> Array:
    """The reciprocal of each matrix's condition number in the 1-norm, or 0 if it is singular.

    It is `1 / numpy.linalg.cond(a, 1)`. Near machine epsilon, a solution has no correct digit.

    >>> la.rcond([[[1, 0], [0, 8]], [[1, 1], [1, 1]]])
    array([0.125, 0.   ])
    """
    return _one_if_empty(RCOND, a, "ignore", options)[0]


def rcond_ex(a: ArrayLike, **options: Unpack[PivotOptions]) -> tuple[Array, Array]:
    """`rcond`, and the statuses of `solve_ex`.

    >>> la.rcond_ex([[[2]], [[np.nan]]])
    (array([ 1., nan]), array([ 0, -1], dtype=int32))
    """
    reciprocal, status = _one_if_empty(RCOND, a, "status", options)
    return reciprocal, status


def _one_if_empty(
    operation: Operation, a: ArrayLike, on_failure: OnFailure, options: PivotOptions
) -> tuple[Array, ...]:
    """Runs an operation whose result for a 0 x 0 matrix is 1, as in LAPACK."""
    a = as_array(a)
    results = run(operation, (a,), on_failure, options)
    return results if a.shape[-1] else (results[0] + 1, *results[1:])


def _slogdet(
    a: ArrayLike, on_failure: OnFailure, options: PivotOptions
) -> tuple[SlogdetResult, tuple[Array, ...]]:
    a = as_array(a)
    results = run(LOG_DETERMINANT, (a,), on_failure, options)
    sign, log = entry(results[0], 0), entry(results[0], 1)
    log = log.real if hasattr(log, "real") else namespace(log).real(log)
    return SlogdetResult(sign if a.shape[-1] else sign + 1, log), results[1:]


def _inverse(call: Call, a: Array) -> Array:
    return run(INVERSE, (a,), flags=call.settings.flags)[0]


def _determinant_gradient(call: Call, g: Array) -> tuple[Array]:
    """The adjugate is det(A) A⁻¹. It is smooth, so a singular matrix can take a neighbour's."""
    xp, (a,), (determinant,) = call.xp, call.inputs, call.outputs
    n = int(a.shape[-1])
    size = abs(a).sum((-2, -1)) / max(n * n, 1)
    distance = (determinant == 0) * xp.where(size == 0, 1, size) * xp.finfo(size.dtype).eps ** 0.75
    direction = np.random.default_rng(0).uniform(-1, 1, (n, n))
    a = a + distance[..., None, None] * constant(direction, a)
    (determinant,) = run(DETERMINANT, (a,), flags=call.settings.flags)
    return ((g * determinant.conj())[..., None, None] * adjoint(_inverse(call, a)),)


def _log_determinant_gradient(call: Call, g: Array) -> tuple[Array]:
    """The logarithm moves with the real part of tr(A⁻¹ dA), and the sign turns with the rest."""
    turn = call.outputs[0][..., 0].conj() * g[..., 0]
    weight = g[..., 1].real + (turn - turn.conj()) / 2
    return (weight[..., None, None] * adjoint(_inverse(call, call.inputs[0])),)


def _rcond_gradient(call: Call, g: Array) -> tuple[Array]:
    xp, (a,), (reciprocal,) = call.xp, call.inputs, call.outputs

    def log_norm_gradient(x: Array) -> Array:
        sums = abs(x).sum(-2)[..., None, :]
        is_largest = sums == xp.amax(sums, -1)[..., None]
        share = is_largest / (is_largest * sums).sum(-1)[..., None]
        return share * x / xp.where(x == 0, 1, abs(x))

    inverse = _inverse(call, a)
    through_inverse = adjoint(inverse) @ log_norm_gradient(inverse) @ adjoint(inverse)
    return ((g * reciprocal)[..., None, None] * (through_inverse - log_norm_gradient(a)),)


DETERMINANT = Operation("Determinant", _determinant_gradient)
LOG_DETERMINANT = Operation("LogDeterminant", _log_determinant_gradient)
RCOND = Operation("Rcond", _rcond_gradient)

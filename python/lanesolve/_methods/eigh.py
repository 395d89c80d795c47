"""The eigenvalues and eigenvectors of symmetric and Hermitian matrices."""

from typing import NamedTuple, Unpack

from .._arrays import Array, ArrayLike, adjoint
from .._errors import SpectrumError
from .._native import FLAGS
from .._operation import Call, Operation
from .._run import Options, run
from ._triangle import folded
from ._vectors import diagonal, gaps, over, skew, through_signs


class EighResult(NamedTuple):
    """Ascending values, and their vectors as columns."""

    eigenvalues: Array
    eigenvectors: Array


def eigh(a: ArrayLike, UPLO: str = "L", **options: Unpack[Options]) -> EighResult:
    """The eigenvalues and eigenvectors of each Hermitian matrix, as in `numpy.linalg.eigh`.

    Only the lower triangle is read, or the upper one if `UPLO` is "U". Each vector's largest entry
    is real and positive.

    >>> values, vectors = la.eigh([[9, 12], [12, 16]])
    >>> values
    array([ 0., 25.])
    >>> vectors
    array([[ 0.8,  0.6],
           [-0.6,  0.8]])
    """
    return EighResult(*run(EIGH, (a,), SpectrumError, options, flags=_flags(UPLO)))


def eigh_ex(a: ArrayLike, UPLO: str = "L", **options: Unpack[Options]) -> tuple[EighResult, Array]:
    """`eigh`, and the statuses: 1 if the iteration did not converge.

    >>> la.eigh_ex([[[2]], [[np.inf]]])[1]
    array([ 0, -1], dtype=int32)
    """
    values, vectors, status = run(EIGH, (a,), "status", options, flags=_flags(UPLO))
    return EighResult(values, vectors), status


def eigvalsh(a: ArrayLike, UPLO: str = "L", **options: Unpack[Options]) -> Array:
    """The values of `eigh`, with the same bits, in less time.

    >>> la.eigvalsh([[2, 1], [1, 2]])
    array([1., 3.])
    """
    return run(EIGVALSH, (a,), SpectrumError, options, flags=_flags(UPLO))[0]


def eigvalsh_ex(a: ArrayLike, UPLO: str = "L", **options: Unpack[Options]) -> tuple[Array, Array]:
    """`eigvalsh`, and the statuses of `eigh_ex`.

    >>> la.eigvalsh_ex([[[2]], [[np.nan]]])[1]
    array([ 0, -1], dtype=int32)
    """
    values, status = run(EIGVALSH, (a,), "status", options, flags=_flags(UPLO))
    return values, status


def _flags(triangle: str) -> int:
    if not isinstance(triangle, str):
        raise TypeError("the second argument is UPLO, 'L' or 'U'; there is no generalised problem")
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return FLAGS["UPPER"] if triangle in "Uu" else 0


def _gradient(call: Call, g_values: Array, g_vectors: Array) -> tuple[Array]:
    xp, (values, vectors) = call.xp, call.outputs
    g_vectors = g_vectors + through_signs(xp, vectors, (vectors.conj() * g_vectors).sum(-2))
    middle = diagonal(g_values) + skew(adjoint(vectors) @ g_vectors) * over(
        xp, gaps(values), values
    )
    return (folded(call, vectors @ middle @ adjoint(vectors)),)


def _values_gradient(call: Call, g: Array) -> tuple[Array]:
    _, vectors = run(EIGH, (call.inputs[0],), flags=call.settings.flags)
    return (folded(call, (vectors * g[..., None, :]) @ adjoint(vectors)),)


EIGH = Operation("Eigh", _gradient)
EIGVALSH = Operation("Eigvalsh", _values_gradient)

"""The gradients of the methods that read one triangle of a Hermitian matrix."""

import numpy as np

from .._arrays import Array, adjoint, constant
from .._native import FLAGS
from .._operation import Call


def turned(call: Call, x: Array) -> Array:
    """Takes the call's triangle to the lower one, or back."""
    return adjoint(x) if call.settings.flags & FLAGS["UPPER"] else x


def lower_part(call: Call, x: Array, diagonal: float = 1.0) -> Array:
    """The lower triangle of `x`, with this multiple of the real part of its diagonal."""
    identity = constant(np.eye(int(x.shape[-1])), x)
    return call.xp.tril(x, -1) + call.xp.where(identity != 0, diagonal * x.real, 0)


def folded(call: Call, g: Array) -> Array:
    """The gradient for the triangle that was used, where that for the whole matrix is `g`."""
    return turned(call, lower_part(call, g + adjoint(g), 0.5))

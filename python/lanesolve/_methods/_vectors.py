"""What the gradients of eigenvectors and of singular vectors have in common.

Both divide by the differences between values. Where two values are equal but for rounding, their
vectors are any basis of a plane, and a loss that has a derivative does not depend on which. Such a
term is left out, where the textbook's formula gives 0 / 0.
"""

from typing import Any

import numpy as np

from .._arrays import Array, adjoint, constant


def over(xp: Any, divisors: Array, values: Array) -> Array:
    """1 / `divisors`, which are a matrix for each system, or 0 where one is only rounding noise."""
    count = int(values.shape[-1])
    if count == 0:
        return divisors
    noise = 4 * count * xp.finfo(values.dtype).eps * xp.amax(abs(values), -1)
    is_noise = abs(divisors) <= noise[..., None, None]
    return xp.where(is_noise, 0, 1 / xp.where(is_noise, 1, divisors))


def gaps(values: Array) -> Array:
    """Entry (i, j) is value j less value i."""
    return values[..., None, :] - values[..., :, None]


def sums(values: Array) -> Array:
    return values[..., None, :] + values[..., :, None]


def symmetric(x: Array) -> Array:
    return (x + adjoint(x)) / 2


def skew(x: Array) -> Array:
    return (x - adjoint(x)) / 2


def diagonal(values: Array) -> Array:
    return values[..., None, :] * constant(np.eye(int(values.shape[-1])), values)


def through_signs(xp: Any, vectors: Array, along: Array) -> Array:
    """What the rule for signs adds to the cotangent of complex `vectors`.

    Each vector turns in the complex plane so that its largest entry stays real. `along` is the
    product of each vector with its cotangent, whose imaginary part says what a turn is worth.
    """
    if "complex" not in str(vectors.dtype) or vectors.shape[-1] == 0:
        return 0
    size = xp.where(vectors.imag == 0, vectors.real, 0)
    is_largest = size == xp.amax(size, -2)[..., None, :]
    is_held = is_largest & (xp.cumsum(is_largest, -2) == 1)
    return -1j * xp.where(is_held, along.imag[..., None, :] / xp.where(is_held, size, 1), 0)

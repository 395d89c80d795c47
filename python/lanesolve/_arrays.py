"""Tells the kinds of array apart, and has the few array functions that every kind shares.

No library but NumPy is imported here: one whose array we are given is already loaded.
"""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, JAX or another DLPack library. A result is of its inputs' kind."""

ArrayLike: TypeAlias = Any
"""An `Array`, or anything that `numpy.asarray` takes."""


def is_torch(x: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def is_jax(x: object) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(x, jax.Array)


def namespace(x: Array) -> Any:
    """The module whose functions make arrays like `x`, or NumPy if there is none."""
    if isinstance(x, np.ndarray):
        return np
    if is_torch(x):
        return sys.modules["torch"]
    if hasattr(x, "__array_namespace__"):
        return x.__array_namespace__()
    package = sys.modules.get(type(x).__module__.partition(".")[0])
    return package if hasattr(package, "from_dlpack") else np


def as_array(x: ArrayLike) -> Array:
    """`x` itself if it is another library's array, and otherwise `x` as NumPy's."""
    if type(x) is np.ndarray or is_torch(x) or is_jax(x):
        return x
    if isinstance(x, np.ndarray | np.generic) or not hasattr(x, "__dlpack__"):
        return np.asarray(x)
    return np.from_dlpack(x) if namespace(x) is np else x


def form(x: Array) -> tuple[tuple[int, ...], str]:
    """The shape of `x`, and NumPy's name for its type."""
    return tuple(x.shape), str(x.dtype).rpartition(".")[2]


def constant(values: ArrayLike, like: Array) -> Array:
    """NumPy's `values` as an array of the kind and type of `like`, to be combined with it."""
    if is_torch(like):
        return namespace(like).tensor(values, dtype=like.dtype, device=like.device)
    return namespace(like).asarray(values, dtype=like.dtype)


def adjoint(x: Array) -> Array:
    """The conjugate transpose of each matrix."""
    return x.conj().mT


def entry(vectors: Array, index: int) -> Array:
    """One entry of each vector. That of a single vector is a scalar, as NumPy's results are."""
    return vectors[index] if vectors.ndim == 1 else vectors[..., index]


def require_finite(*arrays: Array) -> None:
    """What SciPy's `check_finite` asks for."""
    for x in arrays:
        xp = namespace(x)
        if not xp.all(xp.isfinite(x)):
            raise ValueError("array must not contain infs or NaNs")

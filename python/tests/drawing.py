"""Random systems, in every type and arrangement that NumPy has, and how to compare results."""

import numpy as np

DOUBLE = ["float64", "complex128"]
SINGLE = ["float32", "complex64"]
INEXACT = [*DOUBLE, *SINGLE]
DTYPES = [*INEXACT, "int8", "int32", "int64", "uint8", "uint16", "uint64"]


def normal(rng, shape, dtype="float64"):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def regular(rng, batch, n, dtype="float64"):
    """Well-conditioned matrices that need row exchanges."""
    if np.dtype(dtype).kind in "iu":
        a = rng.integers(0, 3, (*batch, n, n)) + 4 * n * np.eye(n)
    else:
        a = normal(rng, (*batch, n, n), dtype) + 4 * n * np.eye(n)
    return np.ascontiguousarray(a[..., rng.permutation(n), :], dtype)


def definite(rng, batch, n, dtype="float64"):
    """Well-conditioned positive definite matrices."""
    a = normal(rng, (*batch, n, n), dtype)
    return np.asarray(a @ a.conj().mT + n * np.eye(n), dtype)


def anything(rng, shape, dtype):
    if np.dtype(dtype).kind in "iu":
        return rng.integers(0, 100, shape).astype(dtype)
    return normal(rng, shape, dtype)


def unaligned(x):
    moved = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def in_records(x):
    """Its strides are no multiple of its elements' size."""
    records = np.zeros(x.shape, [("x", x.dtype), ("gap", np.uint8)])
    records["x"] = x
    return records["x"]


def with_gaps(x):
    wide = np.full([2 * side for side in x.shape], 99, x.dtype)
    view = wide[(slice(1, None, 2),) * x.ndim]
    view[...] = x
    return view


def read_only(x):
    view = x.view()
    view.flags.writeable = False
    return view


VIEWS = [
    np.copy,
    np.asfortranarray,
    with_gaps,
    lambda x: np.flip(np.flip(x).copy()),
    lambda x: np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0),
]
ARRANGEMENTS = [
    *VIEWS,
    read_only,
    unaligned,
    in_records,
    lambda x: x.astype(x.dtype.newbyteorder()),
    lambda x: x.tolist() if x.size else x,
]


def assert_like(ours, theirs, epsilons=200):
    """The same kind, shape and type, and the same values but for rounding."""
    assert type(ours) is type(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    tolerance = epsilons * np.finfo(theirs.dtype).eps * largest
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)

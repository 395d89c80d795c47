"""One call of each differentiable function, which the tests of PyTorch and of JAX both make.

A case is a function of arrays that returns one or more arrays, and a function of a generator and a
type that draws NumPy inputs for it. Together they must reach every operation.
"""

import numpy as np

import lanesolve as la
from drawing import definite, normal, regular


def matrices(rng, dtype):
    return (regular(rng, (2,), 3, dtype),)


def systems(rng, dtype):
    return regular(rng, (2, 1), 3, dtype), normal(rng, (2, 3, 2), dtype)


def definite_matrices(rng, dtype):
    return (definite(rng, (2,), 3, dtype),)


def definite_systems(rng, dtype):
    return definite(rng, (2,), 3, dtype), normal(rng, (2, 3, 2), dtype)


def bands(rng, dtype):
    ab = normal(rng, (2, 4, 5), dtype)
    ab[:, 1] += 6
    return ab, normal(rng, (2, 5, 2), dtype)


def diagonals(rng, dtype):
    dl, d, du = (normal(rng, (2, n), dtype) for n in (3, 4, 4))
    return dl, d + 5, du, normal(rng, (2, 4, 2), dtype)


def one_system(rng, dtype):
    return regular(rng, (), 3, dtype), normal(rng, 3, dtype)


def rectangles(m, n):
    return lambda rng, dtype: (normal(rng, (2, m, n), dtype),)


def fits(m, n):
    return lambda rng, dtype: (normal(rng, (2, m, n), dtype), normal(rng, (m, 2), dtype))


def real_matrices(rng, dtype):
    """One of them has a negative determinant."""
    a = normal(rng, (3, 3), np.finfo(dtype).dtype)
    return (np.stack([a, -a]),)


def full_svd(a):
    """The last vector of a complex matrix has no sign that the rule fixes, so it is left out."""
    u, values, vh = la.svd(a)
    return (u, values, vh) if "float" in str(a.dtype) else (u[..., :2], values, vh)


def through_factors(trans):
    return lambda a, b: la.lu_solve(la.lu_factor(a), b, trans)


CASES = {
    "solve": (la.solve, systems),
    "solve for a vector": (la.solve, one_system),
    "solve with a mask": (lambda a, b: la.solve(a, b, where=np.array([True, False])), systems),
    "inv": (la.inv, matrices),
    "det": (la.det, matrices),
    "slogdet": (la.slogdet, matrices),
    "rcond": (la.rcond, matrices),
    "lu_factor": (lambda a: la.lu_factor(a)[0], matrices),
    "lu_solve": (through_factors(0), systems),
    "lu_solve transposed": (through_factors(1), systems),
    "lu_solve adjoint": (through_factors(2), one_system),
    "solve_banded": (lambda ab, b: la.solve_banded((2, 1), ab, b), bands),
    "solve_tridiagonal": (la.solve_tridiagonal, diagonals),
    "cholesky": (la.cholesky, definite_matrices),
    "cholesky of the upper triangle": (lambda a: la.cholesky(a, upper=True), definite_matrices),
    "cho_solve": (lambda c, b: la.cho_solve((c, False), b), definite_systems),
    "solve_definite": (la.solve_definite, definite_systems),
    "inv_definite": (la.inv_definite, definite_matrices),
    "logdet_definite": (la.logdet_definite, definite_matrices),
    "qr": (la.qr, rectangles(2, 3)),
    "qr complete": (lambda a: la.qr(a, "complete"), rectangles(4, 2)),
    "qr r": (lambda a: la.qr(a, "r"), rectangles(3, 2)),
    "qr raw": (lambda a: la.qr(a, "raw"), rectangles(3, 3)),
    "lstsq": (lambda a, b: la.lstsq(a, b)[:2], fits(4, 2)),
    "eigh": (la.eigh, rectangles(3, 3)),
    "eigvalsh of the upper triangle": (lambda a: la.eigvalsh(a, "U"), rectangles(3, 3)),
    "svd of wide matrices": (lambda a: la.svd(a, full_matrices=False), rectangles(2, 3)),
    "full svd": (full_svd, rectangles(3, 2)),
    "svdvals": (la.svdvals, rectangles(3, 3)),
    "pinv with a cutoff": (lambda a: la.pinv(a, 0.5), rectangles(3, 4)),
    "polar": (la.polar, rectangles(3, 2)),
    "proper polar": (lambda a: la.polar(a, proper=True), real_matrices),
}


def draw(name, dtype, seed=0):
    function, inputs = CASES[name]
    return function, inputs(np.random.default_rng(seed), dtype)


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple) else (results,)

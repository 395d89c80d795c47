"""What `linalg.py` times on the CPU, and the GPU kit on a GPU."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Arrays = tuple[Any, ...]


class Workload(NamedTuple):
    """A function that has the same name in lanesolve and in the others' `linalg`."""

    draw: Callable[[np.random.Generator, tuple[int, ...], int], Arrays]
    """Makes the inputs, from the shape of the batch and the order."""
    over_numpy: dict[int, float | None]
    """The orders to time, each with the least ratio to NumPy if it has a target."""
    over_fastest: float | None = None
    """The least ratio to the fastest of the three others."""
    comparable: Callable[[Any], Any] = lambda result: result
    """An array of the result on which all the libraries must agree."""


def matrices(rng: np.random.Generator, batch: tuple[int, ...], n: int) -> Arrays:
    return (rng.standard_normal((*batch, n, n)),)


def systems(rng: np.random.Generator, batch: tuple[int, ...], n: int) -> Arrays:
    return *matrices(rng, batch, n), rng.standard_normal((*batch, n, 1) if batch else n)


def definite(rng: np.random.Generator, batch: tuple[int, ...], n: int) -> Arrays:
    (a,) = matrices(rng, batch, n)
    return (a @ a.mT + n * np.eye(n),)


def fits(rng: np.random.Generator, batch: tuple[int, ...], n: int) -> Arrays:
    return rng.standard_normal((*batch, 2 * n, n)), rng.standard_normal((*batch, 2 * n, 1))


def rival(linalg: Any, name: str) -> Callable[..., Any]:
    """Another library's function. Only PyTorch's `lstsq` takes a batch, so it is made from `qr`."""

    def by_qr(a: Any, b: Any) -> Arrays:
        q, r = linalg.qr(a)
        return (linalg.solve(r, q.mT @ b),)

    return by_qr if name == "lstsq" and "torch" not in linalg.__name__ else getattr(linalg, name)


def symmetric(rng: np.random.Generator, batch: tuple[int, ...], n: int) -> Arrays:
    (a,) = matrices(rng, batch, n)
    return (a + a.mT,)


SPECTRAL: dict[int, float | None] = {2: 10, 3: 10, 4: 6, 8: 2.5, 16: 1, 32: 1, 64: 1}

WORKLOADS = {
    "solve": Workload(systems, {3: 12, 8: 8, 16: 5, 32: 4}, over_fastest=3),
    "inv": Workload(matrices, dict.fromkeys([3, 8, 16, 32])),
    "cholesky": Workload(definite, {3: 3, 8: 3, 16: 3, 32: None}),
    "qr": Workload(matrices, {3: 3, 8: 3, 16: 3, 32: None}, comparable=lambda result: result[0]),
    "lstsq": Workload(fits, {3: 3, 8: 3, 16: 3, 32: None}, comparable=lambda result: result[0]),
    "det": Workload(matrices, dict.fromkeys([3, 8, 16, 32])),
    "eigh": Workload(symmetric, SPECTRAL, comparable=lambda result: result[0]),
    "svd": Workload(matrices, SPECTRAL, comparable=lambda result: result[1]),
}

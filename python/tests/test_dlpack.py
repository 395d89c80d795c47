"""Other libraries' arrays in host memory."""

import tracemalloc

import numpy as np
import pytest

import lanesolve as la
from drawing import normal, regular


class Bare:
    """It has DLPack, and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Foreign(Bare):
    """An array of a library that follows the array API. The class is its own namespace."""

    def __init__(self, array):
        super().__init__(array)
        self.shape, self.ndim = array.shape, array.ndim

    def __array_namespace__(self):
        return Foreign

    def __getitem__(self, index):
        return Foreign(self.array[index])

    @staticmethod
    def from_dlpack(x):
        return Foreign(np.from_dlpack(x))


@pytest.fixture
def system():
    rng = np.random.default_rng(0)
    return regular(rng, (20_000,), 4)[::-2], normal(rng, 4)


def test_the_same_kind_comes_back_and_nothing_is_copied(system):
    a, b = system
    tracemalloc.start()
    x, status = la.solve_ex(Foreign(a), Foreign(b))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(x, Foreign) and isinstance(status, Foreign)
    assert np.array_equal(x.array, la.solve(a, b))
    assert peak < x.array.nbytes + status.array.nbytes + 20_000
    assert la.det(Foreign(a[0])).shape == ()


def test_out_and_errors(system):
    a = Foreign(system[0].copy())
    assert la.inv(a, out=a) is a
    assert np.array_equal(a.array, la.inv(system[0]))
    with pytest.raises(la.SingularMatrixError):
        la.inv(Foreign(np.zeros((2, 2))))


def test_an_array_without_a_library_gives_numpy_s(system):
    np.testing.assert_array_equal(la.solve(*map(Bare, system)), la.solve(*system), strict=True)

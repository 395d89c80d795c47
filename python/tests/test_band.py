"""The band solvers agree with dense solves, and with SciPy."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import lanesolve as la
from drawing import INEXACT, assert_like, normal
from strategies import arrangements, batches, rngs

widths = st.integers(0, 5)


def banded(rng, batch, n, lower, upper, dtype):
    """Well-conditioned matrices, and their bands with NaN in the corners."""
    below = np.subtract.outer(np.arange(n), np.arange(n))
    i, j = np.nonzero((-upper <= below) & (below <= lower))
    a = np.zeros((*batch, n, n), dtype)
    a[..., i, j] = normal(rng, (*batch, len(i)), dtype) + 12 * (i == j)
    ab = np.full((*batch, lower + upper + 1, n), np.nan, dtype)
    ab[..., upper + i - j, j] = a[..., i, j]
    return a, ab


@given(rngs, batches(2), st.integers(1, 20), widths, widths, st.sampled_from(INEXACT), arrangements)
def test_solve_banded(rng, shapes, n, lower, upper, dtype, arrange):
    a, ab = banded(rng, shapes[0], n, lower, upper, dtype)
    ab, b = arrange(ab), normal(rng, (*shapes[1], n, 2), dtype)
    x = la.solve_banded((lower, upper), ab, b)
    assert_like(x.astype(dtype), np.linalg.solve(a, b))


@given(rngs, batches(), st.integers(1, 20), st.sampled_from(INEXACT))
def test_solve_tridiagonal_takes_both_lengths(rng, shapes, n, dtype):
    (a, ab), b = banded(rng, shapes[0], n, 1, 1, dtype), normal(rng, n, dtype)
    du, d, dl = np.moveaxis(ab, -2, 0)
    x = la.solve_tridiagonal(dl[..., :-1], d, du[..., 1:], b)
    assert_like(x, np.linalg.solve(a, b))
    assert np.array_equal(x, la.solve_tridiagonal(np.roll(dl, 1, -1), d, np.roll(du, -1, -1), b))
    assert np.array_equal(x, la.solve_banded((1, 1), ab, b))


def test_the_largest_band_agrees_with_scipy():
    rng = np.random.default_rng(0)
    ab, b = normal(rng, (65, 4096)), normal(rng, 4096)
    np.testing.assert_allclose(
        la.solve_banded((32, 32), ab, b), scipy.linalg.solve_banded((32, 32), ab, b), atol=1e-6
    )


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("n", [4, 512, 4096])
def test_a_band_that_is_singular_but_for_rounding_raises(dtype, n):
    # Laplace's equation between two insulated ends, in various units.
    scales = np.random.default_rng(0).uniform(0.1, 10, (1000, 1)).astype(dtype)
    off, d = -scales * np.ones(n, dtype), scales * np.r_[1, [2] * (n - 2), 1].astype(dtype)
    b = np.ones(n, dtype)
    assert (la.solve_tridiagonal_ex(off, d, off, b, check_pivots=False)[1] == 0).any()
    with pytest.raises(la.SingularMatrixError, match="1000 of 1000"):
        la.solve_tridiagonal(off, d, off, b)


def test_one_fixed_end_is_enough_in_single_precision():
    n = 2048
    off, d = -np.ones(n, "float32"), np.r_[[2] * (n - 1), 1].astype("float32")
    exact = np.cumsum(np.arange(n, 0, -1))
    np.testing.assert_allclose(la.solve_tridiagonal(off, d, off, -off), exact, rtol=0.05)


@given(rngs, st.integers(2, 12), widths, widths)
def test_the_pivot_check_gives_the_verdict_of_dense_lu(rng, n, lower, upper):
    a, ab = banded(rng, (50,), n, lower, upper, np.float64)
    # Each row sums to nearly zero, and the rows differ in size, so that they are exchanged.
    diagonal = np.einsum("...ii->...i", a)
    diagonal -= a.sum(-1) * (1 + 10.0 ** rng.integers(-17, -11, (50, 1)))
    a *= 2.0 ** rng.integers(-30, 30, (50, n, 1))
    i, j = np.nonzero(np.tri(n, n, upper) * np.tri(n, n, lower).T)
    ab[..., upper + i - j, j] = a[..., i, j]
    statuses = la.solve_banded_ex((lower, upper), ab, np.ones(n))[1]
    assert np.array_equal(statuses, la.solve_ex(a, np.ones(n))[1])


def test_bad_sizes_are_named():
    for call, words in [
        (lambda: la.solve_banded((33, 0), np.ones((34, 40)), np.ones(40)), "from 0 to 32"),
        (lambda: la.solve_banded((1, 1), np.ones((2, 4)), np.ones(4)), r"\(\.\.\., 3, n\)"),
        (lambda: la.solve_banded((0, 0), np.ones((1, 4097)), np.ones(4097)), "1 to 4096"),
        (lambda: la.solve_tridiagonal([1], [1, 2, 3], [1, 2], [1, 2, 3]), "2 or 3"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()

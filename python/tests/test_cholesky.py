"""The functions for positive definite matrices agree with NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import lanesolve as la
from drawing import INEXACT, assert_like, definite, normal
from strategies import arrangements, batches, orders, rngs


@given(rngs, batches(), orders, st.sampled_from(INEXACT), st.booleans(), arrangements)
def test_only_one_triangle_is_used(rng, shapes, n, dtype, upper, arrange):
    a, b = definite(rng, shapes[0], n, dtype), normal(rng, (n, 2), dtype)
    is_used = np.tri(n, dtype=bool).T if upper else np.tri(n, dtype=bool)
    half = arrange(np.where(is_used, a, np.nan))
    a = a.astype(np.asarray(half).dtype.newbyteorder("="))
    epsilons = 200 * np.finfo(dtype).eps / np.finfo(a.dtype).eps
    assert_like(la.cholesky(half, upper=upper), np.linalg.cholesky(a, upper=upper), epsilons)
    assert_like(la.solve_definite(half, b, upper=upper), np.linalg.solve(a, b), epsilons)
    assert_like(la.inv_definite(half, upper=upper), np.linalg.inv(a), epsilons)
    assert_like(la.logdet_definite(half, upper=upper), np.linalg.slogdet(a).logabsdet, epsilons)


@given(rngs, orders.filter(bool), st.sampled_from(INEXACT), st.booleans())
def test_factors_are_interchangeable_with_scipy(rng, n, dtype, lower):
    a, b = definite(rng, (), n, dtype), normal(rng, (n, 2), dtype)
    ours, theirs = (la.cholesky(a, upper=not lower), lower), scipy.linalg.cho_factor(a, lower)
    x = scipy.linalg.cho_solve(theirs, b)
    assert_like(scipy.linalg.cho_solve(ours, b), x)
    assert_like(la.cho_solve(theirs, b), x)
    assert np.array_equal(la.cho_solve(ours, b), la.solve_definite(a, b, upper=not lower))


def test_failures_are_named():
    nan = np.nan
    a = [[[nan, nan], [nan, nan]], np.eye(2), [[1, 0], [0, nan]], np.ones((2, 2)), [[2, 2], [2, 2]]]
    with pytest.raises(la.NotPositiveDefiniteError, match="4 of 5") as raised:
        la.cholesky(a)
    assert raised.value.indices[0].tolist() == [0, 2, 3, 4]
    assert raised.value.statuses[:3].tolist() == [1, 2, 2]


def test_the_triangle_of_a_pair_may_be_an_array():
    assert la.cho_solve(([[2, 0], [1, 2]], np.array(True)), [8, 12]).tolist() == [1, 2]

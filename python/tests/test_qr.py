"""The QR factorisation and least squares agree with NumPy, at every shape and rank."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lanesolve as la
from cases import as_tuple
from drawing import DOUBLE, INEXACT, assert_like, normal
from strategies import batches, orders, rngs

MODES = ["reduced", "complete", "r", "raw"]
dtypes = st.sampled_from(INEXACT)


def of_rank(rng, m, n, rank, dtype):
    """Its singular values are zero, or from 1 to 2."""
    u, v = (np.linalg.qr(normal(rng, (side, rank), dtype)).Q for side in (m, n))
    return np.asarray(u * rng.uniform(1, 2, rank) @ v.conj().T, dtype)


@given(rngs, batches(), orders, orders, dtypes, st.sampled_from(MODES))
def test_qr_has_the_shapes_and_signs_of_numpy(rng, shapes, m, n, dtype, mode):
    diagonal = rng.choice([-1, 1], n) * np.eye(m, n) * 4 * max(m, n)
    a = np.asarray(normal(rng, (*shapes[0], m, n), dtype) + diagonal, dtype)
    for ours, theirs in zip(as_tuple(la.qr(a, mode)), as_tuple(np.linalg.qr(a, mode)), strict=True):
        assert_like(ours, theirs)


@given(rngs, orders, orders, st.integers(0, 2), st.sampled_from([0, 1, 11]), dtypes)
def test_lstsq_at_any_rank(rng, m, n, lacking, nrhs, dtype):
    rank, rcond = max(min(m, n) - lacking, 0), float(np.finfo(dtype).eps ** 0.5)
    a, b = of_rank(rng, m, n, rank, dtype), normal(rng, (m, nrhs), dtype)
    x, residuals, found = la.lstsq(a, b, rcond)
    expected = np.linalg.lstsq(a, b, rcond)[0]
    assert found == rank and (x.shape, x.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(x, expected, atol=200 * rcond**2 * m)
    squares = (abs(a @ expected - b) ** 2).sum(0)
    np.testing.assert_allclose(residuals, squares, atol=200 * rcond**2 * m)


@pytest.mark.parametrize("shape", [(256, 64), (64, 256)])
def test_the_largest_matrices(shape):
    rng = np.random.default_rng(0)
    a, b = of_rank(rng, *shape, 60, "complex128"), normal(rng, shape[0])
    x, _, rank = la.lstsq(a, b)
    assert rank == 60
    assert_like(x, np.linalg.lstsq(a, b)[0])
    a = normal(rng, shape)
    for ours, theirs in zip(la.qr(a, "complete"), np.linalg.qr(a, "complete")):
        assert_like(ours, theirs, 2000)


def test_the_default_rcond_finds_a_rank_that_is_exactly_deficient():
    rng = np.random.default_rng(0)
    for m, n, rank in (2, 2, 1), (3, 3, 2), (6, 3, 2), (3, 6, 1), (12, 12, 9):
        left, right = rng.integers(-9, 10, (300, m, rank)), rng.integers(-9, 10, (300, rank, n))
        found = la.lstsq(left @ right, np.ones(m)).rank
        assert np.array_equal(found, np.linalg.matrix_rank(left @ right, rtol=1e-10))


def test_an_rcond_of_zero_keeps_every_singular_value():
    a = np.diag([1, 2.0**-60])
    assert (la.lstsq(a, [1, 1]).rank, la.lstsq(a, [1, 1], 0).rank) == (1, 2)
    assert la.lstsq(a, [1, 1], 0)[0].tolist() == [1, 2.0**60]


def test_refusals():
    with pytest.raises(ValueError, match="mode is 'economic'"):
        la.qr(np.eye(2), "economic")
    with pytest.raises(la.LinAlgError, match=r"65 x 65, .* 256 x 64 or 64 x 256"):
        la.qr(np.eye(65))
    with pytest.raises(la.LinAlgError, match="the length 2, but must have 3"):
        la.lstsq(np.ones((3, 2)), np.ones((2, 1)))
    for rcond in -1, np.nan, np.inf:
        with pytest.raises(ValueError, match="rcond is"):
            la.lstsq(np.eye(2), np.ones(2), rcond)


@pytest.mark.parametrize("dtype", DOUBLE)
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 1), (3, 3), (5, 3), (3, 5)])
def test_gradients_at_every_shape(shape, dtype):
    rng, (m, n) = np.random.default_rng(0), shape
    rank = max(min(shape) - 1, 1)
    shapes = shape, (m, 2), (m, rank), (rank, n)
    a, b, left, right = (torch.tensor(normal(rng, it, dtype), requires_grad=True) for it in shapes)
    for mode in MODES:
        assert torch.autograd.gradcheck(lambda a, mode=mode: la.qr(a, mode), a, fast_mode=True)

    def fit(b, *factors):
        return la.lstsq(factors[0] if len(factors) == 1 else torch.mm(*factors), b, 1e-10)[:2]

    assert torch.autograd.gradcheck(fit, (b, a), fast_mode=True)
    assert torch.autograd.gradcheck(fit, (b, left, right), fast_mode=True)

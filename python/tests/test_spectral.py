"""Eigenvalues and singular values agree with NumPy and SciPy, and have the right gradients."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st

import lanesolve as la
from drawing import DOUBLE, INEXACT, VIEWS, assert_like, normal
from strategies import batches, orders, rngs

dtypes, views = st.sampled_from(INEXACT), st.sampled_from(VIEWS)


@given(rngs, batches(), orders, dtypes, st.sampled_from("LU"), views)
def test_eigh_reads_one_triangle(rng, shapes, n, dtype, triangle, view):
    a = normal(rng, (*shapes[0], n, n), dtype)
    is_used = np.tri(n, dtype=bool) if triangle == "L" else np.tri(n, dtype=bool).T
    half, theirs = view(np.where(is_used, a, np.nan)), np.linalg.eigh(a, triangle)
    ours = la.eigh(half, triangle)
    assert_like(ours.eigenvalues, theirs.eigenvalues)
    assert np.array_equal(la.eigvalsh(half, triangle), ours.eigenvalues)
    assert_like(*((v * w[..., None, :]) @ v.conj().mT for w, v in (ours, theirs)))


@given(rngs, batches(), orders, orders, dtypes, st.booleans(), views)
def test_svd(rng, shapes, m, n, dtype, full, view):
    a, k = view(normal(rng, (*shapes[0], m, n), dtype)), min(m, n)
    (u, s, vh), theirs = la.svd(a, full), np.linalg.svd(a, full)
    assert (u.shape, vh.shape) == (theirs.U.shape, theirs.Vh.shape)
    assert_like(s, theirs.S)
    assert np.array_equal(la.svdvals(a), s) and np.array_equal(la.svd(a, compute_uv=False), s)
    assert_like((u[..., :k] * s[..., None, :]) @ vh[..., :k, :], a)
    assert_like(u.conj().mT @ u, theirs.U.conj().mT @ theirs.U)
    assert_like(vh @ vh.conj().mT, theirs.Vh @ theirs.Vh.conj().mT)


@given(rngs, orders.filter(bool), orders.filter(bool), st.sampled_from(DOUBLE))
def test_pinv_and_polar(rng, m, n, dtype):
    a = normal(rng, (m, n), dtype)
    epsilons = 200 * np.linalg.cond(a)
    assert_like(la.pinv(a), np.linalg.pinv(a), epsilons)
    assert_like(la.pinv(a, 0.3), np.linalg.pinv(a, 0.3), 1e5)
    for side in "right", "left":
        for ours, theirs in zip(la.polar(a, side), scipy.linalg.polar(a, side)):
            assert_like(ours, theirs, epsilons)


def test_a_tolerance_of_zero_inverts_every_value():
    a = np.diag([1, 2.0**-60])
    assert la.pinv(a)[1, 1] == 0 and la.pinv(a, rtol=0)[1, 1] == 2.0**60


def test_failures_and_refusals_name_their_cause():
    with pytest.raises(la.SpectrumError, match=r"1 of 2 systems failed, at \[1\]"):
        la.svd([np.eye(2), [[550, 1], [np.inf, np.inf]]])
    for a in np.ones((3, 2)), 1j * np.eye(2):
        with pytest.raises(ValueError, match="needs real, square matrices"):
            la.polar(a, proper=True)
    with pytest.raises(ValueError, match="UPLO"):
        la.eigh(np.eye(2), "X")
    with pytest.raises(ValueError, match="rcond is -1"):
        la.pinv(np.eye(2), -1)
    with pytest.raises(ValueError, match="64"):
        la.eigvalsh(np.eye(65))


@pytest.mark.parametrize("values", [la.svdvals, la.eigvalsh, lambda a: la.svd(a).S])
def test_the_gradient_of_the_norm_of_repeated_values(values):
    a = torch.tensor(np.diag([1.0, 1, 2, 3]), requires_grad=True)
    values(a).norm().backward()
    torch.testing.assert_close(a.grad, a.detach() / 15**0.5)


def plane(a):
    vectors = la.eigh(a + a.mT).eigenvectors[:, :2]
    return vectors @ vectors.mT


def rotation_by_svd(a):
    u, _, vh = la.svd(a)
    return u @ vh


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (la.polar, [1, 1, 1]),
        (rotation_by_svd, [1, 1, 1]),
        (la.pinv, [2, 2, 2]),
        (lambda a: la.pinv(a, 0.1), [2, 2, 0]),
        (lambda a: la.polar(a, proper=True), [2, 2, -1]),
        (lambda a: la.polar(a, proper=True), [2, 2, 0]),
        (plane, [1, 1, 3]),
    ],
)
def test_gradients_are_right_at_repeated_values(function, values):
    q, _ = np.linalg.qr(normal(np.random.default_rng(0), (3, 3)))
    for a in np.diag(values), q @ np.diag(values) @ q.T:
        assert torch.autograd.gradcheck(function, torch.tensor(a * 1.0, requires_grad=True))


@pytest.mark.parametrize("function", [la.polar, la.pinv, lambda a: la.polar(a, "left")])
@pytest.mark.parametrize("shape", [(3, 3), (4, 3), (3, 4)])
@pytest.mark.parametrize("dtype", DOUBLE)
def test_second_derivatives_are_right_at_repeated_values(function, shape, dtype):
    q, _ = np.linalg.qr(normal(np.random.default_rng(0), (shape[0],) * 2, dtype))
    for a in np.eye(*shape, dtype=dtype), q @ np.eye(*shape) * ([2] + [1] * (shape[1] - 1)):
        assert torch.autograd.gradgradcheck(function, torch.tensor(a, requires_grad=True))


def test_derivatives_with_a_turned_or_a_dropped_value():
    q, _ = np.linalg.qr(normal(np.random.default_rng(0), (3, 3)))
    a = torch.tensor(q @ np.diag([2, 2, -0.1]) @ q.T, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda a: la.polar(a, proper=True), a)
    assert torch.autograd.gradcheck(lambda a: la.pinv(a, 0.1), a)


@pytest.mark.parametrize("proper", [False, True])
def test_the_rotation_of_a_flat_element_has_an_accurate_gradient(proper):
    rng = np.random.default_rng(0)
    u, v = np.linalg.qr(normal(rng, (2, 100, 3, 3))).Q
    a, weights = ((u * [1, 0.5, 1e-5]) @ v).astype("float32"), torch.tensor(normal(rng, (3, 3)))
    single, double = (torch.tensor(a.astype(dtype), requires_grad=True) for dtype in "fd")
    for x in single, double:
        (la.polar(x, proper=proper).rotation * weights).sum().backward()
    torch.testing.assert_close(single.grad.double(), double.grad, atol=2e-5, rtol=0)


@pytest.mark.parametrize("scale", [1e-14, 1e17])
def test_the_gradient_of_pinv_is_right_at_any_scale(scale):
    a = torch.tensor([[2.0, 1], [1, 3]]).mul(scale).requires_grad_()
    la.pinv(a).sum().backward()
    expected = torch.tensor([[-0.16, -0.08], [-0.08, -0.04]])
    torch.testing.assert_close(a.grad * scale * scale, expected)


def test_the_example_finds_the_normals_of_its_surface():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/python/normals.py"))
    points, exact = example["scan"](30_000)
    normals, _ = example["fit_planes"](example["covariances"](points))
    assert np.median(example["degrees_between"](normals, exact)) < 3

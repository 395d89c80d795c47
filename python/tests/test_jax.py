"""The functions of `lanesolve.jax`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

import lanesolve.jax as la
from cases import CASES, as_tuple, draw
from drawing import DOUBLE

every_case = pytest.mark.parametrize("name", CASES)


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64():
        yield


@every_case
def test_jit_and_vmap_give_the_bits_of_numpy_arrays(name):
    function, (first, *rest) = draw(name, "float32")
    stack = np.stack([first, draw(name, "float32", seed=1)[1][0]], -1)
    results = as_tuple(jax.jit(jax.vmap(function, (-1, *[None] * len(rest))))(stack, *rest))
    for at in 0, 1:
        for ours, theirs in zip(results, as_tuple(function(stack[..., at], *rest))):
            np.testing.assert_array_equal(np.asarray(ours)[at], theirs, strict=True)


@every_case
@pytest.mark.parametrize("dtype", DOUBLE)
def test_grad(name, dtype):
    function, inputs = draw(name, dtype)
    check_grads(jax.jit(function), inputs, order=1, modes=["rev"])


def test_second_derivatives_and_mapped_gradients_agree_with_jax():
    _, (a, b) = draw("solve", "float64")

    def derivatives(solve):
        gradient = jax.grad(lambda a, b: (solve(a, b) ** 2).sum())
        return jax.jit(jax.vmap(jax.jacrev(gradient, 1)))(a, b)

    np.testing.assert_allclose(derivatives(la.solve), derivatives(jnp.linalg.solve), atol=1e-14)


def test_the_call_goes_through_the_ffi():
    text = jax.jit(la.inv).lower(jnp.eye(3)).as_text()
    assert "custom_call @lanesolve" in text and "callback" not in text


def test_a_singular_matrix_raises_unless_it_is_traced():
    a = jnp.array([[[1, 0], [0, 1]], [[1, 1], [1, 1]], [[1, 3], [3, 9]]])
    with pytest.raises(la.SingularMatrixError, match=r"2 of 3 systems failed, at \[1\], \[2\]"):
        la.inv(a)
    assert jnp.isnan(jax.jit(la.inv)(a)).all((1, 2)).tolist() == [False, True, True]
    assert jax.jit(la.inv_ex)(a)[1].tolist() == [0, 2, 3]


def test_without_double_precision():
    with jax.enable_x64(False):
        x = la.solve(jnp.array([[2, 1], [1, 3]]), [4.0, 7.0])
        assert isinstance(x, jax.Array) and x.dtype == jnp.float32 and x.tolist() == [1, 2]


def test_empty_batches_and_refusals():
    assert la.inv(jnp.ones((0, 3, 3))).shape == (0, 3, 3)
    assert jax.vmap(la.inv)(jnp.ones((0, 3, 3))).shape == (0, 3, 3)
    assert la.det(jnp.ones((2, 0, 0))).tolist() == [1, 1]
    with pytest.raises(TypeError, match="bfloat16, but must have float32"):
        la.inv(jnp.eye(2, dtype=jnp.bfloat16))
    with pytest.raises(TypeError, match="no `out`"):
        la.inv(jnp.eye(2), out=jnp.eye(2))
    with pytest.raises(ValueError, match="order 1 to 256"):
        jax.jit(la.det).lower(jnp.eye(257))


def test_the_handler_refuses_a_call_that_does_not_fit():
    call = jax.ffi.ffi_call("lanesolve", [jnp.eye(2), jnp.int32(0)])
    with pytest.raises(Exception, match=r"lanesolve: out has the shape \(2, 2\)"):
        jax.block_until_ready(call(jnp.eye(3), operation="Inverse", settings=np.zeros(2)))

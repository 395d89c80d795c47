"""The operators of `lanesolve.torch`."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import lanesolve.torch as la
from cases import CASES, as_tuple, draw
from drawing import DOUBLE
from lanesolve._operation import OPERATIONS

every_case = pytest.mark.parametrize("name", CASES)
both_fields = pytest.mark.parametrize("dtype", DOUBLE)


def tensors(arrays):
    return tuple(torch.tensor(x, requires_grad=True) for x in arrays)


def loss(function):
    return lambda *inputs: sum((abs(x + 1) ** 2).sum() for x in as_tuple(function(*inputs)))


@every_case
@pytest.mark.parametrize("dtype", ["float32", DOUBLE[-1]])
def test_results_have_the_bits_of_numpy_arrays(name, dtype):
    function, inputs = draw(name, dtype)
    for ours, theirs in zip(as_tuple(function(*tensors(inputs))), as_tuple(function(*inputs))):
        np.testing.assert_array_equal(ours.numpy(force=True), theirs, strict=True)


@every_case
@both_fields
def test_gradcheck(name, dtype):
    function, inputs = draw(name, dtype)
    assert torch.autograd.gradcheck(function, tensors(inputs), fast_mode=True)
    assert torch.autograd.gradgradcheck(function, tensors(inputs), fast_mode=True)


def test_opcheck():
    calls = {}

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.namespace == "lanesolve":
                calls.setdefault(operator, args)
            return operator(*args, **kwargs or {})

    with Recorder():
        for name in CASES:
            function, inputs = draw(name, "float64")
            loss(function)(*tensors(inputs)).backward()
    assert len(calls) == len(OPERATIONS), "the cases reach every operation"
    for operator, args in calls.items():
        is_real = [torch.is_tensor(x) and x.is_floating_point() for x in args]
        leaves = [x.detach().clone().requires_grad_() if it else x for x, it in zip(args, is_real)]
        torch.library.opcheck(operator, leaves)


@every_case
def test_vmap_of_the_function_and_of_its_gradient(name):
    function, inputs = draw(name, "float64")
    first, *rest = tensors(inputs)
    stack = torch.stack([first, tensors(draw(name, "float64", seed=1)[1])[0]], -1)
    for mapped in function, torch.func.grad(loss(function)):
        results = as_tuple(torch.vmap(mapped, (-1, *[None] * len(rest)))(stack, *rest))
        for at in 0, 1:
            expected = as_tuple(mapped(stack[..., at], *rest))
            torch.testing.assert_close([x[at] for x in results], expected)


def assert_compiles(function, inputs, **options):
    compiled = torch.compile(function, fullgraph=True, **options)
    results = [
        (it(*inputs), torch.autograd.grad(it(*inputs), inputs)) for it in (compiled, function)
    ]
    torch.testing.assert_close(*results)


@every_case
def test_compile(name):
    function, inputs = draw(name, "float64")
    torch.compiler.reset()
    assert_compiles(loss(function), tensors(inputs), backend="aot_eager")


def test_compile_to_machine_code_with_a_batch_of_any_size():
    _, inputs = draw("solve", "float32")
    assert_compiles(lambda a, b: la.solve(a, 2 * b).sum(), tensors(inputs), dynamic=True)


def test_a_singular_matrix_raises_however_it_is_called():
    a = torch.stack([torch.eye(2), torch.ones(2, 2)])
    compiled = torch.compile(la.inv, fullgraph=True, backend="aot_eager")
    for function in la.inv, torch.vmap(la.inv), compiled:
        with pytest.raises(la.SingularMatrixError, match=r"1 of 2 systems failed, at \[1\]"):
            function(a)


def test_a_failed_system_that_the_loss_leaves_out_has_no_gradient():
    a, b = tensors([np.array([2 * np.eye(2), np.ones((2, 2))]), np.ones(2)])
    x, status = la.solve_ex(a, b)
    x[status == 0].sum().backward()
    assert b.grad.tolist() == [0.5, 0.5] and not a.grad[1].any()


def test_the_gradient_of_a_singular_determinant_is_the_cofactors():
    (a,) = tensors([np.array([[[1.0, 2], [2, 4]], [[0, 0], [0, 0]], [[1, 1], [-1, -1]]])])
    la.det(a).sum().backward()
    cofactors = [[[4, -2], [-2, 1]], [[0, 0], [0, 0]], [[-1, 1], [-1, 1]]]
    np.testing.assert_allclose(a.grad, cofactors, atol=1e-10)


def test_types_are_promoted_and_gradients_return_in_each_input_s():
    _, (a, b) = draw("solve", DOUBLE[-1])
    a, b = tensors([a.real.astype("float32"), b])
    ours = torch.autograd.grad(loss(la.solve)(a, b.conj()), (a, b))
    theirs = torch.autograd.grad(loss(torch.linalg.solve)(a.to(b.dtype), b.conj()), (a, b))
    torch.testing.assert_close(ours, theirs)
    assert la.solve(torch.eye(2, dtype=torch.int64), [1, 2]).dtype == torch.float64


def test_empty_batches_out_and_refusals():
    assert la.inv(torch.ones(0, 3, 3)).shape == (0, 3, 3)
    assert la.det(torch.ones(2, 0, 0)).tolist() == [1, 1]
    out = torch.full((2, 1, 1), 7.0)
    assert la.inv(torch.full((2, 1, 1), 4.0), out=out, where=[True, False]) is out
    assert out.ravel().tolist() == [0.25, 7]
    with pytest.raises(TypeError, match="bfloat16, but must have float32"):
        la.inv(torch.eye(2, dtype=torch.bfloat16))
    with pytest.raises(la.LinAlgError, match=r"\(4, 2, 3\), .* must be square"):
        la.inv(torch.ones(4, 2, 3))

"""Makes each operation a PyTorch operator, `torch.ops.lanesolve.NAME`, such as `log_determinant`.

An operator takes the operation's inputs, a mask or None, the settings, and the name of the
exception to raise or "". It returns the outputs and the statuses. It raises from within, since a
compiled graph cannot branch on the statuses.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from . import _dlpack, _errors
from ._arrays import Array, form
from ._operation import OPERATIONS, Call, OnFailure, Operation, Settings


def run(
    operation: Operation,
    inputs: Sequence[Array],
    settings: Settings,
    on_failure: OnFailure,
    out: Array | None,
) -> tuple[Array, ...]:
    device = next(x.device for x in inputs if isinstance(x, torch.Tensor))
    tensors = [_as_tensor(x, device) for x in inputs]
    mask = tensors.pop() if len(tensors) > operation.arity else None
    error = "" if isinstance(on_failure, str) else on_failure.__name__
    operator, function = _REGISTERED[operation.name]
    call = operator if torch.compiler.is_compiling() else function.apply
    first, *rest, status = call(*tensors, mask, *settings, error)
    if out is not None:
        first = _copied(first, out, mask, first.ndim - status.ndim)
    return (first, *rest, status) if on_failure == "status" else (first, *rest)


def _as_tensor(x: Array, device: Any) -> Array:
    if isinstance(x, np.ndarray):
        # PyTorch takes neither negative strides nor the other byte order, and it cannot trace this.
        if not torch.compiler.is_compiling():
            x = x.astype(x.dtype.newbyteorder("="), order="C")
        return torch.from_numpy(x).to(device)
    return x if isinstance(x, torch.Tensor) else torch.from_dlpack(x)


def _copied(result: Array, out: Array, mask: Array | None, rank: int) -> Array:
    if not isinstance(out, torch.Tensor) or out.dtype != result.dtype:
        raise TypeError(f"out must be a tensor of {result.dtype}")
    if out.shape != result.shape:
        raise ValueError(
            f"out has the shape {tuple(out.shape)}, but must have {tuple(result.shape)}"
        )
    if mask is not None:
        result = torch.where(mask[(..., *[None] * rank)] != 0, result, out)
    return out.copy_(result)


def _split(operation: Operation, arguments: Sequence[Any]) -> tuple[list[Array], Settings, str]:
    """An operator's arguments, as its inputs with any mask, its settings and its exception."""
    count = len(operation.ranks)
    *settings, error = arguments[count:]
    return [x for x in arguments[:count] if x is not None], Settings(*settings), error


def _kernel(operation: Operation, *arguments: Any) -> tuple[Array, ...]:
    inputs, settings, error = _split(operation, arguments)
    if any(x.device != inputs[0].device for x in inputs):
        raise ValueError(f"the tensors are on {' and '.join({str(x.device) for x in inputs})}")
    # NumPy knows only some of PyTorch's types, and would not name the one at fault.
    operation.routine.plan([form(x) for x in inputs], settings)
    with torch.cuda.device_of(inputs[0]):
        results = _dlpack.run(operation, [x.detach() for x in inputs], settings, "status", None)
    if error:
        getattr(_errors, error).check(results[-1])
    return results


def _fake(operation: Operation, *arguments: Any) -> tuple[Array, ...]:
    inputs, settings, _ = _split(operation, arguments)
    _, forms = operation.plan_one(inputs, settings)
    batch = torch.broadcast_shapes(
        *(x.shape[: x.ndim - r] for x, r in zip(inputs, operation.ranks))
    )
    return tuple(
        inputs[0].new_empty((*batch, *core), dtype=getattr(torch, dtype)) for core, dtype in forms
    )


def _vmap(
    operation: Operation, _: object, axes: Sequence[int | None], *arguments: Any
) -> tuple[tuple[Array, ...], tuple[int, ...]]:
    """Makes the mapped axis the first of the batch."""
    inputs, _, _ = _split(operation, arguments)
    ranks = operation.ranks
    batch_rank = max(x.ndim - (axis is not None) - r for x, axis, r in zip(inputs, axes, ranks))
    for at, (x, axis, rank) in enumerate(zip(inputs, axes, ranks)):
        if axis is not None:
            if x.ndim <= rank:
                raise np.linalg.LinAlgError(f"a mapped input must have at least {rank} dimensions")
            inputs[at] = x.movedim(axis, 0)[
                (slice(None), *[None] * (batch_rank + rank + 1 - x.ndim))
            ]
    results = _REGISTERED[operation.name][0](*inputs, *arguments[len(inputs) :])
    return results, (0,) * len(results)


def _save(operation: Operation, ctx: Any, inputs: Sequence[Any], output: Sequence[Array]) -> None:
    tensors, ctx.settings, _ = _split(operation, inputs)
    ctx.save_for_backward(*tensors, *output)


def _backward(operation: Operation, ctx: Any, *cotangents: Array) -> tuple[Array | None, ...]:
    saved, needed = ctx.saved_tensors, ctx.needs_input_grad
    inputs, outputs = saved[: -len(cotangents)], saved[-len(cotangents) :]
    own = [g if x.dtype != torch.int32 else None for x, g in zip(outputs[:-1], cotangents)]
    gradients = operation.pull_back(Call(torch, inputs, outputs, ctx.settings, needed), own)
    return (*gradients, *[None] * (len(needed) - len(gradients)))


def _register(operation: Operation) -> tuple[Any, Any]:
    """Defines the operator, and an `autograd.Function` around it, which `torch.func.grad` needs."""
    name = re.sub("(?<!^)(?=[A-Z])", "_", operation.name).lower()
    qualified, routine = f"lanesolve::{name}", operation.routine
    parameters = [
        *(f"Tensor {name}" for name, _ in routine.inputs[:-1]),
        "Tensor? mask",
        *(f"{kind.__name__} {name}" for name, kind in Settings.__annotations__.items()),
        "str error",
    ]
    results = ["Tensor"] * len(routine.outputs)
    save, backward = partial(_save, operation), partial(_backward, operation)

    torch.library.define(qualified, f"({', '.join(parameters)}) -> ({', '.join(results)})")
    torch.library.register_kernel(qualified, ("cpu", "cuda"), partial(_kernel, operation))
    torch.library.register_fake(qualified, partial(_fake, operation))
    torch.library.register_vmap(qualified, partial(_vmap, operation))
    torch.library.register_autograd(qualified, backward, setup_context=save)
    operator = getattr(torch.ops.lanesolve, name).default
    members = {
        "forward": staticmethod(lambda *arguments: operator(*arguments)),
        "setup_context": staticmethod(save),
        "backward": staticmethod(backward),
        "generate_vmap_rule": True,
    }
    return operator, type(operation.name, (torch.autograd.Function,), members)


_REGISTERED = {name: _register(operation) for name, operation in OPERATIONS.items()}

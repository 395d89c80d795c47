"""Runs each operation in JAX, as a call through XLA's foreign function interface."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ._arrays import Array, form
from ._native import XLA_HANDLERS
from ._operation import Call, OnFailure, Operation, Settings

_TARGET = "lanesolve"

for _platform, _handler in XLA_HANDLERS.items():
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)


def run(
    operation: Operation,
    inputs: Sequence[Array],
    settings: Settings,
    on_failure: OnFailure,
    out: Array | None,
) -> tuple[Array, ...]:
    if out is not None:
        raise TypeError("JAX's arrays cannot be written to, so there is no `out` for them")
    *results, status = _compiled(operation, settings)(*(jnp.asarray(x) for x in inputs))
    if isinstance(on_failure, str):
        return (*results, status) if on_failure == "status" else tuple(results)
    if not isinstance(status, jax.core.Tracer):
        on_failure.check(status)
        return tuple(results)
    # Traced code cannot raise, so it gives NaN as `jax.numpy.linalg` does.
    failed = on_failure.covers(status)
    return tuple(_filled(x, failed, jnp.nan) if _is_inexact(x) else x for x in results)


def _is_inexact(x: Array) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _filled(x: Array, systems: Array, value: float) -> Array:
    return jnp.where(systems[(..., *[None] * (x.ndim - systems.ndim))], value, x)


@cache
def _compiled(operation: Operation, settings: Settings) -> Any:
    def converted(*inputs: Array) -> Any:
        forms, _ = operation.routine.plan([form(x) for x in inputs], settings)
        inputs = (*inputs[: operation.arity], *(x != 0 for x in inputs[operation.arity :]))
        # Without `jax_enable_x64`, JAX has float32 where NumPy has float64.
        dtypes = [jax.dtypes.canonicalize_dtype(dtype) for _, dtype in forms]
        return differentiable(*(x.astype(dtype) for x, dtype in zip(inputs, dtypes)))

    @jax.custom_vjp  # type: ignore[untyped-decorator]
    def differentiable(*inputs: Array) -> Any:
        return _call(operation, inputs, settings)

    def forward(*inputs: Array) -> Any:
        outputs = differentiable(*inputs)
        return outputs, (inputs, outputs)

    def backward(saved: Any, cotangents: Sequence[Array]) -> tuple[Array | None, ...]:
        inputs, outputs = saved
        # JAX's cotangents are the conjugates of PyTorch's.
        own = [g.conj() if _is_inexact(x) else None for x, g in zip(outputs[:-1], cotangents)]
        call = Call(jnp, inputs, outputs, settings, [_is_inexact(x) for x in inputs])
        return tuple(g if g is None else g.conj() for g in operation.pull_back(call, own))

    differentiable.defvjp(forward, backward)
    return jax.jit(converted)


def _call(operation: Operation, inputs: Sequence[Array], settings: Settings) -> tuple[Array, ...]:
    input_forms, output_forms = operation.routine.plan([form(x) for x in inputs], settings)
    if any(x.size == 0 for x in inputs):
        return tuple(jnp.zeros(shape, dtype) for shape, dtype in output_forms)
    # A mapped axis goes in front of each input, so their batches must have one rank.
    arrays = [x[(None,) * (len(shape) - x.ndim)] for x, (shape, _) in zip(inputs, input_forms)]
    is_masked = len(inputs) > operation.arity
    if is_masked:
        arrays[-1] = jnp.broadcast_to(arrays[-1], input_forms[-1][0])
    call = jax.ffi.ffi_call(
        _TARGET,
        [jax.ShapeDtypeStruct(shape, dtype) for shape, dtype in output_forms],
        vmap_method="broadcast_all" if is_masked else "expand_dims",
    )
    results = call(*arrays, operation=operation.name, settings=np.array(settings, np.float64))
    return tuple(_filled(x, arrays[-1] == 0, 0) if is_masked else x for x in results)

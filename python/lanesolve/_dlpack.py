"""Runs an operation on another library's arrays, where they lie.

Host memory passes through NumPy without a copy. On a GPU the library itself allocates the results,
and the kernel is enqueued on the library's current stream, so it is ordered as its own work is.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import Array, form, is_torch, namespace
from ._operation import OnFailure, Operation, Settings

_CUDA, _ROCM, _CUDA_MANAGED = 2, 10, 13


def run(
    operation: Operation,
    inputs: Sequence[Array],
    settings: Settings,
    on_failure: OnFailure,
    out: Array | None,
) -> tuple[Array, ...]:
    for x in inputs:
        if _is_on_gpu(x):
            return _run_on_gpu(_Gpu(x), operation, inputs, settings, on_failure, out)

    xp = next(namespace(x) for x in inputs if not isinstance(x, np.ndarray))
    arrays = tuple(_as_numpy(x) for x in inputs)
    given = None if out is None else _as_numpy(out)
    results = operation.routine.run_on_host(arrays, settings, on_failure, given)
    return tuple(out if x is given else xp.from_dlpack(np.asarray(x)) for x in results)


def _is_on_gpu(x: Array) -> bool:
    return not isinstance(x, np.ndarray) and x.__dlpack_device__()[0] in (
        _CUDA,
        _ROCM,
        _CUDA_MANAGED,
    )


def _as_numpy(x: Array) -> Array:
    return x if isinstance(x, np.ndarray) else np.from_dlpack(x)


class _Gpu:
    """The library, the device and the current stream of an array on a GPU."""

    def __init__(self, x: Array) -> None:
        self.xp = namespace(x)
        self._array = x
        self.stream: int | None = None
        # DLPack has no way to ask for a library's stream, but a library names it in every import.
        self.xp.from_dlpack(self)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> object:
        self.stream = stream
        return self._array.__dlpack__(stream=stream, **options)

    def make(self, function: str, argument: Any, dtype: str) -> Array:
        """Calls one of the library's functions that make an array, for this device."""
        make, device = getattr(self.xp, function), self._array.device
        if is_torch(self._array) or not hasattr(device, "__enter__"):
            return make(argument, dtype=getattr(self.xp, dtype), device=device)
        # CuPy takes no `device` argument.
        with device:
            return make(argument, dtype=getattr(self.xp, dtype))

    def export(self, x: Array) -> object:
        try:
            return x.__dlpack__(stream=self.stream, max_version=(1, 0))
        except TypeError:  # The protocol's way to recognise a library from before version 1.
            return x.__dlpack__(stream=self.stream)


def _run_on_gpu(
    gpu: _Gpu,
    operation: Operation,
    inputs: Sequence[Array],
    settings: Settings,
    on_failure: OnFailure,
    out: Array | None,
) -> tuple[Array, ...]:
    if out is not None and not _is_on_gpu(out):
        raise TypeError("out must be on the GPU, as the inputs are")
    xp, is_masked = gpu.xp, len(inputs) > operation.arity
    input_forms, output_forms = operation.routine.plan([form(x) for x in inputs], settings)
    batch = output_forms[-1][0]
    is_empty = any(0 in x.shape for x in inputs)

    arrays = []
    for at, (x, (shape, dtype)) in enumerate(zip(inputs, input_forms)):
        if at == operation.arity:
            # A mask has an entry of its own for each system.
            x = gpu.make("asarray", x != 0, dtype) + gpu.make("zeros", tuple(batch), dtype)
        elif not _is_on_gpu(x) or form(x)[1] != dtype:
            x = gpu.make("asarray", x, dtype)
        if len(batch) > 1 or at == operation.arity:
            # This copies only an input that one stride cannot step through, and so saves launches.
            flat = (math.prod(batch), *shape[len(batch) :])
            x = xp.reshape(xp.reshape(xp.broadcast_to(x, tuple(shape)), flat), tuple(shape))
        arrays.append(x)

    results = [] if out is None else [out]
    for shape, dtype in output_forms[len(results) :]:
        results.append(gpu.make("zeros" if is_empty or is_masked else "empty", tuple(shape), dtype))
    capsules = [[gpu.export(x) for x in side] for side in (arrays, results)]
    operation.routine.run_on_gpu(capsules[0], capsules[1], settings, gpu.stream or 0)
    if is_empty and out is not None:
        out[...] = 0
    if not isinstance(on_failure, str):
        on_failure.check(results[-1])
    return tuple(results if on_failure == "status" else results[:-1])
